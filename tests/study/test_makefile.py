"""The Makefile in a copy of the project that has one speech notebook and the overview."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
NOTEBOOK = """\
import pandas as pd
from gaomix.study.record import Record
record = Record("05_stub", tolerance=0.5)
record.save_table(pd.DataFrame({"x": [float(open("../value").read())]}), "stub")
record.add_claim("key", "A claim.", source="", figure="", measured=corpus[-6:], checks=[True])
"""


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "a directory"
    (project / "notebooks").mkdir(parents=True)
    for name in ("Makefile", "gaomix_core.py", "notebooks/00_overview.ipynb"):
        shutil.copy(ROOT / name, project / name)
    shutil.copytree(ROOT / "gaomix", project / "gaomix")
    (project / "data").symlink_to(ROOT / "data")
    (project / "value").write_text("1")
    parameters = nbformat.v4.new_code_cell('corpus = "x"', metadata={"tags": ["parameters"]})
    notebook = nbformat.read(project / "notebooks/00_overview.ipynb", 4)
    notebook.cells[1:] = [parameters, nbformat.v4.new_code_cell(NOTEBOOK)]
    nbformat.write(notebook, project / "notebooks/05_stub.ipynb")
    return project


def run_make(project, *arguments, status=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"PATH": path, "PYTHONPATH": str(project), "HOME": str(project.parent)}
    command = ["make", "ENV=active", "SPEECH=05_stub", "OTHERS=", *arguments]
    done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def read_committed(project):
    patterns = ("figures/**/*.*", "results/**/*.*", "notebooks/rendered/*")
    return {path: path.read_bytes() for pattern in patterns for path in project.glob(pattern)}


def test_committed_results_change_only_when_they_must(project):
    target = "build/default/stamps/05_stub.done"
    run_make(project, target)
    first = read_committed(project)
    (project / "gaomix/cli/arguments.py").touch()
    assert "05_stub" not in run_make(project, target).replace(target, "")

    (project / "notebooks/rendered/05_stub.ipynb").write_text("wiped")
    assert "was edited" in run_make(project, target)
    assert read_committed(project) == first

    (project / "value").write_text("1.2")
    (project / target).unlink()
    assert "agrees" in run_make(project, target)
    assert read_committed(project) == first

    (project / "value").write_text("not a number")
    (project / target).unlink()
    assert "cell 3: ValueError" in run_make(project, target, status=2)
    assert read_committed(project) == first

    (project / "value").write_text("2")
    assert "more than its tolerance" in run_make(project, target)
    assert list(pd.read_csv(project / "results/stub.csv").x) == [2]


def test_a_corpus_named_grid_is_committed_only_on_request(project, tmp_path):
    corpus = shutil.copytree(
        ROOT / "data/speech", tmp_path / "o'b $x/grid", copy_function=os.symlink
    )
    run_make(project, "figures", f"CORPUS={corpus}")
    assert read_committed(project) == {}
    assert list(pd.read_csv(project / "build/corpus/grid/results/claims.csv").corpus) == ["grid"]

    assert "NAME=" in run_make(project, "update-results", f"CORPUS={corpus}", status=2)
    run_make(project, "update-results", f"CORPUS={corpus}", "NAME=grid")
    assert list(pd.read_csv(project / "results/claims.csv").corpus) == ["GRID", "Bundled speech"]

    shutil.rmtree(project / "results/grid")
    run_make(project, "figures")
    assert list(pd.read_csv(project / "results/claims.csv").corpus) == ["Bundled speech"]


def test_working_copies_keep_their_edits(project):
    def append_cell(path):
        notebook = nbformat.read(path, 4)
        notebook.cells.append(nbformat.v4.new_code_cell(str(path)))
        nbformat.write(notebook, path)

    run_make(project, "lab", "LAB_OPTIONS=--version")
    edited, untouched = sorted(project.glob("build/lab/notebooks/*.ipynb"))
    append_cell(edited)
    expected = edited.read_bytes()
    for path in project.glob("notebooks/*.ipynb"):
        append_cell(path)
    run_make(project, "clean")
    assert "keeps your edits" in run_make(project, "lab", "LAB_OPTIONS=--version")
    assert edited.read_bytes() == expected
    assert untouched.read_bytes() == (project / "notebooks" / untouched.name).read_bytes()
    assert (untouched.parent / "../data/speech").is_dir()
