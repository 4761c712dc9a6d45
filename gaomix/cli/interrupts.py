"""End the process at once on Ctrl-C or a termination signal, and leave no partial file.

A KeyboardInterrupt would wait for the worker threads, which numba may keep compiling for many
seconds, and callbacks and finalizers can swallow it. So the handler cleans up and exits by itself.
It runs on the main thread, which is also the only one that creates files.
"""

import os
import signal
import sys
from typing import NoReturn

_EXIT_STATUS = 130


def install_interrupt_handler() -> None:
    """Handle SIGINT, SIGTERM and SIGHUP, except those that the parent process has ignored."""
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _exit_process)


def _exit_process(*_: object) -> NoReturn:
    try:
        # No stage exists before that module is fully imported, and importing it here is slow.
        atomic = sys.modules.get("gaomix.audio.atomic")
        if close_active_stages := getattr(atomic, "close_active_stages", None):
            close_active_stages()
        erase_progress_bar = b"\r\x1b[K" if os.isatty(2) else b""
        os.write(2, erase_progress_bar + b"gaomix: error: interrupted\n")
    finally:
        os._exit(_EXIT_STATUS)
