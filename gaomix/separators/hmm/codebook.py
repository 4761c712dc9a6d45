"""A speaker's typical spectra and their transitions: a hidden Markov model."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.dsp.distances import compute_squared_distances
from gaomix.dsp.stft import StftConfig
from gaomix.separators.hmm.features import get_pooling_matrix

_STATES_PER_NEIGHBOR = 200  # a state shares its transitions with the nearest 1 in 200 states
_JUMP_PROBABILITY = 1e-3  # of a transition to any state


class Codebook:
    """The states under one STFT.

    ``centroids`` is ``(states, bins)``, in compressed magnitudes of unit-power speech.
    ``counts[i, j]`` is how often state j followed state i in training.
    """

    def __init__(self, stft: StftConfig, centroids: Floats, counts: NDArray[np.uint32]) -> None:
        self.stft, self.centroids, self.counts = stft, centroids, counts
        self.features = centroids @ get_pooling_matrix(stft)
        visit_counts = counts.sum(axis=1) + 1.0
        self.prior = (visit_counts / visit_counts.sum()).astype(np.float32)

    @cached_property
    def transitions(self) -> Floats:
        """The transition probabilities, smoothed over neighbors: training shows few of them."""
        distances = compute_squared_distances(self.features, self.features)
        state_count = len(distances)
        neighbor_count = min(state_count, max(3, state_count // _STATES_PER_NEIGHBOR))
        neighbors = np.argpartition(distances, neighbor_count - 1)[:, :neighbor_count]
        distances = np.take_along_axis(distances, neighbors, axis=1)
        weights = np.exp(-2 * distances / (distances.max(axis=1, keepdims=True) + 1e-12))
        weights /= weights.sum(axis=1, keepdims=True)
        row_starts = np.arange(state_count + 1) * neighbor_count
        kernel = scipy.sparse.csr_array(
            (weights.ravel(), neighbors.ravel(), row_starts), self.counts.shape
        )
        counts = scipy.sparse.csr_array(self.counts.astype(np.float32))
        smoothed = (kernel.T @ counts @ kernel).toarray(order="C")
        smoothed /= smoothed.sum(axis=1, keepdims=True) + 1e-20
        return (1 - _JUMP_PROBABILITY) * smoothed + _JUMP_PROBABILITY * self.prior

    @cached_property
    def reverse_transitions(self) -> Floats:
        """`transitions`, transposed into the order in which the backward pass reads them."""
        return self.transitions.T.copy()


class StftResolution(NamedTuple):
    """A small and a large codebook under one STFT."""

    coarse: Codebook
    fine: Codebook


class SpeakerHmm(NamedTuple):
    """One speaker's codebooks. ``level`` serves gain adaptation, under the first STFT."""

    level: Codebook
    resolutions: tuple[StftResolution, ...]

    @property
    def stfts(self) -> list[StftConfig]:
        """The STFT of each resolution."""
        return [resolution.fine.stft for resolution in self.resolutions]
