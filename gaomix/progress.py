"""Progress bars that appear only for long work."""

import io
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

from gaomix.arrays import Floats

type ProgressListener = Callable[[str, float], object]

_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


class _Bar(tqdm):
    """tqdm's own lock starts a tracker process, which warns after an exit by Ctrl-C."""

    _lock = threading.RLock()


class _RedirectedBar(_Bar):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None and (listener := _listener.get()):
            listener(self.desc, self.n / self.total if self.total else 0)


@contextmanager
def redirect_progress(listener: ProgressListener) -> Iterator[None]:
    """Call ``listener(title, completed_fraction)`` in place of drawing this thread's bars."""
    with _listener.set(listener):
        yield


def create_progress_bar(title: str, total: float | None, unit: str, show: bool | None) -> Any:
    """Return a bar. If ``show`` is None, it shows on a terminal and in an interactive notebook."""
    if _listener.get():
        return _RedirectedBar(desc=title, total=total, leave=False, file=io.StringIO())
    is_notebook = "ipykernel" in sys.modules
    if show is None:
        is_interactive = is_notebook and "GAOMIX_OUTPUT" not in os.environ
        show = is_interactive or (sys.stderr is not None and sys.stderr.isatty())
    file = sys.stdout if is_notebook else sys.stderr  # Jupyter shows stderr as an error
    return _Bar(
        desc=title, total=total, unit=unit, disable=not show, delay=1, leave=False, file=file
    )


def collect_with_progress[Item](
    items: Iterable[Item], title: str, total: int, unit: str, show: bool | None
) -> list[Item]:
    """Return the items as a list, with a bar that counts them as they arrive."""
    collected = []
    with create_progress_bar(title, total, unit, show) as bar:
        for item in items:
            collected.append(item)
            bar.update()
    return collected


def report_progress(
    blocks: Iterable[Floats], title: str, sr: int, seconds: float, show: bool | None
) -> Generator[Floats]:
    """Pass on blocks of samples, with a bar in seconds. ``seconds`` is 0 if it is unknown."""
    with create_progress_bar(title, round(seconds) or None, "s", show) as bar:
        sample_count = 0
        for block in blocks:
            yield block
            sample_count += block.shape[-1]
            bar.update(sample_count // sr - bar.n)
