"""Divide a sequence into segments in which one hypothesis holds."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.jit import jit_fastmath


def decode_segments_viterbi(costs: Floats, change_penalty: float) -> list[slice]:
    """Return the segments of the least-cost path through ``(frames, hypotheses)`` costs."""
    starts, boundaries = _find_segment_starts(costs, change_penalty), [len(costs)]
    while boundaries[-1]:
        boundaries.append(int(starts[boundaries[-1] - 1]))
    return [slice(start, stop) for start, stop in pairwise(reversed(boundaries))]


@jit_fastmath
def _find_segment_starts(costs: Floats, change_penalty: float) -> NDArray[np.intp]:
    """Return, for each frame, the start of the last segment of the best path that ends there."""
    totals, path_starts = np.zeros(costs.shape[1]), np.zeros(costs.shape[1], np.intp)
    starts, best = np.zeros(len(costs), np.intp), 0
    for frame in range(len(costs)):
        total_after_change = totals[best] + change_penalty
        for index in range(len(totals)):
            if total_after_change < totals[index]:
                totals[index], path_starts[index] = total_after_change, frame
            totals[index] += costs[frame, index]
        best = int(totals.argmin())
        starts[frame] = path_starts[best]
    return starts
