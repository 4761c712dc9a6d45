"""The thesis' gain adaptation: find the SSR and the level under which a mixture is most likely.

Each frame is compared with every pair of the two speakers' states, on a grid of SSR and level.
The gains are constant over segments. A new segment must raise the log-likelihood by a penalty.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

import gaomix_core
from gaomix.arrays import Floats
from gaomix.dsp.distances import compute_energies, expand_squared_distance
from gaomix.dsp.segmentation import decode_segments_viterbi
from gaomix.jit import find_minimum, jit_fastmath
from gaomix.parallel import map_in_threads
from gaomix.separators.hmm.codebook import Codebook
from gaomix.separators.hmm.costs import estimate_pairs
from gaomix.separators.hmm.estimator import CompiledEstimator
from gaomix.separators.hmm.features import FIRST_BIN, get_pooling_matrix

SSRS_DB = np.array([-40, -18, -12, -6, 0, 6, 12, 18, 40.0])  # at ±40 dB, one speaker is absent
_LEVEL_STEP_DB, _MAX_LEVEL_RANGE_DB = 3, 72
_SHARPNESS = 8.0  # the log likelihood per unit of log distance
_CHANGE_PENALTY = 55.0  # in log likelihood
_TEMPERATURE = 0.1  # per frame: how far neighbors on the grid count in a segment's estimate


class GainEstimate(NamedTuple):
    """``(frames, 2)`` factors on the compressed magnitudes, and ``(frames, SSRs)`` weights."""

    gains: Floats
    ssr_weights: Floats


def estimate_gains(
    magnitudes: Floats,
    first: Codebook,
    second: Codebook,
    estimator: CompiledEstimator,
    ssr_db: float | None = None,
) -> GainEstimate:
    """Find the gains (Eq. 5.6) in compressed magnitudes. A given ``ssr_db`` holds throughout."""
    frames, levels_db = magnitudes @ get_pooling_matrix(first.stft), _choose_levels(magnitudes)
    ssrs_db = SSRS_DB if ssr_db is None else np.array([np.clip(ssr_db, -80, 80)])
    scales = (10 ** (levels_db / 40)).astype(np.float32)
    penalties = np.outer(first.prior, second.prior).ravel() ** np.float32(-1 / _SHARPNESS)
    floor = 1e-3 * np.maximum(uniform_filter1d(compute_energies(frames), 40), 1e-17)

    def compute_costs(ssr: float) -> Floats:
        g1, g2 = np.sqrt(gaomix_core.gains(ssr, mixture_power=1)).astype(np.float32)
        pairs = estimate_pairs(estimator, g1 * first.features, g2 * second.features)
        distances = _find_min_distances(frames, pairs, scales, penalties)
        return _SHARPNESS * np.log(distances + floor[:, None])

    costs = np.stack(list(map_in_threads(compute_costs, ssrs_db)), axis=1)  # (frames, SSRs, levels)
    estimate = GainEstimate(np.empty((len(frames), 2), np.float32), np.empty(costs.shape[:2]))
    for segment in decode_segments_viterbi(costs.reshape(len(costs), -1), _CHANGE_PENALTY):
        mean_costs = costs[segment].mean(axis=0, dtype=np.float64)
        weights = np.exp((mean_costs.min() - mean_costs) / _TEMPERATURE)
        weights /= weights.sum()
        ssr, level_db = weights.sum(axis=1) @ ssrs_db, weights.sum(axis=0) @ levels_db
        estimate.gains[segment] = np.sqrt(
            gaomix_core.gains(ssr, mixture_power=10 ** (level_db / 10))
        )
        estimate.ssr_weights[segment] = weights.sum(axis=1)
    return estimate


def _choose_levels(magnitudes: Floats) -> Floats:
    """Return a grid in dB that spans the frames' powers, so that no transient or pause sets it."""
    power_db = 10 * np.log10(np.mean(np.square(magnitudes[:, FIRST_BIN:] ** 2), axis=1) + 1e-20)
    level_range_db = np.clip(power_db.max() - np.quantile(power_db, 0.2), 12, _MAX_LEVEL_RANGE_DB)
    return power_db.max() - np.arange(0, level_range_db, _LEVEL_STEP_DB)


@jit_fastmath
def _find_min_distances(frames: Floats, pairs: Floats, scales: Floats, penalties: Floats) -> Floats:
    """Return each frame's distance to its nearest pair at each scale, times that pair's penalty."""
    products = frames @ pairs.T
    frame_energies, pair_energies = compute_energies(frames), compute_energies(pairs)
    minima, distances = np.empty((len(frames), len(scales)), np.float32), np.empty_like(penalties)
    for frame in range(len(frames)):
        for index in range(len(scales)):
            energy, scale = frame_energies[frame], scales[index]
            for pair in range(len(pairs)):
                distances[pair] = penalties[pair] * expand_squared_distance(
                    energy, scale * products[frame, pair], scale * scale * pair_energies[pair]
                )
            minima[frame, index] = find_minimum(distances)
    return minima
