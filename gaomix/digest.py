"""Checksums of files."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 digest of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_digest(paths: Iterable[Path]) -> str:
    """Return one short digest of several files, such as a cache's source code."""
    return hashlib.sha256("".join(map(compute_file_digest, paths)).encode()).hexdigest()[:16]
