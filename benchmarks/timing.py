"""Time several calls side by side."""

import time
from collections.abc import Callable, Sequence

import numpy as np


def measure_milliseconds(
    calls: Sequence[Callable[[], object]], round_count: int, *, warm_up: bool = True
) -> list[float]:
    """Run the calls in turn, and return the median time of each. A warm-up round is not counted."""
    times = np.empty((round_count + warm_up, len(calls)))
    for round_index, call_index in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[call_index]()
        times[round_index, call_index] = time.perf_counter() - start
    return list(1000 * np.median(times[warm_up:], axis=0))
