"""The cells of a notebook that the runner executes."""

from pathlib import Path
from typing import Any

import nbformat

from gaomix.errors import InputError
from gaomix.study.runner.fingerprint import Fingerprint, compute_fingerprint


def has_tag(cell: Any, *tags: str) -> bool:
    """Return whether a cell has any of the ``tags``."""
    return not set(tags).isdisjoint(cell.metadata.get("tags", []))


def select_executed_cells(notebook: Any) -> list[Any]:
    """Return the code cells, except the exercises and the parameters that papermill injected."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in cells if not has_tag(cell, "exercise", "injected-parameters")]


def compute_notebook_fingerprint(path: Path) -> Fingerprint:
    """Return the digests of the code that the notebook at ``path`` uses."""
    try:
        return compute_fingerprint(
            [x.source for x in select_executed_cells(nbformat.read(path, 4))]
        )
    except SyntaxError as error:
        raise InputError(f"{path} uses invalid Python: {error.msg} in {error.text!r}") from None
