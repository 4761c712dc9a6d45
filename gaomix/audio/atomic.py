"""Write files completely or not at all, and never over an input."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from gaomix.errors import InputError

type PathLike = str | os.PathLike[str]


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside ``path``; it becomes ``path`` only if the block succeeds."""
    path = Path(path)
    _validate_file_type(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".gaomix-{uuid4().hex}.part")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary_path)):
            error.filename = str(path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def find_existing_parent(path: Path) -> Path:
    """Return the nearest ancestor of ``path`` that exists."""
    return next(parent for parent in path.parents or [path] if parent.exists())


def validate_outputs(outputs: Sequence[Path], inputs: Sequence[Path], *, force: bool) -> None:
    """Refuse, before any work, an output that would destroy something or cannot be created."""
    input_ids = {_get_file_id(path) for path in inputs}
    for output in outputs:
        target = _resolve_parent(output)
        for parent in map(find_existing_parent, (output, target)):
            if not parent.is_dir():
                raise InputError(f"{parent} is a file, so {output} cannot be made inside it")
        file_id = _get_file_id(target)
        if file_id and file_id in input_ids:
            raise InputError(f"{output} is an input, and is never replaced; choose another -o")
        _validate_file_type(output)
        if file_id and not force:
            raise InputError(f"{output} already exists; add --force to replace it")


def _validate_file_type(path: Path) -> None:
    """Refuse a ``path`` that exists and is not a regular file: a rename would destroy it."""
    target = _resolve_parent(path)
    if target.is_symlink():
        raise InputError(f"{path} is a symbolic link, and is never replaced")
    if target.is_dir():
        raise InputError(f"{path} is a directory; the output needs a file's name")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a FIFO, a device or a socket, and is never replaced")


def _resolve_parent(path: Path) -> Path:
    """Resolve all but the last component: "new/../a.wav" is "a.wav" once "new" is created."""
    return path.parent.resolve() / path.name


def _get_file_id(path: Path) -> tuple[int, int] | None:
    """Return the device and inode numbers of ``path``, or None if it cannot be found."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
