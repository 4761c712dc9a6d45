"""Keep a command working when its standard streams are closed, broken or full."""

import io
import os
import sys
from collections.abc import Buffer


class _GuardedFile(io.FileIO):
    """Discards what cannot be written. ``errors`` leaves out a reader that has merely gone."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.errors: list[OSError] = []

    def write(self, data: Buffer, /) -> int:
        try:
            return super().write(data) or memoryview(data).nbytes  # None: it would block
        except OSError as error:
            if not (self.errors or isinstance(error, BrokenPipeError)):
                self.errors.append(OSError(error.errno, error.strerror, "standard output"))
            return memoryview(data).nbytes


def guard_standard_streams() -> list[OSError]:
    """Replace ``sys.stdout`` and ``sys.stderr``. The list gets the first error of the former."""
    # A file that is opened later must not get the descriptor of a closed stream.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    files = {"stdout": _GuardedFile(1), "stderr": _GuardedFile(2)}
    for name, file in files.items():
        stream = getattr(sys, name)
        if stream and stream.isatty() and os.name == "nt":  # a console takes no bytes
            continue
        encoding = stream.encoding if stream else "utf-8"
        buffer = io.BufferedWriter(file)
        setattr(
            sys, name, io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True)
        )
    return files["stdout"].errors
