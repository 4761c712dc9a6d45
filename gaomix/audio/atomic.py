"""Write files completely or not at all, and never over an input.

Files are written in a stage: a hidden directory inside their destination, which its process holds
a lock on. Renaming its ``pending`` subdirectory to ``committed`` is the commit point. A stage whose
process was killed is discarded if it had not reached that point, and is otherwise completed.
"""

import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

lazy from filelock import FileLock

from gaomix.errors import InputError

type PathLike = str | os.PathLike[str]

_STAGE_NAME = re.compile(r"\.gaomix-[0-9a-f]{32}\.part")
_LOCK_NAME = "lock"
_LOCK_TIMEOUT_SECONDS = 60  # within which a process locks the stage that it has created
_active_stages: set[Stage] = set()


class Stage:
    """Files that wait in ``directory`` to move into an output directory. See `stage_files`.

    ``scratch_directory`` is for temporary files, on the same file system.
    """

    def __init__(self, root: Path) -> None:
        self._root, self._output_directory = root, root.parent
        self.directory, self.scratch_directory = root / "pending", root / "scratch"
        self._committed_directory, self._surplus_directory = root / "committed", root / "surplus"
        self._lock = FileLock(root / _LOCK_NAME, thread_local=False)
        self._names: Sequence[str] = ()
        self._created_directories: list[Path] = []

    def open(self) -> None:
        """Create and lock the stage, and create the output directory if it is missing."""
        self._created_directories = [x for x in self._root.parents if not x.exists()]
        self._root.mkdir(parents=True)
        self._lock.acquire()
        for directory in (self.directory, self.scratch_directory, self._surplus_directory):
            directory.mkdir()

    def publish(self, names: Sequence[str], surplus_names: Sequence[str] = ()) -> None:
        """Delete ``surplus_names`` from the output directory, and move ``names`` in, in order."""
        for name in set(os.listdir(self.directory)) - set(names):
            (self.directory / name).unlink()
        for name in surplus_names:
            (self._surplus_directory / name).touch()
        self._names, self._created_directories = names, []
        self.directory.rename(self._committed_directory)
        self.close()

    def close(self) -> None:
        """Complete a `publish` that has begun, and delete the rest. It may interrupt itself."""
        try:
            if self._committed_directory.is_dir(follow_symlinks=False):
                self._apply_commit()
        finally:
            self._lock.release(force=True)
        shutil.rmtree(self._root, ignore_errors=True)
        for directory in self._created_directories:
            with suppress(OSError):  # not empty
                directory.rmdir()

    def recover(self) -> None:
        """Close the stage of another process, or raise TimeoutError if that process is alive."""
        is_new = time.time() - self._root.stat().st_mtime < _LOCK_TIMEOUT_SECONDS
        if not (is_new and set(os.listdir(self._root)) <= {_LOCK_NAME}):
            self._lock.acquire(timeout=0)
            self.close()

    def _apply_commit(self) -> None:
        has_surplus = self._surplus_directory.is_dir(follow_symlinks=False)
        for marker in self._surplus_directory.iterdir() if has_surplus else ():
            (self._output_directory / marker.name).unlink(missing_ok=True)
            marker.unlink()
        for name in self._names or os.listdir(self._committed_directory):
            if (self._committed_directory / name).exists():
                (self._committed_directory / name).replace(self._output_directory / name)


@contextmanager
def stage_files(output_directory: Path) -> Iterator[Stage]:
    """Yield a `Stage`, which publishes all of its files or none."""
    _recover_stages_once(output_directory.resolve())
    root = output_directory / f".gaomix-{uuid4().hex}.part"
    _active_stages.add(stage := Stage(root))
    try:
        stage.open()
        yield stage
    except OSError as error:
        if os.fspath(error.filename or root).startswith(str(root)):
            error.filename = str(output_directory)
        raise
    finally:
        stage.close()
        _active_stages.remove(stage)


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path; it becomes ``path`` only if the block succeeds."""
    path = Path(path)
    _validate_file_type(path)
    try:
        with stage_files(path.parent) as stage:
            yield stage.directory / path.name
            stage.publish([path.name])
    except OSError as error:
        if error.filename == str(path.parent):
            error.filename = str(path)
        raise


def recover_stages(directory: Path) -> None:
    """Complete or discard what killed processes have left in ``directory``."""
    for root in directory.glob(".gaomix-*.part"):
        if _STAGE_NAME.fullmatch(root.name) and not root.is_symlink():
            with suppress(OSError):  # it is in use, gone, or another user's
                Stage(root).recover()


_recover_stages_once = lru_cache(recover_stages)  # or writing n files would take n² steps


def close_active_stages() -> None:
    """Leave no partial file, in a process that is about to exit without unwinding its stack."""
    for stage in list(_active_stages):
        stage.close()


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
