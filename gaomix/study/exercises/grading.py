"""Grade a reader's prediction and function against an exercise's reference implementation."""

import importlib
from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from gaomix.study.display import display_markdown, escape_markdown

_MODULES = ("casa", "estimation", "separation")  # of this package, each with a dictionary EXERCISES


class Exercise(NamedTuple):
    """What an exercise expects.

    The reader's function must agree with ``reference`` on each tuple of arguments in ``cases``.
    ``compute_outcome`` returns the correct prediction: a string, or a number to match within 10%.
    """

    reference: Callable[..., Any]
    cases: list[tuple[Any, ...]]
    compute_outcome: Callable[[], str | float]
    hint: str
    relative_tolerance: float = 1e-3


class Grade(NamedTuple):
    """The feedback on one part of an answer. ``is_correct`` is None if it is unanswered."""

    is_correct: bool | None
    message: str


def describe_change(before: Any, after: Any) -> str:
    """Return "rises", "falls", or "stays" for a change of less than 1%."""
    if np.isclose(after, before, rtol=0.01):
        return "stays"
    return "rises" if after > before else "falls"


def load_exercises() -> dict[str, Exercise]:
    """Return every exercise by its key, such as "1.2" for the second one of notebook 1."""
    modules = (importlib.import_module(f"{__package__}.{name}") for name in _MODULES)
    return {key: exercise for module in modules for key, exercise in module.EXERCISES.items()}


def grade_prediction(exercise: Exercise, prediction: object) -> Grade:
    """Compare a prediction with the computed outcome, without revealing the outcome."""
    if prediction is ...:
        return Grade(None, "Replace the `...` after `prediction =`.")
    outcome = exercise.compute_outcome()
    if isinstance(outcome, str):
        is_correct = str(prediction).strip().casefold() == outcome.casefold()
    elif isinstance(prediction, int | float | np.number):
        is_correct = bool(abs(prediction - outcome) <= 0.1 * abs(outcome))
    else:
        return Grade(False, "The prediction must be a number.")
    if is_correct:
        return Grade(True, "Your prediction is right.")
    return Grade(False, "Your prediction is wrong. Call your function to see what happens.")


def grade_function(exercise: Exercise, function: Callable[..., Any]) -> Grade:
    """Compare a function with the exercise's reference on each of its cases."""
    for arguments in exercise.cases:
        expected = np.asarray(exercise.reference(*deepcopy(arguments)))
        try:
            if (returned := function(*deepcopy(arguments))) is ...:
                return Grade(None, "Replace the `...` in the function.")
            actual = np.asarray(returned, complex)
        except Exception as error:
            return Grade(False, escape_markdown(f"Your function failed: {error!r}"))
        if actual.shape != expected.shape:
            return Grade(False, f"Expected a result of shape {expected.shape}; got {actual.shape}.")
        if not np.allclose(actual, expected, rtol=exercise.relative_tolerance, atol=1e-9):
            return Grade(False, f"Your function returns a wrong value. Hint: {exercise.hint}")
    return Grade(True, "Your function is right.")


def check_exercise(key: str, prediction: object, function: Callable[..., Any]) -> None:
    """Display whether the reader's prediction and function are correct."""
    exercise, marks = load_exercises()[key], {True: "✓", False: "✗", None: "…"}
    grades = grade_prediction(exercise, prediction), grade_function(exercise, function)
    display_markdown("\n\n".join(f"**{marks[x.is_correct]}** {x.message}" for x in grades))
