"""Find the channels that carry the same sound, and the sources that are another's crosstalk.

A call recorder puts each side on a channel of its own, and a downmix would only mix them again.
"""

import numpy as np
import scipy.fft
from scipy.sparse.csgraph import connected_components

from gaomix.arrays import Floats, Indices
from gaomix.dsp.channels import downmix_spectra
from gaomix.dsp.stft import Spectra, compute_power
from gaomix.separators.neural.activity_network import MEL_FILTERS

MAX_ECHO_FRAMES = 30
_MIN_CORRELATION = 0.6  # of two spectrograms that show the same sound
_NEGLIGIBLE_NOISE = 0.003  # a noise floor, against the channel's mean power


def group_spectra(spectra: Spectra, max_delay_frames: int = 0) -> list[Indices]:
    """Group ``(signal, frame, bin)`` spectra by the correlation of their mel magnitudes."""
    if len(spectra) < 2:
        return [np.arange(1)] * len(spectra)
    magnitudes = np.sqrt(compute_power(spectra) @ MEL_FILTERS)
    magnitudes -= magnitudes.mean(axis=1, keepdims=True)
    magnitudes /= np.linalg.norm(magnitudes, axis=(1, 2), keepdims=True) + 1e-20
    length = magnitudes.shape[1] + 2 * max_delay_frames
    transforms = scipy.fft.rfft(magnitudes, length, axis=1).swapaxes(0, 1)
    correlations = scipy.fft.irfft(transforms @ transforms.conj().mT, length, axis=0)
    is_related = correlations[: max_delay_frames + 1].max(axis=0) > _MIN_CORRELATION
    count, labels = connected_components(is_related, directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]


def downmix_group(spectra: Spectra) -> Spectra:
    """Add related ``(channel, frame, bin)`` spectra, the noisier channels with less weight."""
    if len(spectra) == 1:
        return spectra[0]
    power = compute_power(spectra)
    floors = np.percentile(power[:, ::4], 10, axis=1).sum(axis=1)
    noise = floors / power.sum(axis=2).mean(axis=1) + _NEGLIGIBLE_NOISE
    weights: Floats = np.minimum(1, 2 * noise.min() / noise).astype(np.float32)
    return downmix_spectra(weights[:, None, None] * spectra)
