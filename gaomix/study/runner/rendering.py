"""Compose the page that people read, from a notebook's present text and its stored outputs."""

import os
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_markdown_cell, new_output
lazy import pandas as pd

from gaomix.study.course import format_navigation
from gaomix.study.display import escape_markdown, format_markdown_table
from gaomix.study.runner.cells import has_tag, select_executed_cells
from gaomix.study.runner.claims import format_claims, format_verdict, gather_tables
from gaomix.study.runner.parameters import read_defaults
from gaomix.study.runner.runs import Run
from gaomix.study.runner.tables import TABLES, fill_tables, read_committed_tables

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_STILL_NOTE = (
    "<p><em>This is a still picture. It has live controls in JupyterLab, which "
    "<code>make lab</code> opens.</em></p>"
)
#: The tables that a notebook's page shows for the committed corpora, beside its verdicts.
_PAGE_TABLES = {
    "06": ["hmm", "hmm-training"],
    "11": ["methods", "network-difference"],
    "12": ["estimator-separation"],
    "15": ["casa"],
}


def clean_outputs(notebook: Any) -> None:
    """Replace each widget by its still picture and a note."""
    for cell in select_executed_cells(notebook):
        for output in list(cell.outputs):
            if output.get("data", {}).pop(_WIDGET_VIEW, None):
                html = output.metadata.pop("note", "") + _STILL_NOTE
                cell.outputs.append(new_output("display_data", {"text/html": html}))


def _merge_outputs(path: Path, executed: Any) -> Any:
    """Return the notebook at ``path`` with the outputs of ``executed``, without "live" cells."""
    page = nbformat.read(path, 4)
    pairs = zip(select_executed_cells(page), select_executed_cells(executed), strict=True)
    for count, (cell, executed_cell) in enumerate(pairs, start=1):
        cell.outputs, cell.execution_count = executed_cell.outputs, count
    page.cells = [cell for cell in page.cells if not has_tag(cell, "live")]
    page.cells.append(new_markdown_cell(format_navigation(path)))
    return page


def _finish_page(page: Any, directory: Path) -> Any:
    """Remove all that differs between runs, and adapt links to a page in ``directory``."""
    docs = Path(os.path.relpath("docs", directory)).as_posix()
    for index, cell in enumerate(page.cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
        if cell.cell_type == "markdown":
            cell.source = fill_tables(cell.source, "").replace("](../docs/", f"]({docs}/")
    return page


def _format_verdicts(claims: pd.DataFrame) -> str:
    """Return a table of the claims' verdicts, with a column for each corpus."""
    corpora, rows = list(claims.corpus.unique()), []
    for _, group in claims.groupby("key", sort=False):
        claim = group.claim.iloc[0]
        verdicts = {row.corpus: format_verdict(row.verdict) for row in group.itertuples()}
        is_theory = group.basis.iloc[0] == "theory"
        cells = [verdicts.get(x, "not run") for x in corpora]
        if is_theory:  # it holds for every corpus, or for none
            cells = [format_verdict(group.verdict.iloc[0])] * len(corpora)
        rows.append(
            [escape_markdown(claim) + " (In theory.)" * (is_theory and len(corpora) > 1), *cells]
        )
    headers = corpora if (claims.basis == "speech").any() else ["Verdict"]
    return format_markdown_table(["Claim", *headers], rows)


def compose_run_page(run: Run, path: Path, executed: Any, root: Path) -> Any:
    """Return a page with the verdicts in ``root``. The stated finding holds only for defaults."""
    page = _merge_outputs(path, executed)
    opening = page.cells[0]
    if run.choose_parameters(read_defaults(page)).keys() - {"scheduler"}:
        opening.source = re.sub(r"\n\n\*\*Finding\b.*", "", opening.source, flags=re.DOTALL)
    claims = gather_tables(root / "results", {"": "This run"}, f"claims_{path.name[:2]}.csv")
    if len(claims):
        opening.source += f"\n\n{_format_verdicts(claims)}"
    if run.settings:  # otherwise, all that was injected is a path or an address
        index = next(n for n, cell in enumerate(page.cells, 1) if has_tag(cell, "parameters"))
        page.cells[index:index] = [x for x in executed.cells if has_tag(x, "injected-parameters")]
    return _finish_page(page, run.directory / "notebooks/rendered")


def compose_committed_page(path: Path, executed: Any, corpus_title: str) -> Any:
    """Return a page whose cells ran on ``corpus_title``, with every corpus' results beside them."""
    page, number = _merge_outputs(path, executed), path.name[:2]
    claims = read_committed_tables(f"claims_{number}.csv")
    if len(claims):
        page.cells[0].source += f"\n\n{_format_verdicts(claims)}"
    if "corpus" in read_defaults(page):
        page.cells[0].source += f"\n\nThe cells on this page show one corpus: *{corpus_title}*."
        if len(list(Path("results").glob(f"**/manifest_{number}.json"))) > 1:
            page.cells[0].source += " The section “The corpora side by side” compares them all."
            _insert_comparison(page, claims, _PAGE_TABLES.get(number, []))
    return _finish_page(page, Path("notebooks/rendered"))


def _insert_comparison(page: Any, claims: pd.DataFrame, table_names: list[str]) -> None:
    parts = [
        "## The corpora side by side",
        "The same cells on [each corpus](../docs/notebooks.md#grid-and-librispeech). Square "
        "brackets are 95% intervals over speakers.",
        *(TABLES[name]() for name in table_names),
    ]
    if len(claims):
        parts.append(format_claims(claims[claims.basis == "speech"], "../../", None))
    endings = ("## Conclusion", "## Next steps", "## Exercises")
    indices = (n for n, cell in enumerate(page.cells) if cell.source.startswith(endings))
    page.cells.insert(next(indices, -1), new_markdown_cell("\n\n".join(parts)))
