"""Word an error or a warning as one line."""

import sys
from pathlib import Path

from gaomix.errors import InputError

EXPECTED_ERRORS = (InputError, OSError, MemoryError)


def escape_text(text: str) -> str:
    """Escape control characters, so that a file name cannot break a line or drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def report_error(error: Exception, path: Path | None = None) -> None:
    """Print one of `EXPECTED_ERRORS`. The line names ``path``, if that is given."""
    message = "out of memory" if isinstance(error, MemoryError) else str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    if path and not message.startswith(str(path)):
        message = f"{path}: {message}"
    print(f"gaomix: error: {escape_text(message)}", file=sys.stderr)


def report_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Replace `warnings.showwarning`, whose source location means nothing to the command's user."""
    print(f"gaomix: warning: {escape_text(str(message))}", file=sys.stderr)
