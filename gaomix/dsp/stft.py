"""The short-time Fourier transform of the separators.

Spectra are ``(..., frames, bins)``. White noise of unit power has unit power in each bin.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gaomix.arrays import Floats

type Spectra = NDArray[np.complex64]


@dataclass(frozen=True)
class StftConfig:
    """A window length and a hop in samples. The window is a sine to the power ``window_exponent``.

    An exponent of 2 gives the Hann window.
    """

    window_length: int
    hop_length: int
    window_exponent: float = 1.5

    @classmethod
    def from_seconds(cls, window_seconds: float, sr: int) -> Self:
        """Return an STFT with a window of about ``window_seconds`` and a hop of a quarter of it."""
        hop_length = round(window_seconds * sr / 4)
        return cls(4 * hop_length, hop_length)

    @property
    def bin_count(self) -> int:
        """The number of frequency bins."""
        return self.window_length // 2 + 1

    @cached_property
    def window(self) -> Floats:
        """The window, of unit energy."""
        phase = np.pi * np.arange(self.window_length) / self.window_length
        shape = np.sin(phase) ** self.window_exponent
        return (shape / np.linalg.norm(shape)).astype(np.float32)

    def transform(self, signal: Floats) -> Spectra:
        """Transform along the last axis. Frame n is centered on sample ``n * hop_length``."""
        margin = self.window_length // 2
        padding = [(0, 0)] * (signal.ndim - 1) + [(margin, margin + self.hop_length)]
        frames = sliding_window_view(np.pad(signal, padding), self.window_length, axis=-1)
        return scipy.fft.rfft(frames[..., :: self.hop_length, :] * self.window)

    def invert(self, spectra: Spectra, sample_count: int) -> Floats:
        """Invert `transform` in the least-squares sense. Missing top bins count as zero."""
        frames = scipy.fft.irfft(spectra, self.window_length) * self.window
        window_sum = self._overlap_add(np.broadcast_to(self.window**2, frames.shape[-2:]))
        span = slice(self.window_length // 2, self.window_length // 2 + sample_count)
        return self._overlap_add(frames)[..., span] / window_sum[span]

    def _overlap_add(self, frames: Floats) -> Floats:
        *batch_shape, frame_count, _ = frames.shape
        offsets = range(0, self.window_length, self.hop_length)
        hops = np.zeros((*batch_shape, frame_count + len(offsets), self.hop_length), np.float32)
        for index, offset in enumerate(offsets):
            part = frames[..., offset : offset + self.hop_length]
            hops[..., index : index + frame_count, : part.shape[-1]] += part
        return hops.reshape(*batch_shape, -1)


def compute_power(spectra: Spectra | Floats) -> Floats:
    """Return the squared magnitudes."""
    return spectra.real**2 + spectra.imag**2
