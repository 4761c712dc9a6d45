"""Reduce several channels to one, without cancellation."""

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.stft import Spectra, compute_power

_ROTATIONS = np.array([1, -1, 1j, -1j], np.complex64)
_PREFERENCES = np.array([1, 1, 0.95, 0.95])  # spaced microphones do better with a plain sum


def extract_principal_component(signal: Floats) -> Floats:
    """Return the strongest combination of zero-mean ``(channels, samples)``: one speaker's best."""
    return np.linalg.eigh(signal @ signal.T)[1][:, -1] @ signal


def downmix_spectra(spectra: Spectra) -> Spectra:
    """Add ``(channels, frames, bins)`` spectra so that no speaker cancels, whatever the panning.

    Each channel is rotated by the quarter turn that gives the largest sum of compressed magnitudes,
    which a cancelled speaker lowers more than a reinforced one raises.
    """
    total = spectra[0]
    for channel in spectra[1:]:
        candidates = total + _ROTATIONS[:, None, None] * channel
        total = candidates[
            np.argmax(_PREFERENCES * (compute_power(candidates) ** 0.15).sum((1, 2)))
        ]
    return total
