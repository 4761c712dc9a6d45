"""The auditory front end of CASA at 8 kHz: a gammatone filterbank, cochleagram and correlogram.

The filters are applied to each frame's spectrum. A channel's autocorrelation is then the cosine
transform of its power spectrum, and all channels and lags take one matrix product.
"""

from functools import cache

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.dsp.stft import StftConfig

STFT = StftConfig(416, 128, window_exponent=2)  # 52 ms, every 16 ms
FRAME_SECONDS = STFT.hop_length / NARROWBAND_RATE
#: The candidate pitches in Hz, 36 to the octave. The correlogram's lags are their periods.
PITCHES = 65 * 2 ** (np.arange(94) / 36)
_ERB_CORNER = 228.8  # Hz; an equivalent rectangular bandwidth (ERB) is 24.7 Hz · (1 + f / this)
#: The channels' center frequencies in Hz, evenly spaced on the ERB-rate scale.
CENTER_FREQUENCIES = np.geomspace(60 + _ERB_CORNER, 3600 + _ERB_CORNER, 64) - _ERB_CORNER
_BANDWIDTH_ERBS = 0.6  # narrower than the ear's, to resolve more harmonics
_BIN_FREQUENCIES = np.fft.rfftfreq(STFT.window_length, 1 / NARROWBAND_RATE)


def compute_gammatone_responses(frequencies: Floats) -> Floats:
    """Return the power responses of the fourth-order filters, ``(channels, frequencies)``."""
    centers = CENTER_FREQUENCIES[:, None]
    bandwidths = 1.019 * _BANDWIDTH_ERBS * 24.7 * (1 + centers / _ERB_CORNER)
    return (1 + ((frequencies - centers) / bandwidths) ** 2) ** -4.0


_RESPONSES = compute_gammatone_responses(_BIN_FREQUENCIES).astype(np.float32)


def compute_cochleagram(power: Floats) -> Floats:
    """Return the ``(frames, channels)`` energies of ``(frames, bins)`` power spectra."""
    return power @ _RESPONSES.T


def compute_correlogram(power: Floats) -> Floats:
    """Return each cell's normalized autocorrelation, ``(frames, pitches, channels)``."""
    products = (power @ _get_lag_matrix().T).reshape(len(power), len(PITCHES), -1)
    return products / (compute_cochleagram(power)[:, None] + 1e-12)


@cache
def _get_lag_matrix() -> Floats:
    """Return the map from a power spectrum to the autocorrelations of all lags and channels.

    The window attenuates long lags. The square root undoes half of that: the other half makes a
    period score above its multiples.
    """
    lags = NARROWBAND_RATE / PITCHES
    taper = np.correlate(STFT.window, STFT.window, "full")[STFT.window_length - 1 :]
    cosines = np.cos(2 * np.pi * _BIN_FREQUENCIES / PITCHES[:, None])
    cosines /= np.sqrt(np.interp(lags, np.arange(len(taper)), taper))[:, None]
    responses = np.where(_RESPONSES > 1e-9, _RESPONSES, 0)  # subnormal products are slow
    return (cosines[:, None] * responses).reshape(-1, STFT.bin_count).astype(np.float32)


def expand_mask(mask: Floats) -> Floats:
    """Return the ``(..., frames, bins)`` gains of the filterbank with its channels so weighted.

    A mask of ones gives gains of one.
    """
    return mask.astype(np.float32) @ (_RESPONSES / _RESPONSES.sum(axis=0))
