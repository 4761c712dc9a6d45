"""Progress bars that appear only for long work."""

import os
import sys
import threading
from collections.abc import Generator, Iterable
from typing import Any

from tqdm import tqdm

from gaomix.arrays import Floats


class _Bar(tqdm):
    """tqdm's own lock starts a tracker process, which warns after an exit by Ctrl-C."""

    _lock = threading.RLock()


def create_progress_bar(title: str, total: float | None, unit: str, show: bool | None) -> Any:
    """Return a bar. If ``show`` is None, it shows on a terminal and in an interactive notebook."""
    if show is None:
        interactive = "ipykernel" in sys.modules and "GAOMIX_OUTPUT" not in os.environ
        show = interactive or (sys.stderr is not None and sys.stderr.isatty())
    return _Bar(desc=title, total=total, unit=unit, disable=not show, delay=1, leave=False)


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
