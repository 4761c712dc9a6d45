"""Show a running clock under any cell that takes long in JupyterLab."""

import threading
import time
from functools import cache
from typing import Any

from IPython import get_ipython
from IPython.display import display

_DELAY_SECONDS = 3


@cache
def enable_cell_timer() -> None:
    """Hook into the kernel, once. This covers work that has no bar, such as compiling."""
    if (shell := get_ipython()) is None:
        return
    clocks: list[tuple[threading.Thread, threading.Event]] = []

    def start_clock(_: Any) -> None:
        finished = threading.Event()
        clocks.append((threading.Thread(target=_run_clock, args=[finished], daemon=True), finished))
        clocks[-1][0].start()

    def stop_clock(_: Any) -> None:
        while clocks:
            thread, finished = clocks.pop()
            finished.set()
            thread.join()

    shell.events.register("pre_run_cell", start_clock)
    shell.events.register("post_run_cell", stop_clock)


def _run_clock(finished: threading.Event) -> None:
    started = time.monotonic()
    if finished.wait(_DELAY_SECONDS):
        return
    handle = display({"text/plain": "Running…"}, raw=True, display_id=True)
    while not finished.wait(1):
        handle.update({"text/plain": f"Running… {time.monotonic() - started:.0f} s"}, raw=True)
    handle.update({"text/plain": f"Took {time.monotonic() - started:.0f} s"}, raw=True)
