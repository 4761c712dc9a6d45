"""The estimators of a run: the thesis' three, and those in a file of the user's."""

import ast
import inspect
import runpy
from collections.abc import Mapping
from pathlib import Path

from gaomix.errors import InputError
from gaomix.separators.hmm.estimator import tabulate_estimator
from gaomix.study.display import CellError
from gaomix_core import ESTIMATORS, Estimator

#: Tables have a column for each estimator, beside these.
_COLUMN_NAMES = frozenset(
    "a b domain error_db excess first gap margin mean_magnitude n pair predicted second speakers "
    "ssr_db trial x2".split()
)


def load_estimators(
    path: str = "", added: Mapping[str, Estimator] = frozendict()
) -> dict[str, Estimator]:
    """Return the thesis' estimators, then those of a Python file, then the ``added`` ones.

    A file's estimators are its dictionary ``ESTIMATORS``. Without one, they are the functions of
    two arguments that it defines or assigns, unless their names start with an underscore.
    """
    estimators = dict(ESTIMATORS)
    for name, function in [*(_read_file(Path(path)) if path else {}).items(), *added.items()]:
        if not isinstance(name, str) or not name.strip() or name.startswith("_"):
            raise InputError(
                f"an estimator's name must be text that starts with no _; got {name!r}"
            )
        if name.lower() in ESTIMATORS or name in _COLUMN_NAMES or name in estimators:
            raise InputError(f"the name {name!r} is in use; give your estimator another")
        tabulate_estimator(function, name)  # refuses now what the separator would refuse later
        estimators[name] = function
    return estimators


def validate_estimators(added: Mapping[str, Estimator]) -> None:
    """Raise a `CellError` unless `load_estimators` accepts the estimators of a notebook's cell."""
    try:
        load_estimators("", added)
    except InputError as error:
        raise CellError(str(error)) from None


def _read_file(path: Path) -> dict[str, Estimator]:
    if not path.is_file():
        raise InputError(f"there is no file of estimators {path}")
    try:
        statements, namespace = ast.parse(path.read_bytes()).body, runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"{path} cannot be run: {type(error).__name__}: {error}") from error
    if (
        isinstance(listed := namespace.get("ESTIMATORS"), dict | frozendict)
        and listed != ESTIMATORS
    ):
        return {name: f for name, f in listed.items() if ESTIMATORS.get(name) is not f}
    imported = {
        alias.asname or alias.name
        for statement in statements
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
    found = {
        name: value
        for name, value in namespace.items()
        if name not in imported and not name.startswith("_") and _takes_two_arguments(value)
    }
    if not found:
        raise InputError(f"{path} defines no estimator, such as: def mine(a, b): return a + b")
    return found


def _takes_two_arguments(value: object) -> bool:
    if not callable(value) or inspect.isclass(value):
        return False
    try:
        inspect.signature(value).bind(0, 0)
    except TypeError:
        return False
    return True
