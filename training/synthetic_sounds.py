"""Tones, hum, clicks and breath-like bursts, which the speech detector learns to reject."""

import numpy as np
from scipy.signal import fftconvolve

from gaomix.arrays import Floats
from training.data import SAMPLE_RATE


def synthesize_sound(rng: np.random.Generator, length: int) -> Floats:
    """Return `length` samples of a sound of a random kind, at an arbitrary level."""
    times, kind = np.arange(length) / SAMPLE_RATE, rng.integers(5)
    if kind == 0:
        sound = _synthesize_tones(rng, times)
    elif kind == 1:
        sound = _synthesize_hum(rng, times)
    elif kind == 2:
        click = np.exp(-np.arange(4000) / rng.uniform(20, 800))
        sound = _synthesize_bursts(rng, length, click, rate_hz=rng.uniform(1, 12))
    else:
        breath = np.hanning(rng.integers(2500, 20000)) ** rng.uniform(0.5, 2)
        sound = _synthesize_bursts(rng, length, breath, rate_hz=rng.uniform(0.3, 1.5))
    return sound.astype(np.float32)


def _synthesize_tones(rng: np.random.Generator, times: Floats) -> Floats:
    """Return one or two pulsed sines: a new pitch for each pulse, or a ring tone's steady one."""
    pulses = times / np.exp(rng.uniform(np.log(0.15), np.log(6)))
    shape = (rng.integers(1, 3), int(pulses[-1]) + 1)
    if rng.random() < 0.5:
        frequencies = np.exp(rng.uniform(np.log(200), np.log(2000), shape))
    else:
        frequencies = rng.uniform(300, 700) + rng.uniform(0, 90, (shape[0], 1)) * np.ones(shape)
    sines = np.sin(2 * np.pi * frequencies[:, pulses.astype(int)] * times)
    return sines.sum(axis=0) * (pulses % 1 < rng.uniform(0.2, 1.1))


def _synthesize_hum(rng: np.random.Generator, times: Floats) -> Floats:
    """Return 18 harmonics of a mains frequency, or of any other."""
    fundamental, harmonics = rng.choice([50, 60, 100, 120, rng.uniform(80, 400)]), np.arange(1, 19)
    amplitudes = rng.random(len(harmonics)) / harmonics ** rng.uniform(0, 1.5)
    phases = 2 * np.pi * (fundamental * np.outer(times, harmonics) + rng.random(len(harmonics)))
    return np.sin(phases) @ amplitudes


def _synthesize_bursts(
    rng: np.random.Generator, length: int, envelope: Floats, rate_hz: float
) -> Floats:
    """Return noise of a random spectrum, with `envelope` at the times of a Poisson process."""
    onsets = (rng.random(length) < rate_hz / SAMPLE_RATE) * rng.uniform(0.3, 1, length)
    knots_db = rng.normal(0, 5, 14) - np.linspace(0, rng.uniform(-5, 55), 14)
    positions = np.linspace(0, 1, length // 2 + 1) ** 0.5
    gains_db = np.interp(positions, np.linspace(0, 1, len(knots_db)), knots_db)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * 10 ** (gains_db / 20))
    return noise * (fftconvolve(onsets, envelope, "same") + 1e-3)
