"""Find which states of two speakers explain each frame of a mixture, and the mask that follows.

Two large codebooks have too many pairs to try, so three passes narrow them down:

1. all pairs of the coarse codebooks, scored by the estimator;
2. pairs of shortlisted fine states, scored by the maximum, which is cheaper;
3. pairs of the most probable of those, scored by the estimator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats
from gaomix.errors import InputError
from gaomix.separators.hmm import costs
from gaomix.separators.hmm.codebook import Codebook, StftResolution
from gaomix.separators.hmm.costs import Candidates, Indices
from gaomix.separators.hmm.estimator import CompiledEstimator, compile_estimator
from gaomix.separators.hmm.features import get_pooling_matrix
from gaomix.separators.hmm.forward_backward import convert_to_likelihoods, run_forward_backward

type Pair[Value] = tuple[Value, Value]

_COARSE_SHARPNESS, _SEARCH_SHARPNESS = 3.0, 7.0  # a flat first posterior keeps the search wide
_SEARCH_ESTIMATOR = compile_estimator("mixmax")
_TOP_K = 18  # states of each speaker in the last pass


@dataclass(frozen=True)
class Tuning:
    """The HMM decoder's settings. The defaults suit speech in general.

    ``sharpness`` is how far the last pass trusts a frame's fit over the transitions.
    ``candidates`` is the number of each speaker's states to pair in a frame: more is slower.
    """

    sharpness: float = 7.0
    candidates: int = 96

    def __post_init__(self) -> None:
        if not (0 < self.sharpness < math.inf and self.candidates in range(1, 257)):
            raise InputError(f"need a positive sharpness and 1 to 256 candidates; got {self}")


class Decoding(NamedTuple):
    """The first speaker's ``(frames, bins)`` mask, and each speaker's state posterior."""

    mask: Floats
    states: Candidates
    marginals: Pair[Floats]


def decode_states(
    magnitudes: Floats,
    resolutions: Pair[StftResolution],
    gains: Floats,
    estimator: CompiledEstimator,
    tuning: Tuning,
) -> Decoding:
    """Decode compressed magnitudes, given ``(frames, 2)`` gains that are constant over segments."""
    coarse, fine = (
        _map_pair(lambda k: resolutions[k].coarse),
        _map_pair(lambda k: resolutions[k].fine),
    )
    frames = magnitudes @ get_pooling_matrix(fine[0].stft)
    features = _map_pair(lambda k: fine[k].features)

    def run_pass(
        estimator: CompiledEstimator, states: Candidates, sharpness: float
    ) -> tuple[Floats, Pair[Floats]]:
        table, posterior = _allocate_tables(states)
        costs.compute_pair_costs(estimator, frames, features, states, gains, table)
        return posterior, _compute_marginals(table, sharpness, fine, states, posterior)

    means = _compute_coarse_means(frames, coarse, gains, estimator)

    def shortlist_states(k: int) -> Indices:
        scores = costs.score_states(
            frames, means[1 - k], means[k], features[k], fine[k].prior, gains[:, k]
        )
        return _find_top_k(scores, int(tuning.candidates))

    shortlist = _map_pair(shortlist_states)
    _, weights = run_pass(_SEARCH_ESTIMATOR, shortlist, _SEARCH_SHARPNESS)
    states = _map_pair(
        lambda k: np.take_along_axis(shortlist[k], _find_top_k(weights[k], _TOP_K), 1)
    )
    posterior, marginals = run_pass(estimator, states, tuning.sharpness)
    mask = costs.compute_mean_mask(posterior, _map_pair(lambda k: fine[k].centroids), states, gains)
    return Decoding(mask, states, marginals)


def _map_pair[Value](function: Callable[[int], Value]) -> Pair[Value]:
    return function(0), function(1)


def _compute_coarse_means(
    frames: Floats, codebooks: Pair[Codebook], gains: Floats, estimator: CompiledEstimator
) -> Pair[Floats]:
    """Return each speaker's posterior mean features over all pairs of two small codebooks."""
    states = _map_pair(lambda k: np.tile(np.arange(len(codebooks[k].prior)), (len(frames), 1)))
    table, posterior = _allocate_tables(states)
    changes = np.flatnonzero(np.diff(gains, axis=0).any(axis=1)) + 1
    for segment in starmap(slice, pairwise([0, *changes, len(gains)])):
        g1, g2 = gains[segment.start]
        scaled = g1 * codebooks[0].features, g2 * codebooks[1].features
        costs.compute_all_pair_costs(estimator, frames[segment], *scaled, table[segment])
    weights = _compute_marginals(table, _COARSE_SHARPNESS, codebooks, states, posterior)
    return _map_pair(lambda k: weights[k] @ codebooks[k].features * gains[:, k, None])


def _allocate_tables(states: Candidates) -> Floats:
    """Allocate costs and a posterior as one array, for which NumPy requests huge pages."""
    return np.empty((2, *states[0].shape, states[1].shape[1]), np.float32)


def _compute_marginals(
    table: Floats,
    sharpness: float,
    codebooks: Pair[Codebook],
    states: Candidates,
    posterior: Floats,
) -> Pair[Floats]:
    """Fill in ``posterior`` from the costs in ``table``, which is overwritten."""
    return run_forward_backward(
        convert_to_likelihoods(table, float(sharpness)),
        _map_pair(lambda k: codebooks[k].prior),
        _map_pair(lambda k: codebooks[k].transitions),
        _map_pair(lambda k: codebooks[k].reverse_transitions),
        states,
        posterior,
    )


def _find_top_k(scores: Floats, count: int) -> Indices:
    """Return the indices of each row's ``count`` largest scores, in ascending order."""
    count = min(count, scores.shape[1])
    return np.sort(np.argpartition(scores, -count)[:, -count:])
