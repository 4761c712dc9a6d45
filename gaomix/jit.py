"""numba decorators, and the compiled scalar functions that several modules share."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import gaomix_kernels
from gaomix.arrays import Floats
from gaomix.digest import compute_digest

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^ *(?:lazy )?(?:from|import) (gaomix[\w.]*)", re.MULTILINE)


def find_dependencies(path: Path) -> set[Path]:
    """Return a source file and the project's files that it imports, directly or indirectly."""
    found, pending = set(), [path]
    while pending:
        if (current := pending.pop()) not in found:
            found.add(current)
            for name in _IMPORT.findall(current.read_text("utf-8")):
                stem = name.replace(".", "/")
                pending += [*_ROOT.glob(f"{stem}.py"), *_ROOT.glob(f"{stem}/*.py")]
    return found


@cache
def _compute_source_digest(filename: str) -> str:
    return compute_digest(sorted(find_dependencies(Path(filename))))


def jit_cached(function: Callable[..., Any], **options: Any) -> Any:
    """Compile with numba, with a cache that an edit of any imported project file invalidates.

    numba checks only the function's own file, although it compiles in other files' code.
    """
    digest = _compute_source_digest(function.__code__.co_filename)
    return gaomix_kernels.jit_cached(function, digest, **options)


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
