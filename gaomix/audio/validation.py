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
    """Return an array as ``(channels, samples)`` floats with full scale at 1, or refuse it.

    Integers are PCM: int16 is divided by 32,768, and unsigned types are centred first.
    """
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
    if array.dtype.kind != "f":
        return _convert_pcm(array, name)
    validate_finite(array, name)
    return array


def _convert_pcm(samples: np.ndarray, name: str) -> Floats:
    """Return integer samples in the smallest floating-point type that holds them exactly."""
    if (bit_count := 8 * samples.itemsize) > 32:
        raise InputError(
            f"{name} has dtype {samples.dtype}, which has no PCM full scale: "
            "pass floats, or integers of 8, 16 or 32 bits"
        )
    converted = samples.astype(np.result_type(samples, np.float32))
    converted /= 2 ** (bit_count - 1)
    converted -= samples.dtype.kind == "u"
    return converted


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
