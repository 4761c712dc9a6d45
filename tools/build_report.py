"""Build the static site from the rendered notebooks, docs/ and results/. It runs no notebook."""

import hashlib
import html
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nbformat
lazy from sphinx.cmd.build import build_main

from gaomix.study.course import PARTS, list_notebooks
from gaomix.study.display import format_markdown_table
from gaomix.study.runner.cells import has_tag, select_executed_cells
from gaomix.study.runner.tables import fill_tables

#: The manual's first pages, in order. The other pages of docs/ follow.
MANUAL = (
    "glossary thesis-index separating transcripts corrections outputs formats scoring "
    "notebooks estimators method api model-format choices performance"
)
#: The files outside docs/ that become pages.
OTHER_PAGES = {
    "data/README.md": "speech.md",
    "gaomix/separators/neural/weights/README.md": "weights.md",
}
SOURCE_ARCHIVE = "gaomix-source.zip"


def format_provenance() -> str:
    """List the locked package versions, and the checksums of the speech and the results."""
    pins = [line.partition(" ; ") for line in Path("requirements.lock").read_text().splitlines()]
    versions = [[*pin.split("=="), f"`{when}`" if when else ""] for pin, _, when in pins]
    results = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}"
        for path in sorted(Path().glob("results/**/*.csv"))
    ]
    return "\n\n".join(
        [
            "# Versions and checksums",
            "## Packages",
            "`make figures` runs with these versions, from `requirements.lock`.",
            format_markdown_table(["Package", "Version", "Only where"], versions),
            "## SHA-256 of the bundled speech",
            f"```text\n{Path('data/SHA256SUMS').read_text()}```",
            "## SHA-256 of the results",
            "```text\n" + "\n".join(results) + "\n```",
        ]
    )


def adapt_links(markdown: str, root: str = "") -> str:
    """Adapt links to the site, where the notebooks and the manual are all in ``root``."""
    for path, page in OTHER_PAGES.items():
        markdown = re.sub(rf"\]\((?:\.\./)*{re.escape(path)}", f"]({root}{page}", markdown)
    markdown = re.sub(r"\]\((?:\.\./)+(?:notebooks/rendered|docs)/", f"]({root}", markdown)
    return re.sub(r"\]\((?:\.\./)+figures/", f"]({root}figures/", markdown)


def _adapt_outputs(outputs: list[Any]) -> Iterable[Any]:
    """Yield a cell's outputs, and under each saved figure a link to its page, for the search."""
    for output in outputs:
        data = output.get("data", {})
        if "text/markdown" in data:
            data["text/markdown"] = adapt_links(data["text/markdown"])
        options = output.get("metadata", {}).get("image/png", {})
        if picture := data.pop("image/png", None):  # MyST-NB would make its hash the alt text
            data["text/html"] = (
                f'<img src="data:image/png;base64,{picture}" width="{options.get("width")}" '
                f'alt="{html.escape(options.get("alt", ""))}">'
            )
        yield output
        if "name" in options:
            label = "".join(re.findall(r"^Fig\. \d+\.\d+", options["title"])) or "This figure"
            link = f"*[{label}, with its caption and corpus](figures/{options['name']}.md)*"
            yield nbformat.v4.new_output("display_data", {"text/markdown": link})


def prepare_notebook(path: Path) -> Any:
    """Read a rendered notebook for the site, or stop if it has not run cleanly."""
    notebook = nbformat.read(path, 4)
    for cell in select_executed_cells(notebook):
        errors = [f"{x.ename}: {x.evalue}" for x in cell.outputs if x.output_type == "error"]
        if errors or (cell.source and cell.execution_count is None):
            cause = f"holds an error ({errors[0]})" if errors else "has not been run"
            number = notebook.cells.index(cell) + 1
            sys.exit(f"error: {path}, cell {number} {cause}. Restore it: git restore {path}")
        if not has_tag(cell, "parameters", "example"):
            cell.metadata["tags"] = ["hide-input"]
        cell.outputs = list(_adapt_outputs(cell.outputs))
    for cell in notebook.cells:
        if cell.cell_type == "markdown":  # an equation on its own lines, as MyST expects
            cell.source = adapt_links(
                re.sub(r"\$\$(.+?)\$\$", r"$$\n\1\n$$", cell.source, flags=re.S)
            )
    return notebook


def _format_toctree(caption: str, names: Iterable[str]) -> str:
    return "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", *names, "```"])


def format_front_page(notebooks: list[Path], manual: list[str], has_archive: bool) -> str:
    """Fill in the front page. Its audio is the first three players of the cell "front-page"."""
    cells = (cell for path in notebooks for cell in nbformat.read(path, 4).cells)
    cell = next(cell for cell in cells if has_tag(cell, "front-page"))
    players = re.findall(r"<div.*?</div>", cell.outputs[0].data["text/html"])[:3]
    contents = [
        _format_toctree(part, (path.stem for path in notebooks if path.name[:2] in numbers))
        for part, numbers in PARTS.items()
    ]
    archive = f'<a href="{SOURCE_ARCHIVE}">the unpacked source</a> or ' * has_archive
    template = Path(__file__).with_name("front_page.md").read_text("utf-8")
    return fill_tables(template, "").format(
        audio=f'<div class="players">{"".join(players)}</div>',
        source=f"{archive}a clone",
        contents="\n\n".join([*contents, _format_toctree("Manual", manual)]),
    )


def write_source_archive(site: Path) -> bool:
    """Put the last commit's files beside the pages. Return False outside a git checkout."""
    if not Path(".git").exists():
        return False
    site.mkdir(parents=True, exist_ok=True)
    command = ["git", "archive", "-1", "--prefix=gaomix/", "-o", str(site / SOURCE_ARCHIVE), "HEAD"]
    subprocess.run(command, check=True)
    return True


def gather_pages(source: Path, has_archive: bool) -> None:
    """Write the site's source files into the new directory ``source``."""
    shutil.copytree("docs", source)
    shutil.copytree("figures", source / "figures", ignore=shutil.ignore_patterns("*.pdf"))
    names = sorted(path.stem for path in source.glob("*.md"))
    for original, page in OTHER_PAGES.items():
        shutil.copy(original, source / page)
    for path in source.glob("*.md"):
        path.write_text(adapt_links(path.read_text("utf-8")), "utf-8")
    for path in source.glob("figures/*.md"):
        text = adapt_links(path.read_text("utf-8"), "../")
        path.write_text(f"---\norphan: true\n---\n{text}", "utf-8")
    notebooks = list_notebooks(Path("notebooks/rendered"))
    for path in notebooks:
        nbformat.write(prepare_notebook(path), source / path.name)
    licence = f"# Licence\n\n```text\n{Path('LICENSE').read_text('utf-8')}```\n"
    manual = [name for name in dict.fromkeys([*MANUAL.split(), *names]) if name in names]
    manual += ["speech", "weights", "licence", "provenance"]
    (source / "licence.md").write_text(licence, "utf-8")
    (source / "provenance.md").write_text(format_provenance(), "utf-8")
    (source / "index.md").write_text(format_front_page(notebooks, manual, has_archive), "utf-8")


def main(site: Path) -> int:
    """Gather the pages in a temporary directory, and hand them to Sphinx."""
    with tempfile.TemporaryDirectory() as name:
        gather_pages(Path(name, "source"), write_source_archive(site))
        status = build_main(["-q", "-W", "-d", f"{name}/trees", f"{name}/source", f"{name}/html"])
        shutil.copytree(f"{name}/html", site, dirs_exist_ok=True)
    print(f"Open {site / 'index.html'}")
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
