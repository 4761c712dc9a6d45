"""What makes `gaomix_core` fast: compiled loops, fits, threads and containers."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

# Compilation

_OPTIONS: Any = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


class _ChecksumCache(caching.FunctionCache):
    """A cache of one file per signature. A stale, damaged or unwritable file is a cache miss.

    numba's own cache raises on a truncated file or a full disk, and executes corrupted code.
    """

    def __init__(self, function: Callable[..., Any], source_digest: str) -> None:
        super().__init__(function)
        self._prefix = f"{function.__module__}.{function.__name__}"
        self._stamp = repr((self._impl.locator.get_source_stamp(), source_digest)).encode()

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        key = repr((self._index_key(signature, codegen), numba.__version__, sys.version))
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._prefix}-{digest}.nbc")

    def _add_checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._stamp + payload).digest() + payload

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(OSError):
            content = self._get_path(sig, target_context.codegen()).read_bytes()
            if content == self._add_checksum(payload := content[32:]):
                return self._impl.rebuild(target_context, pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            content = self._add_checksum(serialize.dumps(self._impl.reduce(data)))
            with suppress(OSError):
                self._get_path(sig, data.codegen).write_bytes(content)


def jit_cached(function: Callable[..., Any], source_digest: str = "", **options: Any) -> Any:
    """Compile with numba. A change of the function's file or ``source_digest`` recompiles."""
    compiled = numba.njit(**_OPTIONS | options)(function)
    with suppress(RuntimeError):  # neither the install nor the home directory is writable
        compiled._cache = _ChecksumCache(function, source_digest)
    return compiled
