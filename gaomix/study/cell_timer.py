"""Show a running clock, and the progress of a sweep, under a slow cell in JupyterLab."""

import threading
import time
from collections.abc import Iterable
from functools import cache
from typing import Any

lazy from IPython import get_ipython
lazy from IPython.display import display

_DELAY_SECONDS = 2
_statuses: list[str] = []  # of the loops in progress, the innermost last


def collect_with_status[Item](items: Iterable[Item], title: str, total: int) -> list[Item]:
    """Return the items as a list, while the cell's clock counts them."""
    collected: list[Item] = []
    _statuses.append(title)
    try:
        for item in items:
            collected.append(item)
            _statuses[-1] = f"{title}: {len(collected)} of {total}"
    finally:
        _statuses.pop()
    return collected


@cache
def enable_cell_timer() -> None:
    """Hook into the kernel, once."""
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
        status = "".join(_statuses[-1:]) or "Running"
        handle.update({"text/plain": f"{status}… {time.monotonic() - started:.0f} s"}, raw=True)
    handle.update({"text/plain": f"Took {time.monotonic() - started:.0f} s"}, raw=True)
