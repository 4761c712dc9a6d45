"""Track two simultaneous pitches in a correlogram.

A track's states are the `PITCHES`, and then "unvoiced". The two tracks are independent Markov
chains that are observed together, like the HMM separator's two speakers.
"""

import numpy as np

from gaomix.arrays import Floats
from gaomix.jit import jit_fastmath
from gaomix.separators.hmm.forward_backward import run_forward_backward
from gaomix.study.baselines.auditory import PITCHES

_OCTAVES = np.log2(PITCHES)
_ENERGY_EXPONENT = 0.4  # a cell's weight is its energy to this power
_QUIET_WEIGHT = 0.05  # a frame with this share of the mean weight counts half
_APERIODIC_SCORE = 0.35  # of a cell that neither pitch explains
_VOICING_PENALTY = 0.08  # a pitch must raise the frame's mean score by this much
_SHARPNESS = 100  # the log-likelihood per unit of score
_STEP_OCTAVES, _SWITCH_PROBABILITY = 0.03, 0.05  # per frame: of pitch, and of voicing
_INITIAL_CENTERS = (115, 205)  # Hz
_MIN_VOICED_SHARE = 0.02  # of the amplitude; a track with less keeps its initial center
_RANGE_OCTAVES = (0.45, 0.3)  # the scale of a track's prior in each pass


def track_pitches(cochleagram: Floats, correlogram: Floats) -> Floats:
    """Return the posterior of each track's state, ``(2, frames, pitches + 1)``.

    The first pass has a wide prior, low for one track and high for the other. The second centers
    each track's prior on the median pitch that the first one found.
    """
    likelihood = _compute_pair_likelihoods(cochleagram, correlogram)
    amplitudes, centers = np.sqrt(cochleagram.sum(axis=1)), np.log2(_INITIAL_CENTERS)
    for scale in _RANGE_OCTAVES:
        priors = (1 + ((_OCTAVES - centers[:, None]) / scale) ** 2 / 2) ** -0.5
        priors = np.pad(priors, [(0, 0), (0, 1)], constant_values=1).astype(np.float32)
        posteriors = _compute_posteriors(likelihood * np.outer(*priors))
        totals = np.cumsum(amplitudes @ posteriors[..., :-1], axis=1)
        medians = _OCTAVES[np.argmax(totals >= totals[:, -1:] / 2, axis=1)]
        centers = np.where(totals[:, -1] > _MIN_VOICED_SHARE * amplitudes.sum(), medians, centers)
    return posteriors


def decode_pitches(posteriors: Floats) -> Floats:
    """Return each track's most probable pitch in Hz, ``(2, frames)``; NaN where it is unvoiced."""
    return np.append(PITCHES, np.nan)[posteriors.argmax(axis=2)]


def _compute_pair_likelihoods(cochleagram: Floats, correlogram: Floats) -> Floats:
    """Score each pair of states by the channels' weighted mean of the better autocorrelation."""
    weights = cochleagram**_ENERGY_EXPONENT
    totals = weights.sum(axis=1, keepdims=True)
    weights /= totals + _QUIET_WEIGHT * totals.mean() + 1e-12
    scores = np.maximum(np.pad(correlogram, [(0, 0), (0, 1), (0, 0)]), _APERIODIC_SCORE)
    pairs = _sum_pair_maxima(scores * weights[:, None])
    pairs[:, :-1] -= _VOICING_PENALTY
    pairs[:, :, :-1] -= _VOICING_PENALTY
    pairs -= pairs.max(axis=(1, 2), keepdims=True)
    return np.exp(np.maximum(_SHARPNESS * pairs, -25))


@jit_fastmath
def _sum_pair_maxima(scores: Floats) -> Floats:
    frame_count, state_count, channel_count = scores.shape
    sums = np.empty((frame_count, state_count, state_count), np.float32)
    for t in range(frame_count):
        for i in range(state_count):
            for j in range(i + 1):
                total = np.float32(0)
                for channel in range(channel_count):
                    total += max(scores[t, i, channel], scores[t, j, channel])
                sums[t, i, j] = sums[t, j, i] = total
    return sums


def _compute_posteriors(likelihood: Floats) -> Floats:
    frame_count, state_count, _ = likelihood.shape
    steps = np.exp(-abs(_OCTAVES - _OCTAVES[:, None]) / _STEP_OCTAVES) + 1e-5
    transitions = np.full((state_count, state_count), _SWITCH_PROBABILITY, np.float32)
    transitions[:-1, :-1] = (1 - _SWITCH_PROBABILITY) * steps / steps.sum(axis=1, keepdims=True)
    transitions[-1, :-1] /= len(PITCHES)
    transitions[-1, -1] = 1 - _SWITCH_PROBABILITY
    initial = np.full(state_count, 1 / state_count, np.float32)
    states = np.tile(np.arange(state_count), (frame_count, 1))
    tables = [(x, x) for x in (initial, transitions, transitions.T.copy(), states)]
    return np.stack(run_forward_backward(likelihood, *tables, np.empty_like(likelihood)))
