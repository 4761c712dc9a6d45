"""The HMM's features: square roots of STFT magnitudes at 8 kHz, as ``(frames, bins)``."""

from functools import cache

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.dsp.stft import Spectra, StftConfig, compute_power

FIRST_BIN = 2  # a DC offset falls into the bins below
_MAX_FREQUENCY = 3650  # Hz; resamplers roll off above it
_FEATURE_COUNT = 160


def get_bin_index(stft: StftConfig, frequency: int) -> int:
    """Return the bin at or just below a frequency in Hz."""
    return stft.window_length * frequency // NARROWBAND_RATE


def get_stop_bin(stft: StftConfig) -> int:
    """Return the first bin that the features do not cover."""
    return get_bin_index(stft, _MAX_FREQUENCY)


@cache
def get_pooling_matrix(stft: StftConfig) -> Floats:
    """Return the ``(bins, features)`` matrix that makes the features by which frames are compared.

    Low bins stay apart, to resolve harmonics. High bins are averaged in small groups and weigh
    less. The estimators scale with their inputs, so the weights can be part of the matrix.
    """
    stop_bin = get_stop_bin(stft)
    feature_count = min(_FEATURE_COUNT, stop_bin - FIRST_BIN)
    single_count = feature_count * 3 // 4
    pooled = np.linspace(FIRST_BIN + single_count, stop_bin, feature_count - single_count + 1)
    edges = np.concatenate([FIRST_BIN + np.arange(single_count), pooled.round()])
    bins = np.arange(stft.bin_count)[:, None]
    is_member = (edges[:-1] <= bins) & (bins < edges[1:])
    weights = (1 + bins * NARROWBAND_RATE / stft.window_length / 500) ** -0.5
    return (is_member * weights / np.sqrt(is_member.sum(axis=0))).astype(np.float32)


def compress_magnitudes(spectra: Spectra) -> Floats:
    """Reduce ``(channels, frames, bins)`` spectra by their mean power, which cannot cancel."""
    return np.sqrt(np.sqrt(compute_power(spectra).mean(axis=0)))
