"""Exercises on computational auditory scene analysis."""

import numpy as np

from gaomix.arrays import Floats, Mask
from gaomix.study.exercises.grading import Exercise

_SR = 8000


def estimate_pitch(signal: Floats, sr: int) -> float:
    """Return the pitch from 65 to 400 Hz whose period maximizes the autocorrelation."""
    lags = np.arange(sr // 400, sr // 65 + 1)
    return sr / lags[np.argmax([signal[lag:] @ signal[:-lag] for lag in lags])]


def compute_binary_mask(first: Floats, second: Floats) -> Mask:
    """Return where the first of two complex spectra has the larger magnitude."""
    return abs(first) > abs(second)


def _sum_harmonics(pitch: float, harmonics: range) -> Floats:
    return np.cos(2 * np.pi * pitch * np.outer(np.arange(800), harmonics) / _SR).sum(axis=1)


def _draw_spectra(size: int) -> Floats:
    return np.random.default_rng(0).normal(size=(2, size, 2)) @ [1, 1j]


def _measure_retained_percentage() -> float:
    first, second = _draw_spectra(100_000)
    return 100 * np.average(compute_binary_mask(first, second), weights=abs(first) ** 2)


EXERCISES = {
    "15.1": Exercise(
        estimate_pitch,
        [(_sum_harmonics(pitch, range(2, 6)), _SR) for pitch in (80, 125, 250)],
        lambda: estimate_pitch(_sum_harmonics(100, range(3, 6)), _SR),
        "the autocorrelation at a lag is `signal[lag:] @ signal[:-lag]`, and the pitch `sr / lag`.",
    ),
    "15.2": Exercise(
        compute_binary_mask,
        [tuple(_draw_spectra(50))],
        _measure_retained_percentage,
        "the spectra are complex, so compare their magnitudes.",
    ),
}
