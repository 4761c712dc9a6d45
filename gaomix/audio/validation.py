"""The limits on signals and sample rates, for arrays and files alike."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaomix.arrays import Floats
from gaomix.errors import InputError

MAX_CHANNELS = 32
MAX_HOURS = 24
MIN_RATE, MAX_RATE = 1_000, 768_000


def validate_rate(sr: Any, name: str = "sr") -> int:
    """Return a sample rate as an int, or refuse it."""
    if not (isinstance(sr, numbers.Real) and MIN_RATE <= float(sr) <= MAX_RATE and sr % 1 == 0):
        raise InputError(
            f"{name} must be a whole number of Hz from {MIN_RATE:,} to {MAX_RATE:,}; got {sr!r:.40}"
        )
    return int(float(sr))


def validate_signal(signal: ArrayLike, sr: int, name: str) -> Floats:
    """Return an array as ``(channels, samples)`` in its own type, or refuse it."""
    array = np.asarray(signal)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold real samples; got dtype {array.dtype}")
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(
            f"{name} must be (samples,) or (channels, samples) and not empty; "
            f"got shape {array.shape}"
        )
    array = np.atleast_2d(array)
    if array.shape[0] > array.shape[1]:
        raise InputError(
            f"{name} has shape {array.shape}, which looks transposed: "
            "channels come first, so pass its .T"
        )
    validate_size(len(array), array.shape[1] / sr, name)
    validate_finite(array, name)
    return array


def validate_size(channels: int, seconds: float, name: str) -> None:
    """Refuse more than `MAX_CHANNELS` channels or `MAX_HOURS` hours."""
    if channels > MAX_CHANNELS:
        raise InputError(f"{name} has {channels} channels; the limit is {MAX_CHANNELS}")
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"{name} lasts {seconds / 3600:.1f} hours; the limit is {MAX_HOURS}")


def validate_finite(samples: Floats, name: str) -> None:
    """Refuse NaN and infinite samples."""
    if not (np.isfinite(samples.min()) and np.isfinite(samples.max())):
        raise InputError(f"{name} holds NaN or infinite samples")
