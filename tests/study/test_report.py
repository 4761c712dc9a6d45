from pathlib import Path

import nbformat
import pytest

from tools.build_report import prepare_notebook

RENDERED = Path(__file__).parents[2] / "notebooks/rendered/02_ssr_error.ipynb"


@pytest.mark.parametrize("cause", ["holds an error", "has not been run"])
def test_a_damaged_notebook_stops_the_report(tmp_path, cause):
    notebook = nbformat.read(RENDERED, 4)
    cell = next(cell for cell in notebook.cells if cell.get("outputs"))
    error = nbformat.v4.new_output("error", ename="OSError", evalue="", traceback=[])
    cell.outputs, cell.execution_count = ([error], 1) if "error" in cause else ([], None)
    nbformat.write(notebook, tmp_path / "x.ipynb")
    with pytest.raises(SystemExit, match=cause):
        prepare_notebook(tmp_path / "x.ipynb")


def test_pictures_get_their_description_as_alt_text():
    assert 'alt=\\"Fig. 5.14. An error in the SSR' in nbformat.writes(prepare_notebook(RENDERED))
