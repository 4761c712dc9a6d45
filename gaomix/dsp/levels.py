"""Measure and normalize levels."""

import numpy as np
from scipy.ndimage import find_objects, grey_closing, label, maximum_filter1d

from gaomix.arrays import Floats
from gaomix.dsp.segmentation import decode_segments_viterbi

_BLOCK_SECONDS = 0.05
_LEVEL_QUANTILE = 0.9  # of a segment's block powers: pauses and short transients do not move it
_CHANGE_PENALTY = 60.0  # in dB, summed over blocks
_MIN_SPEECH_RANGE_DB = 5  # between the 20th and 80th percentile of a segment's block powers
_PAUSE_DB, _PAUSE_MARGIN = -40, 5  # below the segment's level; blocks kept at each end of a pause
_MAX_POWER = 6  # of a block, relative to its segment's level

_ENVELOPE_SECONDS, _CLOSING_SECONDS = 0.002, 1.0
# Relative to the peak: where a drop begins, where it is a pause instead, and where it is lifted to.
_DROP_DB, _MIN_MEDIAN_DB, _LIFTED_PEAK_DB = -20, -48, -3


def normalize_power(signal: Floats) -> Floats:
    """Remove the mean and scale to a mean square of 1 (Eq. 5.2). Silence stays silence."""
    offset = signal.mean(axis=-1, keepdims=True, dtype=np.float64)
    centered = signal - (offset.astype(np.float32) if signal.dtype == np.float32 else offset)
    centered /= max(centered.max(), -centered.min()) or 1  # so that squares cannot underflow
    centered /= np.sqrt(np.mean(centered**2, dtype=np.float64)) or 1
    return centered.astype(np.float32, copy=False)


def extract_speech(signal: Floats, sr: int) -> Floats:
    """Return a mono recording at unit power throughout, with long pauses cut to half a second.

    Each segment of steady level is scaled on its own, and transients are limited. Stationary
    segments (a beep, hum or the noise floor) are dropped, unless there are no others.
    """
    length = round(_BLOCK_SECONDS * sr)
    blocks = signal[: len(signal) // length * length].reshape(-1, length)
    power = blocks.var(axis=1) + 1e-12
    power_db = 10 * np.log10(power)
    excess_db = power_db[:, None] - np.arange(-120, 60, 3, dtype=np.float32)
    quantile_losses = np.maximum(_LEVEL_QUANTILE * excess_db, (_LEVEL_QUANTILE - 1) * excess_db)
    segments = decode_segments_viterbi(quantile_losses, _CHANGE_PENALTY)
    speech_segments = [
        segment
        for segment in segments
        if np.ptp(np.percentile(power_db[segment], [20, 80])) > _MIN_SPEECH_RANGE_DB
    ]
    parts = [signal[:0]]
    for segment in speech_segments or segments:
        relative_power = power[segment] / np.quantile(power[segment], _LEVEL_QUANTILE)
        is_active = (relative_power > 10 ** (_PAUSE_DB / 10)) & (power[segment] > 1e-11)
        if (is_kept := maximum_filter1d(is_active, 2 * _PAUSE_MARGIN + 1)).any():
            limited = blocks[segment] * np.sqrt(np.minimum(1, _MAX_POWER / relative_power))[:, None]
            parts.append(normalize_power(limited[is_kept].ravel()))
    return np.concatenate(parts)


def compute_equalizing_gains(signal: Floats, sr: int) -> Floats:
    """Return per-sample gains that lift speech after a large drop in ``(channels, samples)``.

    The level is a morphological closing of the envelope, which bridges short pauses but keeps the
    exact position of a step. Smaller differences stay, as they help to tell speakers apart.
    """
    step = round(_ENVELOPE_SECONDS * sr)
    envelope = np.maximum.reduceat(abs(signal).max(axis=0), np.arange(0, signal.shape[1], step))
    envelope_db = 20 * np.log10(envelope / (envelope.max() or 1) + 1e-10)
    level_db = grey_closing(envelope_db, round(_CLOSING_SECONDS / _ENVELOPE_SECONDS))
    smoothed_db = maximum_filter1d(envelope_db, round(0.02 / _ENVELOPE_SECONDS))
    gains_db = np.zeros_like(level_db)
    for (span,) in find_objects(label(level_db < _DROP_DB)[0]):
        low_db, median_db, high_db = np.percentile(smoothed_db[span], [20, 50, 80])
        if high_db - low_db > _MIN_SPEECH_RANGE_DB and median_db > _MIN_MEDIAN_DB:
            gains_db[span] = _LIFTED_PEAK_DB - level_db[span].max()
    return (10 ** (gains_db / 20)).repeat(step)[: signal.shape[1]]
