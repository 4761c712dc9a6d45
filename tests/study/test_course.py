"""The notebooks as a course: reading order, terms, exercises, and text for static pages."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

from gaomix.study.course import format_navigation, list_notebooks
from gaomix.study.display import CellError
from gaomix.study.exercises import grading
from gaomix.study.runner.cells import has_tag

ROOT = Path(__file__).parents[2]
PATHS = list_notebooks(ROOT / "notebooks")
CELLS = {path.name[:2]: nbformat.read(path, 4).cells for path in PATHS}
EXERCISES = {
    re.search(r'check_exercise\("([\d.]+)"', cell.source)[1]: (cell, cells[index + 1])
    for cells in CELLS.values()
    for index, cell in enumerate(cells)
    if has_tag(cell, "exercise")
}


def read_prose(number):
    """Return the Markdown of a static page, without the title and link targets."""
    cells = [x for x in CELLS[number] if x.cell_type == "markdown" and not has_tag(x, "live")]
    text = "\n".join(cell.source for cell in cells).split("\n", 1)[1]
    return " ".join(re.sub(r"\]\([^)]*\)", "]", text).split())


def test_every_notebook_is_in_the_reading_order_and_links_to_the_next():
    assert sorted(PATHS) == sorted(ROOT.glob("notebooks/*.ipynb"))
    assert "[7. One family, three domains](07_" in format_navigation(PATHS[5])
    assert "Next" not in format_navigation(PATHS[-1])


@pytest.mark.parametrize("number", CELLS)
def test_an_abbreviation_is_spelled_out_at_its_first_use(number):
    glossary, prose = (ROOT / "docs/glossary.md").read_text(), read_prose(number)
    expansions = dict(re.findall(r"^\| ([A-Z-]{2,}) \| (.+?) \|", glossary, re.MULTILINE))
    assert {"SSR", "SI-SDR", "STOI", "NMF", "HMM", "ICA"} <= expansions.keys()
    for term, expansion in expansions.items():
        if match := re.search(rf"\b{term}s?\b", prose):
            assert expansion.casefold() in prose[: match.start()].casefold(), term


@pytest.mark.parametrize("number", CELLS)
def test_a_static_page_does_not_ask_for_a_control(number):
    instruction = r"\b(press|click|drag|upload a|run all cells|move the slider)\b"
    assert not re.findall(instruction, read_prose(number), re.IGNORECASE)


def test_each_thesis_notebook_has_two_or_three_exercises():
    assert EXERCISES.keys() == grading.load_exercises().keys()
    for number in CELLS.keys() - {"00", "10", "14"}:
        assert 2 <= sum(key.startswith(f"{int(number)}.") for key in EXERCISES) <= 3


@pytest.mark.parametrize("key", EXERCISES)
def test_the_solution_is_accepted_and_a_wrong_answer_is_rejected(key, monkeypatch):
    (cell, solution), namespace, messages = EXERCISES[key], {}, []
    monkeypatch.setattr(grading, "display_markdown", messages.append)
    assert has_tag(solution, "solution") and solution.source.startswith("<details>")
    exec(cell.source, namespace)
    assert messages.pop().count("Replace the `...`") == 2

    exec(re.search(r"```python\n(.*?)```", solution.source, re.DOTALL)[1], namespace)
    exec(cell.source.splitlines()[-1], namespace)
    assert messages.pop().count("✓") == 2

    function = namespace[re.search(r"def (\w+)", cell.source)[1]]
    prediction = namespace["prediction"]
    if isinstance(prediction, str):
        choices = re.findall(r'"(.+?)"', re.search(r"prediction = .*", cell.source)[0])
        assert prediction in choices and len(choices) > 1
        wrong_predictions = set(choices) - {prediction}
    else:
        wrong_predictions = [1.5 * prediction, -prediction, "a word"]
    for wrong in wrong_predictions:
        grading.check_exercise(key, wrong, lambda *x: 1.2 * np.asarray(function(*x)))
        assert messages.pop().count("✗") == 2


@pytest.mark.parametrize("function", [lambda a, b: 1 / 0, lambda a, b: None, lambda a, b: [a, b]])
def test_a_broken_answer_gets_a_message_and_no_traceback(function):
    assert grading.grade_function(grading.load_exercises()["1.1"], function).is_correct is False


def test_an_error_in_the_readers_estimator_shows_in_its_own_cell():
    (cell,) = (cell for cell in CELLS["12"] if has_tag(cell, "example"))
    with pytest.raises(CellError) as error:
        exec(cell.source.replace("b**3", "c**3"), {})
    (line,) = error.value._render_traceback_()
    assert "cubic_norm" in line and "name 'c' is not defined" in line
