"""Turn an executed notebook into the copy that people read."""

import re
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd

from gaomix.study.display import escape_markdown
from gaomix.study.runner.claims import format_verdict

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_STILL_NOTE = (
    "<p><em>This is a still picture. For the live controls, run <code>make lab</code>, open this "
    "notebook, and run its setup cells and then this one.</em></p>"
)


def clean_notebook(notebook: Any) -> None:
    """Remove all that differs between runs, and mark the pictures that stand for controls."""
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
        for output in list(cell.get("outputs", [])):
            if output.get("data", {}).pop(_WIDGET_VIEW, None):
                html = output.metadata.pop("note", "") + _STILL_NOTE
                cell.outputs.append(nbformat.v4.new_output("display_data", {"text/html": html}))


def add_findings(notebook: Any, claims_path: Path, *, has_defaults: bool) -> None:
    """Put this run's verdicts under the question. The stated finding holds only for defaults."""
    opening = notebook.cells[0]
    if not has_defaults:
        opening.source = re.sub(r"\n\n\*\*Finding\b.*", "", opening.source, flags=re.DOTALL)
    if claims_path.exists():
        opening.source += "\n\n**Verdicts of this run.**\n\n" + "\n".join(
            f"- {format_verdict(row.verdict)}: {escape_markdown(row.claim)}"
            for row in pd.read_csv(claims_path).itertuples()
        )
