"""Prepare any estimator for the compiled loops: by its code in the core, or as a table."""

from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats
from gaomix.errors import InputError
from gaomix_core import ESTIMATORS, Estimator, estimator_code, get_estimator

TABULATED = len(ESTIMATORS)  # the code of an estimator that is not in the core
INTERVAL_COUNT = 2048  # even, so that a kink at a = b falls on an entry
_TEST_SCALES = (1e-3, 0.37, 25.0, 1e3)


class CompiledEstimator(NamedTuple):
    """An estimator's code, and for `TABULATED` its values on compressed magnitudes.

    A homogeneous estimator depends only on the ratio of its inputs. ``table[n]`` is its value
    where they are ``n / INTERVAL_COUNT`` and 1 minus that, which covers each ratio from 0 to ∞.
    """

    code: int
    table: Floats


def compile_estimator(estimator: str | Estimator) -> CompiledEstimator:
    """Look up a name or a function of the core, and tabulate any other function."""
    try:
        function = get_estimator(estimator)
    except ValueError as error:
        raise InputError(f"{error}. A function f(a, b) is accepted too") from None
    for name, known in ESTIMATORS.items():
        if function is known:
            return CompiledEstimator(estimator_code(name), np.zeros(1, np.float32))
    name = getattr(function, "__name__", repr(function))
    return CompiledEstimator(TABULATED, tabulate_estimator(function, name))


def tabulate_estimator(function: Estimator, name: str) -> Floats:
    """Return the table of `CompiledEstimator`, or refuse a function that has none."""
    position = np.linspace(0, 1, INTERVAL_COUNT + 1)
    a, b = position**2, (1 - position) ** 2
    values = _evaluate(function, name, a, b)
    for scale in _TEST_SCALES:
        scaled = _evaluate(function, name, scale * a, scale * b)
        index = np.argmax(abs(scaled / scale - values))
        if not np.isclose(scaled[index] / scale, values[index], rtol=1e-4, atol=1e-4):
            raise InputError(
                f"estimator {name} is not homogeneous: the separator needs f(ka, kb) = k·f(a, b), "
                f"but at a = {a[index]:.3g}, b = {b[index]:.3g} and k = {scale:g} the two sides "
                f"are {scaled[index]:.6g} and {scale * values[index]:.6g}"
            )
    table = np.sqrt(values).astype(np.float32)
    return np.append(table, table[-1])  # interpolation reads one entry past the last position


def _evaluate(function: Estimator, name: str, a: Floats, b: Floats) -> Floats:
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(function(a.copy(), b.copy()))
    except Exception as error:
        raise InputError(
            f"estimator {name} fails on two NumPy arrays: {type(error).__name__}: {error}"
        ) from error
    if values.shape != a.shape:
        raise InputError(f"estimator {name} returns shape {values.shape} for inputs of {a.shape}")
    if values.dtype.kind not in "iuf":
        raise InputError(f"estimator {name} must return real numbers; got dtype {values.dtype}")
    if len(invalid := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        index = invalid[0]
        raise InputError(
            f"estimator {name} returns {'NaN' if np.isnan(values[index]) else values[index]} at "
            f"a = {a[index]:.3g}, b = {b[index]:.3g}; a magnitude must be finite and not negative"
        )
    return values
