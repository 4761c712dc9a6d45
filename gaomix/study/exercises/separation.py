"""The exercises on separators: notebooks 6, 9, 11 and 13."""

import numpy as np
from scipy.stats import kurtosis

from gaomix.arrays import Floats
from gaomix.scoring.metrics import compute_si_sdr
from gaomix.study.exercises.grading import Exercise, describe_change
from gaomix_core import optimum

_RNG = np.random.default_rng(0)
_FIRST, _SECOND, _THIRD = _RNG.laplace(size=(3, 8000))
_CODEBOOKS = _RNG.random((2, 5, 16))
_FRAME, _CANDIDATES = np.array([10, 0.1]), {"A": np.array([9, 0.1]), "B": np.array([10.0, 1])}


def _compute_wiener_mask(a: Floats, b: Floats) -> Floats:
    return a**2 / (a**2 + b**2)


def _count_directions(x: Floats) -> int:
    return int(np.linalg.matrix_rank(x - x.mean(axis=1, keepdims=True)))


def _apply_mixture_phase(source: complex, mixture: complex) -> complex:
    return abs(source) * mixture / abs(mixture)


def _compute_distance(y: Floats, guess: Floats, p: float) -> float:
    return float(np.sum((y**p - guess**p) ** 2))


def _find_best_pair(y: Floats, first: Floats, second: Floats) -> tuple[int, int]:
    pairs = np.ndindex(len(first), len(second))
    i, j = min(pairs, key=lambda x: _compute_distance(y, optimum(first[x[0]], second[x[1]]), 0.5))
    return i, j


EXERCISES = {
    "6.1": Exercise(
        compute_si_sdr,
        [(_FIRST + 0.1 * _SECOND, _FIRST), (0.5 * _FIRST + _SECOND, _FIRST)],
        lambda: describe_change(
            *(compute_si_sdr(k * (_FIRST + 0.1 * _SECOND), _FIRST) for k in (1, 0.5))
        ),
        "scale the reference, and take 10·log10 of a ratio of energies.",
    ),
    "6.2": Exercise(
        _compute_wiener_mask,
        [(abs(_FIRST), abs(_SECOND))],
        lambda: float(_compute_wiener_mask(np.array(10 ** (6 / 20)), np.array(1.0))),
        "the mask divides powers, not magnitudes.",
    ),
    "9.1": Exercise(
        kurtosis,
        [(_FIRST,), (3 * _SECOND + 1,)],
        lambda: describe_change(kurtosis(_FIRST), kurtosis(_FIRST + _SECOND)),
        "subtract the mean and divide by the standard deviation first; subtract 3 last.",
    ),
    "9.2": Exercise(
        _count_directions,
        [(np.stack(x),) for x in ([_FIRST, _SECOND], [_FIRST, 2 * _FIRST, _THIRD], [_FIRST] * 2)],
        lambda: _count_directions(np.outer([1, 0.5], _FIRST + _SECOND)),
        "np.cov takes a row for each channel; compare each eigenvalue with the largest.",
    ),
    "11.1": Exercise(
        lambda estimate, reference, mixture: (
            compute_si_sdr(estimate, reference) - compute_si_sdr(mixture, reference)
        ),
        [(_FIRST + 0.1 * _SECOND, _FIRST, _FIRST + 4 * _SECOND)],
        lambda: float(compute_si_sdr(_FIRST + 10 ** (12 / 20) * _SECOND, _FIRST)),
        "score the estimate and the mixture against the same reference, and subtract.",
    ),
    "11.2": Exercise(
        _apply_mixture_phase,
        [(1, 1 + 1j), (2j, -3 + 1j)],
        lambda: "yes" if np.isclose(_apply_mixture_phase(1, 1 + 1j), 1) else "no",
        "keep abs(source), and take only the angle from the mixture.",
    ),
    "13.1": Exercise(
        _compute_distance,
        [(_FRAME, x, p) for x in _CANDIDATES.values() for p in (0.5, 2)],
        lambda: min(_CANDIDATES, key=lambda name: _compute_distance(_FRAME, _CANDIDATES[name], 2)),
        "raise both spectra to the power p before you subtract them.",
    ),
    "13.2": Exercise(
        _find_best_pair,
        [(optimum(_CODEBOOKS[0, i], _CODEBOOKS[1, j]), *_CODEBOOKS) for i, j in [(3, 1), (0, 4)]],
        lambda: len(list(np.ndindex(192, 192))) / len(list(np.ndindex(96, 96))),
        "return the row of `first` and then the row of `second`.",
    ),
}
