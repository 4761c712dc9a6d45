"""numba decorators, and the compiled scalar functions that several modules share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gaomix_core
from gaomix.arrays import Floats
from gaomix.digest import compute_digest

_PACKAGE = Path(__file__).parent
#: Of each file whose functions or constants are compiled into other files' loops.
_SHARED_DIGEST = compute_digest(
    [
        Path(gaomix_core.__file__),
        *sorted(_PACKAGE.glob("separators/*/*.py")),
        *sorted(_PACKAGE.glob("dsp/*.py")),
        Path(__file__),
    ]
)


def jit_cached(function: Callable[..., Any], **options: Any) -> Any:
    """Apply `gaomix_core.jit_cached`, with a cache that notices a change in any compiled file.

    numba checks only the function's own file, but it names its cache files after the function.
    """
    name = function.__qualname__
    function.__qualname__ = f"{name}_{_SHARED_DIGEST}"
    compiled = gaomix_core.jit_cached(function, **options)
    compiled.__qualname__ = function.__qualname__ = name
    return compiled


#: For finite inputs, where sums may be reordered.
jit_fastmath = partial(jit_cached, fastmath=True)
jit_inline = partial(jit_fastmath, forceinline=True)


@jit_inline
def compute_exp(x: Any) -> Any:
    """Return ``exp(x)`` for a float32 clamped to ±30, within 1e-5, in a form that vectorizes."""
    exponent = min(max(x, np.float32(-30)), np.float32(30)) * np.float32(1.442695041)
    integer = np.floor(exponent)
    fraction = exponent - integer
    # A minimax polynomial for 2**fraction on [0, 1).
    power = np.float32(0.013534167) * fraction + np.float32(0.052011464)
    power = power * fraction + np.float32(0.24144275)
    power = power * fraction + np.float32(0.69300383)
    power = power * fraction + np.float32(1.0000026)
    return power * np.int32((np.int32(integer) + np.int32(127)) << np.int32(23)).view(np.float32)


@jit_inline
def find_minimum(values: Floats) -> Any:
    """Return the minimum of non-negative float32 values. Comparing their bits vectorizes."""
    bits = values.view(np.int32)
    minimum = bits[0]
    for index in range(len(bits)):
        minimum = min(minimum, bits[index])
    return np.int32(minimum).view(np.float32)
