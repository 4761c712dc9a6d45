"""Compiled loops that compare a mixture's frames with estimates of it, on the core's kernel.

All spectra are float32 compressed magnitudes. A cost is a squared distance.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.dsp.distances import compute_squared_distances
from gaomix.jit import find_minimum, jit_fastmath, jit_inline
from gaomix.separators.hmm.estimator import INTERVAL_COUNT, TABULATED, CompiledEstimator
from gaomix_core import estimator_code, kernel

MIXMAX = estimator_code("mixmax")
# MixMax on states from which the frame is already subtracted: a third less work.
_SHIFTED_MIXMAX = -1
type Indices = NDArray[np.intp]
type Candidates = tuple[Indices, Indices]  # (frames, candidates) states of each speaker
_BLOCK_SIZE = 96  # states that stay in the cache while every frame is compared with them


@jit_inline
def _estimate_compressed(code: int, table: Floats, a: float, b: float) -> float:
    if code == MIXMAX:  # the maximum commutes with the root
        return max(a, b)
    if code == TABULATED:
        position = np.float32(INTERVAL_COUNT) * a / (a + b + np.float32(1e-30))
        index = np.uint32(position)
        fraction = position - np.float32(index)
        return (a + b) * (table[index] + fraction * (table[index + 1] - table[index]))
    return np.sqrt(kernel(code, a * a, b * b))


@jit_inline
def _compute_residual(code: int, table: Floats, y: float, a: float, b: float) -> float:
    return max(a, b) if code == _SHIFTED_MIXMAX else _estimate_compressed(code, table, a, b) - y


@jit_fastmath
def estimate_pairs(estimator: CompiledEstimator, first: Floats, second: Floats) -> Floats:
    """Return the estimated mixture of each pair of states, ``(pairs, features)``."""
    pairs, (code, table) = (
        np.empty((len(first) * len(second), first.shape[1]), np.float32),
        estimator,
    )
    for n in range(len(pairs)):
        a, b, row = first[n // len(second)], second[n % len(second)], pairs[n]
        if code == TABULATED:  # apart, since a lookup would keep the others from vectorizing
            for f in range(len(row)):
                row[f] = _estimate_compressed(TABULATED, table, a[f], b[f])
        else:
            for f in range(len(row)):
                row[f] = _estimate_compressed(code, table, a[f], b[f])
    return pairs


@jit_fastmath
def compute_all_pair_costs(
    estimator: CompiledEstimator, frames: Floats, first: Floats, second: Floats, costs: Floats
) -> None:
    """Fill in ``(frames, n, m)`` costs for all pairs of states, by matrix products."""
    for i in range(len(first)):  # the table of all pairs would not fit in the cache
        distances = compute_squared_distances(
            frames, estimate_pairs(estimator, first[i : i + 1], second)
        )
        for t in range(len(frames)):
            for j in range(len(second)):
                costs[t, i, j] = distances[t, j]


@partial(jit_fastmath, inline="always")  # LLVM then optimizes it once, with a constant code
def _fill_costs(
    code: int, table: Floats, frame: Floats, first: Floats, second: Floats, out: Floats
) -> None:
    last = len(second) - 1
    for j in range(0, len(second), 6):  # six states at a time share each load
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        j4, j5 = min(j + 4, last), min(j + 5, last)
        for i in range(len(first)):
            s0 = s1 = s2 = s3 = s4 = s5 = np.float32(0)
            for f in range(len(frame)):
                y, a = frame[f], first[i, f]
                s0 += _compute_residual(code, table, y, a, second[j, f]) ** 2
                s1 += _compute_residual(code, table, y, a, second[j1, f]) ** 2
                s2 += _compute_residual(code, table, y, a, second[j2, f]) ** 2
                s3 += _compute_residual(code, table, y, a, second[j3, f]) ** 2
                s4 += _compute_residual(code, table, y, a, second[j4, f]) ** 2
                s5 += _compute_residual(code, table, y, a, second[j5, f]) ** 2
            out[i, j], out[i, j1], out[i, j2] = s0, s1, s2
            out[i, j3], out[i, j4], out[i, j5] = s3, s4, s5


@jit_fastmath
def _scale_rows(rows: Floats, candidates: Indices, gain: float, offset: Floats) -> Floats:
    scaled = np.empty((len(candidates), rows.shape[1]), np.float32)
    for n in range(len(candidates)):
        for f in range(rows.shape[1]):
            scaled[n, f] = gain * rows[candidates[n], f] - offset[f]
    return scaled


@cache
def _specialize_pair_costs(code: int) -> Callable[..., None]:
    """Return the loop of one estimator. It has no branches, and is compiled only if it is used."""

    def fill_pair_costs(
        table: Floats,
        frames: Floats,
        states: tuple[Floats, Floats],
        candidates: Candidates,
        gains: Floats,
        costs: Floats,
    ) -> None:
        zeros = np.zeros(frames.shape[1], np.float32)
        for t in range(len(frames)):
            offset = frames[t] if code == _SHIFTED_MIXMAX else zeros
            first = _scale_rows(states[0], candidates[0][t], gains[t, 0], offset)
            second = _scale_rows(states[1], candidates[1][t], gains[t, 1], offset)
            _fill_costs(code, table, frames[t], first, second, costs[t])

    # Cached loops of one name, compiled by different processes, could share a linker symbol.
    fill_pair_costs.__qualname__ += f"_{code + 1}"
    return jit_fastmath(fill_pair_costs)


def compute_pair_costs(
    estimator: CompiledEstimator,
    frames: Floats,
    states: tuple[Floats, Floats],
    candidates: Candidates,
    gains: Floats,
    costs: Floats,
) -> None:
    """Fill in ``(frames, n, m)`` costs for each frame's n by m candidate states, after gain."""
    loop = _specialize_pair_costs(_SHIFTED_MIXMAX if estimator.code == MIXMAX else estimator.code)
    loop(estimator.table, frames, states, candidates, gains, costs)


@jit_fastmath
def score_states(
    frames: Floats, other: Floats, own: Floats, states: Floats, prior: Floats, gain: Floats
) -> Floats:
    """Return how well each state fits each frame, beside an estimate of the other speaker.

    The estimates may have the two speakers the wrong way round. So each state is also tried, with a
    penalty, beside the estimate of its own speaker.
    """
    scores, log_prior = np.empty((len(frames), len(states)), np.float32), np.log(prior)
    estimates, costs = (
        np.empty((len(frames), 2, frames.shape[1]), np.float32),
        np.empty((2, _BLOCK_SIZE), np.float32),
    )
    scaled = np.empty(frames.shape, np.float32)
    for t in range(len(frames)):
        for f in range(frames.shape[1]):  # a posterior mean is smoother than the truth: raise it
            estimates[t, 0, f] = np.float32(1.05) * other[t, f] / gain[t]
            estimates[t, 1, f] = np.float32(1.05) * own[t, f] / gain[t]
            scaled[t, f] = frames[t, f] / gain[t]
    for start in range(0, len(states), _BLOCK_SIZE):
        block = states[start : start + _BLOCK_SIZE]
        for t in range(len(frames)):
            _fill_costs(MIXMAX, prior[:0], scaled[t], estimates[t], block, costs)
            row = scores[t, start:]
            for n in range(len(block)):
                row[n] = min(costs[0, n], np.float32(1.25) * costs[1, n])
    for row in scores:
        scale = np.float32(8) / (find_minimum(row) + np.float32(1e-6))
        for n in range(len(row)):
            row[n] = log_prior[n] - scale * row[n]
    return scores


@jit_fastmath
def _compute_powers(rows: Floats, candidates: Indices, gain: float) -> Floats:
    powers = np.empty((len(candidates), rows.shape[1]), np.float32)
    for n in range(len(candidates)):
        for f in range(rows.shape[1]):
            powers[n, f] = (gain * rows[candidates[n], f]) ** 4 + np.float32(1e-30)
    return powers


@jit_fastmath
def compute_mean_mask(
    posterior: Floats, states: tuple[Floats, Floats], candidates: Candidates, gains: Floats
) -> Floats:
    """Return the posterior mean of the first speaker's Wiener mask, ``(frames, bins)``."""
    masks = np.zeros((len(posterior), states[0].shape[1]), np.float32)
    for t in range(len(posterior)):
        a = _compute_powers(states[0], candidates[0][t], gains[t, 0])
        b = _compute_powers(states[1], candidates[1][t], gains[t, 1])
        mask, total = masks[t], np.float32(0)
        for i in range(len(a)):
            for j in range(len(b)):
                weight = posterior[t, i, j]
                if weight > 0.03 / (len(a) * len(b)):
                    total += weight
                    for f in range(len(mask)):
                        mask[f] += weight * a[i, f] / (a[i, f] + b[j, f])
        for f in range(len(mask)):
            mask[f] /= total
    return masks
