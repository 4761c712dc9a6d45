"""The compiled loop that merges the most similar clusters, one pair at a time."""

import numpy as np

from gaomix.arrays import Floats, Indices
from gaomix.jit import jit_fastmath

MIN_SCORE = -1e9


@jit_fastmath
def merge_pairs(
    pair_sums: Floats, totals: Floats, thresholds: Floats, minor_bonus: float, minor_seconds: float
) -> Indices:
    """Merge while the best score passes ``thresholds[cluster count]``. Return each cluster's root.

    ``pair_sums`` is ``(3, cluster, cluster)``: the products of the embeddings, the products of the
    sides, and the affinities. ``totals`` is ``(cluster, 4)``: the three weights of `Clusters`, and
    the sum of the sides. Both are modified.
    """
    size = len(totals)
    roots, nearest = np.arange(size), np.zeros(size, np.intp)
    scores = np.full((size, size), MIN_SCORE, np.float32)
    for index in range(size):
        _update_scores(scores, pair_sums, totals, roots[:index], index, minor_bonus, minor_seconds)
    for index in range(size):
        nearest[index] = _find_maximum(scores[index])
    for count in range(size, 1, -1):
        kept = 0
        for index in range(size):
            if scores[index, nearest[index]] > scores[kept, nearest[kept]]:
                kept = index
        merged = nearest[kept]
        if scores[kept, merged] < thresholds[count]:
            break
        for column in range(4):
            totals[kept, column] += totals[merged, column]
        for kind in range(3):
            for other in range(size):
                pair_sums[kind, kept, other] += pair_sums[kind, merged, other]
            for other in range(size):
                pair_sums[kind, other, kept] += pair_sums[kind, other, merged]
        for other in range(size):
            scores[other, merged] = scores[merged, other] = MIN_SCORE
            if roots[other] == merged:
                roots[other] = kept
        _update_scores(scores, pair_sums, totals, roots, kept, minor_bonus, minor_seconds)
        for other in range(size):
            if roots[other] == other and (other == kept or nearest[other] in (kept, merged)):
                nearest[other] = _find_maximum(scores[other])
            elif scores[other, kept] > scores[other, nearest[other]]:
                nearest[other] = kept
    return roots


@jit_fastmath
def _update_scores(
    scores: Floats,
    pair_sums: Floats,
    totals: Floats,
    roots: Indices,
    index: int,
    minor_bonus: float,
    minor_seconds: float,
) -> None:
    """Score the cluster ``index`` against each other root.

    The similarity of two clusters is the mean over their pairs of segments, divided by the
    geometric mean of the same within each. A plain cosine merges people who share a telephone
    line, and splits one person in a noisy room.
    """
    norm = _compute_norm(pair_sums, totals, index)
    for other in range(len(roots)):
        if roots[other] == other and other != index:
            product = totals[index, 0] * totals[other, 0]
            seconds = product / (totals[index, 0] + totals[other, 0])
            scores[index, other] = scores[other, index] = (
                pair_sums[0, index, other] / (norm * _compute_norm(pair_sums, totals, other))
                - (totals[index, 3] * totals[other, 3] - pair_sums[1, index, other]) / product
                + pair_sums[2, index, other] / seconds
                + minor_bonus * minor_seconds / (minor_seconds + seconds)
            )


@jit_fastmath
def _compute_norm(pair_sums: Floats, totals: Floats, index: int) -> float:
    """A segment's pair with itself counts with its expected similarity to another, not with 1."""
    weight, squares, reliable = totals[index, 0], totals[index, 1], totals[index, 2]
    within = pair_sums[0, index, index] - squares * (1 - (reliable / weight) ** 2)
    # The floor keeps a cluster of several speakers from attracting all the others.
    return max(within, reliable**2) ** 0.5


@jit_fastmath
def _find_maximum(values: Floats) -> int:
    best = 0
    for index in range(len(values)):
        if values[index] > values[best]:
            best = index
    return best
