"""The thesis' framing and error measure (section 5.3.2).

Spectra are one-sided, ``(..., bins, segments)``, from an unnormalised DFT as long as the window.
Segments are neither centred nor padded.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.errors import InputError

WINDOWS: dict[str, Callable[[int], Floats]] = {
    "Hamming": np.hamming,
    "Hann": np.hanning,
    "Bartlett": np.bartlett,
    "Blackman": np.blackman,
} | {f"Kaiser {beta}": partial(np.kaiser, beta=beta) for beta in (4.54, 6.76, 8.96)}


def get_window_shape(window: str, length: int) -> Floats:
    """Return one of the thesis' seven windows, symmetric."""
    if window not in WINDOWS:
        raise InputError(f"window must be one of {', '.join(WINDOWS)}; got {window!r}")
    return WINDOWS[window](length)


def get_window_length(sr: int, milliseconds: float = 64) -> int:
    """Return the even number of samples nearest to a duration; the thesis' 512 at 8 kHz."""
    return 2 * round(sr * milliseconds / 2000)


def compute_spectrum(
    signal: Floats, sr: int, *, window: str = "Hamming", length_ms: float = 64, hop_ms: float = 10
) -> NDArray[np.complex128]:
    """Return the DFT of each segment.

    >>> compute_spectrum(np.zeros(3 * 8000), 8000).shape
    (257, 294)
    """
    length, hop = get_window_length(sr, length_ms), round(sr * hop_ms / 1000)
    if not 2 <= length <= signal.shape[-1] or hop < 1:
        raise InputError(
            f"need a window length of at most the signal's {signal.shape[-1]} samples, "
            f"and a positive hop; got length {length} and hop {hop}"
        )
    segments = sliding_window_view(signal, length, axis=-1)[..., ::hop, :]
    return scipy.fft.rfft(segments * get_window_shape(window, length)).swapaxes(-1, -2)


def average_dft(values: Floats) -> float:
    """Average ``(bins, segments)`` over the full DFT, in which each inner bin occurs twice."""
    total = 2 * values.sum() - values[0].sum() - values[-1].sum()
    return float(total / (2 * (len(values) - 1) * values.shape[1]))
