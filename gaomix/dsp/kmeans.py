"""k-means from a random start, with the same result on any number of cores."""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.dsp.distances import compute_squared_distances

type Labels = NDArray[np.intp]
_BATCH_SIZE = 256  # points whose distances stay in the cache


def cluster_points(
    points: Floats, cluster_count: int, rng: np.random.Generator, *, iteration_count: int
) -> Labels:
    """Label each point with one of at most ``cluster_count`` clusters, none of them empty."""
    labels = _assign_points(points, points[rng.choice(len(points), cluster_count, replace=False)])
    for _ in range(iteration_count - 1):
        labels = _assign_points(points, compute_centroids(points, labels))
    return labels


def compute_centroids(points: Floats, labels: Labels) -> Floats:
    """Return the mean point of each label."""
    weights = (1 / np.bincount(labels))[labels].astype(np.float32)
    return scipy.sparse.csr_array((weights, (labels, np.arange(len(labels))))) @ points


def _assign_points(points: Floats, centroids: Floats) -> Labels:
    batches = (points[start : start + _BATCH_SIZE] for start in range(0, len(points), _BATCH_SIZE))
    labels = np.concatenate([compute_squared_distances(x, centroids).argmin(1) for x in batches])
    return np.cumsum(np.bincount(labels) > 0)[labels] - 1
