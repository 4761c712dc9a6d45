"""Simulate the conditions of real recordings on a trial's clean clips."""

from typing import NamedTuple

import numpy as np
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

from gaomix.arrays import Floats
from gaomix.dsp.levels import normalize_power
from gaomix.errors import InputError
from gaomix.study.datasets.trials import Trial

CONDITIONS = ("clean", "12 dB apart", "room", "room and noise", "telephone")
_RT60_SECONDS, _DIRECT_TO_REVERBERANT_DB, _SNR_DB = 0.4, 0, 10
_NOISE_CORNER_HZ = 135  # above it, the noise falls by 6 dB an octave


class SimulatedMixture(NamedTuple):
    """A mixture, and each speaker as the microphone receives them, without noise."""

    mixture: Floats
    references: Floats


def simulate_condition(trial: Trial, condition: str, sr: int, seed: int) -> SimulatedMixture:
    """Mix the clips of ``trial`` under one of `CONDITIONS`."""
    if condition not in CONDITIONS:
        raise InputError(f"a condition must be one of {', '.join(CONDITIONS)}; got {condition!r}")
    rng = np.random.default_rng(seed)
    references = trial.apply_gains(12 if condition == "12 dB apart" else 0)
    length = references.shape[1]
    if condition.startswith("room"):
        references = fftconvolve(references, _draw_room_responses(rng, sr), axes=1)[:, :length]
    if condition == "telephone":
        references = sosfilt(butter(4, [300, 3400], "bandpass", fs=sr, output="sos"), references)
    references = references.astype(np.float32)
    mixture = references.sum(axis=0)
    if condition == "room and noise":
        noise = normalize_power(
            lfilter(
                [1], [1, -np.exp(-2 * np.pi * _NOISE_CORNER_HZ / sr)], rng.standard_normal(length)
            )
        )
        mixture += noise * mixture.std() * 10 ** (-_SNR_DB / 20)
    return SimulatedMixture(mixture, references)


def _draw_room_responses(rng: np.random.Generator, sr: int) -> Floats:
    """Return two impulse responses: a direct path, then exponentially decaying noise."""
    times = np.arange(round(_RT60_SECONDS * sr)) / sr
    tails = (
        rng.standard_normal((2, len(times))) * 10 ** (-3 * times / _RT60_SECONDS) * (times > 0.003)
    )
    tails *= 10 ** (-_DIRECT_TO_REVERBERANT_DB / 20) / np.linalg.norm(tails, axis=1, keepdims=True)
    return tails + (times == 0)
