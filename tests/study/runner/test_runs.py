"""The runner and the Makefile, in a project that has one speech notebook and the overview."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gaomix.study.runner.__main__ import main
from gaomix.study.runner.tables import TABLES, read_committed_tables
from gaomix.study.runner.working_copies import update_working_copies
from tools.check_results import find_problems

ROOT = Path(__file__).parents[3]
STUB = """\
import pandas as pd
from gaomix.study.record import Record
record = Record("05_stub", tolerance=0.5)
record.save_table(pd.DataFrame({"x": [float(open("../value").read())]}), "stub")
record.add_claim("key", "A claim.", source="", figure="", measured=corpus[-12:], checks=[True])
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = tmp_path / "a directory"
    (project / "notebooks").mkdir(parents=True)
    shutil.copy(ROOT / "Makefile", project)
    copy_corpus(project / "data/speech")
    (project / "value").write_text("1")
    parameters = new_code_cell('corpus = "x"', metadata={"tags": ["parameters"]})
    cells = [new_markdown_cell("# 5. Stub"), parameters, new_code_cell(STUB)]
    overview = nbformat.read(ROOT / "notebooks/00_overview.ipynb", 4)
    overview.cells = [cell for cell in overview.cells if "save_figure" not in cell.source]
    nbformat.write(overview, project / "notebooks/00_overview.ipynb")
    stub = new_notebook(cells=cells, metadata=overview.metadata)
    nbformat.write(stub, project / "notebooks/05_stub.ipynb")
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def run_figures(project, without_kernel, capsys):
    def run(*options):
        main(["figures", *options, "05_stub"])
        return capsys.readouterr().out

    return run


def copy_corpus(directory):
    for speaker in ("allison", "carlo"):
        (directory / speaker).mkdir(parents=True)
        shutil.copy(min((ROOT / "data/speech" / speaker).iterdir()), directory / speaker)
    return directory


def run_make(*arguments, status=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"PATH": path, "PYTHONPATH": str(ROOT), "HOME": str(Path.cwd().parent)}
    command = ["make", "ENV=active", "SPEECH=05_stub", "OTHERS=", *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def read_files(root="."):
    patterns = ("figures/**/*.*", "results/**/*.*", "notebooks/rendered/*")
    return {path: path.read_bytes() for pattern in patterns for path in Path(root).glob(pattern)}


def replace_text(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_committed_results_change_only_when_they_must(run_figures):
    run_figures()
    first = read_files()
    assert "05_stub" not in run_figures()

    Path("notebooks/rendered/05_stub.ipynb").write_text("wiped")
    assert "was edited" in run_figures()
    assert read_files() == first

    Path("value").write_text("1.2")
    shutil.rmtree("build/default")
    output = run_figures()
    assert "05_stub: wrote" in output and "updated" not in output
    assert read_files() == first

    Path("value").write_text("not a number")
    shutil.rmtree("build/default")
    assert "cell 3: ValueError" in run_make("figures", status=2)
    assert read_files() == first

    Path("value").write_text("2")
    assert "more than its tolerance" in run_figures()
    assert list(pd.read_csv("results/stub.csv").x) == [2]


def test_text_and_comments_reach_the_page_without_a_rerun(run_figures):
    run_figures()
    replace_text("notebooks/05_stub.ipynb", "# 5. Stub", "# 5. A new title")
    replace_text("notebooks/05_stub.ipynb", "as pd", "as pd  # a new comment")
    assert any("05_stub.ipynb does not match" in problem for problem in find_problems())
    assert "wrote" not in run_figures()
    page = Path("notebooks/rendered/05_stub.ipynb").read_text()
    assert "A new title" in page and "a new comment" in page
    assert list(find_problems()) == []


def test_a_corpus_named_grid_is_committed_only_on_request(run_figures, tmp_path):
    corpus = copy_corpus(tmp_path / "o'b $x/grid")
    run_figures(f"--corpus={corpus}")
    assert read_files() == {}
    assert list(pd.read_csv("build/corpus/grid/results/claims.csv").corpus) == ["grid"]

    assert "NAME=" in run_make("update-results", f"CORPUS={corpus}", status=2)
    run_make("update-results", f"CORPUS={corpus}", "NAME=grid")
    assert list(pd.read_csv("results/claims.csv").corpus) == ["GRID", "Bundled speech"]
    assert (
        "| Claim | GRID | Bundled speech |" in Path("notebooks/rendered/05_stub.ipynb").read_text()
    )

    shutil.rmtree("results/grid")
    run_figures()
    assert list(pd.read_csv("results/claims.csv").corpus) == ["Bundled speech"]


def test_a_stale_result_of_any_corpus_and_a_stale_table_are_found(
    run_figures, tmp_path, monkeypatch
):
    monkeypatch.setitem(TABLES, "stub", lambda: " ".join(read_committed_tables("stub.csv").x))
    Path("README.md").write_text("Before\n<!-- table: stub -->\n<!-- end table -->\nAfter\n")
    run_figures(option := f"--corpus={copy_corpus(tmp_path / 'grid')}")
    main(["update", option, "--name=grid"])
    run_figures()
    assert "\n1 1\n" in Path("README.md").read_text() and list(find_problems()) == []

    replace_text("README.md", "1 1", "1 2")
    assert [problem.split()[0] for problem in find_problems()] == ["README.md"]

    replace_text("notebooks/05_stub.ipynb", "[float(", "[3 * float(")
    run_figures()
    assert "\n1 3\n" in Path("README.md").read_text()
    problem, advice = find_problems()
    assert advice.endswith('NAME=grid ONLY="05_stub"')
    assert "05_stub changed since its run on GRID" in problem

    replace_text("results/grid/stub.csv", "1", "3")
    assert "results/grid/stub.csv was edited" in find_problems()


def test_corpora_of_one_name_keep_their_results_through_make_clean(run_figures, tmp_path):
    first, second = (copy_corpus(tmp_path / parent / "speech") for parent in ("one", "two"))
    run_figures(f"--corpus={first}")
    expected = read_files("build/corpus/speech")
    assert "build/corpus/speech-2" in run_figures(f"--corpus={second}")
    assert "wrote" not in run_figures(f"--corpus={first}")
    run_figures()
    run_make("clean")
    assert read_files("build/corpus/speech") == expected
    assert "two/speech" in Path("build/corpus/speech-2/results/claims_05.csv").read_text()
    assert not Path("build/default").exists()


def test_results_from_other_inputs_are_moved_and_not_replaced(run_figures, tmp_path):
    for parent in ("one", "two"):
        run_figures("--paper", f"--corpus={copy_corpus(tmp_path / parent / 'speech')}")
    assert "two/speech" in Path("build/paper/results/claims_05.tex").read_text()
    assert "one/speech" in Path("build/paper/earlier/05-1/results/claims_05.tex").read_text()
    assert r"\gaomixKeyVerdict}{holds}" in Path("build/paper/numbers.tex").read_text()


def test_working_copies_keep_their_edits(project):
    def append_cell(path):
        notebook = nbformat.read(path, 4)
        notebook.cells.append(new_code_cell(f"# {path}"))
        nbformat.write(notebook, path)

    update_working_copies(Path("build/lab"))
    edited, untouched = sorted(Path().glob("build/lab/notebooks/*.ipynb"))
    append_cell(edited)
    expected = edited.read_bytes()
    for path in Path().glob("notebooks/*.ipynb"):
        append_cell(path)
    run_make("clean")
    assert "keeps your edits" in run_make("lab", "LAB_OPTIONS=--version")
    assert edited.read_bytes() == expected
    source_cells = nbformat.read(Path("notebooks", untouched.name), 4).cells
    assert nbformat.read(untouched, 4).cells[:-1] == source_cells
    assert (untouched.parent / "../data/speech").is_dir()


def test_saving_a_file_in_the_lab_changes_no_tracked_file(project):
    tracked, directory = Path("results/claims.md"), Path("build/lab")
    tracked.parent.mkdir()
    tracked.write_text("tracked")
    directory.mkdir(parents=True)
    (directory / "results").symlink_to(project / "results")  # as release 0.6.0 left it
    update_working_copies(directory)
    (directory / tracked).write_text("edited")
    update_working_copies(directory)
    assert (tracked.read_text(), (directory / tracked).read_text()) == ("tracked", "edited")
    assert not any(path.is_symlink() for path in directory.glob("**/*"))
