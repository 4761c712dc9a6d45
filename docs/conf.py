"""Sphinx settings for ``make report``. The site must work from file:// with no network."""

import re

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

project = html_title = "gaomix"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx-mathjax-offline"]
html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["report.css"]
html_copy_source = html_show_copyright = False
html_show_search_summary = False  # it fetches pages, which browsers forbid from file://
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
myst_enable_extensions = ["colon_fence", "dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"
nb_render_markdown_format = "myst"
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"


class SearchWithNumbers(SearchEnglish):
    """Keeps a number such as 5.19 as one word, in the index and in a query."""

    js_splitter_code = r"var splitQuery = query => query.match(/\d+\.\d+|[\p{L}\p{N}_]+/gu) ?? [];"

    def split(self, input: str) -> list[str]:
        return re.findall(r"\d+\.\d+|\w+", input)


def setup(app: Sphinx) -> None:
    app.add_search_language(SearchWithNumbers)
