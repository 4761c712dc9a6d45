"""The exercises on mixture estimators: notebooks 1 to 5, 7, 8 and 12."""

import math
from functools import reduce

import numpy as np
from scipy.special import ndtr, ndtri

from gaomix.arrays import Floats
from gaomix.study.exercises.grading import Exercise, describe_change
from gaomix_core import (
    Estimator,
    estimate,
    gains,
    mixmax,
    optimum,
    optimum_many,
    power_mean,
    quadratic,
    series,
)

_PAIRS = [(1.0, 1.0), (1.0, 0.3), (2.0, 5.0)]
_SSR_ERRORS = [(10.0, 100.0, 1.0), (10.0, 3.0, -2.0)]
_GROUPS = [(np.array(x),) for x in ([1.0, 1.0, 1.0], [0.5, 2.0, 1.0, 3.0])]
_NOISE = np.random.default_rng(0).standard_normal((4, 4096))
_ESTIMATORS = {"MixMax": mixmax, "Quadratic": quadratic, "Optimum": optimum}


def _find_nearest_estimator(magnitude: float, *names: str) -> str:
    return min(names, key=lambda name: abs(float(_ESTIMATORS[name](1, 1)) - magnitude))


def _compute_shift(x1: float, x2: float, error_db: float) -> float:
    return float(estimate(x1, x2, error_db) - estimate(x1, x2, 0))


def _approximate_optimum(a: float, b: float) -> float:
    return max(a, b) + min(a, b) ** 2 / (4 * max(a, b))


def _compute_series_error(term_count: int) -> float:
    return float(series(1, 1, term_count) - optimum(1, 1))


def _compute_window_energy(length: int) -> float:
    return float(np.sum(np.hamming(length) ** 2))


def _compute_normalized_power(signal: Floats) -> float:
    window = np.hamming(len(signal))
    return float(np.sum((window * signal) ** 2) / np.sum(window**2))  # by Parseval's theorem


def _approximate_by_rayleigh(magnitudes: Floats) -> float:
    return math.sqrt(math.pi / 4 * np.sum(magnitudes**2))


def _compute_rayleigh_error(*magnitudes: float) -> float:
    return abs(_approximate_by_rayleigh(np.array(magnitudes)) / float(optimum_many(magnitudes)) - 1)


def _compute_scaling_ratio(estimator: Estimator, a: float, b: float, k: float) -> float:
    return float(estimator(k * a, k * b) / (k * estimator(a, b)))


EXERCISES = {
    "1.1": Exercise(
        optimum,
        _PAIRS,
        lambda: _find_nearest_estimator(float(optimum(1, 1)), "MixMax", "Quadratic"),
        "take the magnitude at each phase first, and the mean last.",
    ),
    "1.2": Exercise(
        gains,
        [(0.0,), (6.0,), (-15.0,)],
        lambda: float(gains(40)[0]),
        "θ is a ratio of powers, so it is 10 ** (ssr_db / 10), and a gain is a square root.",
    ),
    "2.1": Exercise(
        _compute_shift,
        _SSR_ERRORS,
        lambda: describe_change(estimate(10, 100, 0), estimate(10, 100, 1)),
        "subtract the estimate at 0 dB from the one at error_db.",
    ),
    "2.2": Exercise(
        lambda *arguments: _compute_shift(*arguments) ** 2,
        _SSR_ERRORS,
        lambda: (_compute_shift(10, 100, 0.2) / _compute_shift(10, 100, 0.1)) ** 2,
        "the true magnitudes stay x1 and x2; only the guess gets the wrong SSR.",
    ),
    "3.1": Exercise(
        _approximate_optimum,
        _PAIRS,
        lambda: (
            "yes"
            if abs(_approximate_optimum(1, 1) - optimum(1, 1)) < _compute_series_error(10)
            else "no"
        ),
        "r is the smaller magnitude over the larger, whichever that is.",
    ),
    "3.2": Exercise(
        _compute_series_error,
        [(1,), (3,), (50,)],
        lambda: _compute_series_error(50) / _compute_series_error(100),
        "at a = b = 1, β is 1, the factor in front is 2, and the exact value is 4/π.",
    ),
    "4.1": Exercise(
        _compute_window_energy,
        [(128,), (512,)],
        lambda: _compute_window_energy(1024) / _compute_window_energy(512),
        "square the window before you sum it.",
        relative_tolerance=0.01,
    ),
    "4.2": Exercise(
        _compute_normalized_power,
        [(_NOISE[0, :256],), (3 * _NOISE[1],)],
        lambda: describe_change(
            *(_compute_normalized_power(np.sin(np.arange(n))) for n in (256, 1024))
        ),
        "average |DFT|² over all bins of np.fft.fft, and divide by the sum of the squared window.",
        relative_tolerance=0.01,
    ),
    "5.1": Exercise(
        lambda x1, x2, estimator: np.mean((abs(x1 + x2) - estimator(abs(x1), abs(x2))) ** 2),
        [(_NOISE[0] + 1j * _NOISE[1], _NOISE[2] + 1j * _NOISE[3], f) for f in (mixmax, optimum)],
        lambda: _find_nearest_estimator(2, *_ESTIMATORS),
        "the spectra add before the magnitude is taken; the estimator sees only their magnitudes.",
    ),
    "5.2": Exercise(
        lambda mean, deviation, pair_count: ndtr(mean * pair_count**0.5 / deviation),
        [(2.0, 8.0, 1), (2.0, 8.0, 16), (5.0, 4.0, 3)],
        lambda: float(min((3, 30, 300), key=lambda n: abs(math.log(n / (4 * ndtri(0.9)) ** 2)))),
        "the mean of n pairs has the standard deviation of one pair, divided by √n.",
    ),
    "7.1": Exercise(
        power_mean,
        [(1.0, 1.0, 1.0), (1.0, 0.5, 4.0), (2.0, 5.0, 0.5)],
        lambda: "above" if power_mean(1, 1, 4) > quadratic(1, 1) else "below",
        "raise |y| to the power p, average over the phase, and take the p-th root.",
    ),
    "7.2": Exercise(
        mixmax,
        [(1.0, 0.2), (1.0, 0.8), (2.0, 5.0)],
        lambda: describe_change(power_mean(1, 0.2, 0), power_mean(1, 0.8, 0)),
        "take the logarithm at each phase, then the mean, then the exponential.",
    ),
    "8.1": Exercise(
        _approximate_by_rayleigh,
        _GROUPS,
        lambda: (
            "equal"
            if _compute_rayleigh_error(1, 1, 1, 1) < _compute_rayleigh_error(1, 0.1, 0.1, 0.1)
            else "unequal"
        ),
        "the powers add, and the squared mean is π/4 of their sum.",
    ),
    "8.2": Exercise(
        lambda magnitudes: reduce(optimum, magnitudes),
        _GROUPS,
        lambda: "above" if optimum(optimum(1, 1), 1) > optimum_many([1, 1, 1]) else "below",
        "start from the first magnitude, and combine the result with each further one, in order.",
    ),
    "12.1": Exercise(
        lambda a, b, p: (a**p + b**p) ** (1 / p),
        [(1.0, 1.0, 2.0), (2.0, 5.0, 3.5)],
        lambda: math.log(2) / math.log(optimum(1, 1)),
        "do not forget the p-th root.",
    ),
    "12.2": Exercise(
        _compute_scaling_ratio,
        [(np.logaddexp, 1.0, 2.0, 10.0), (np.multiply, 1.0, 2.0, 3.0)],
        lambda: "yes" if math.isclose(_compute_scaling_ratio(np.logaddexp, 1, 1, 10), 1) else "no",
        "scale both inputs in the numerator, and the output in the denominator.",
    ),
}
