"""Inference in two Markov chains that run side by side and are observed together."""

import numpy as np

from gaomix.arrays import Floats
from gaomix.jit import compute_exp, find_minimum, jit_fastmath
from gaomix.separators.hmm.costs import Candidates, Indices

_BEAM = np.float32(1e-3)  # a state with less probability than this passes nothing on
_FLOOR = np.float32(1e-12)  # keeps products of probabilities out of float32's slow subnormal range


@jit_fastmath
def convert_to_likelihoods(costs: Floats, sharpness: float) -> Floats:
    """Turn ``(frames, n, m)`` costs into likelihoods, in place.

    Each frame's best cost stands in for its noise variance, so that loud and quiet frames count
    alike.
    """
    for t in range(len(costs)):
        row = costs[t].ravel()
        best = find_minimum(row)
        scale = np.float32(sharpness) / (best + np.float32(1e-6))
        for n in range(len(row)):
            row[n] = compute_exp(max(scale * (best - row[n]), np.float32(-25)))
    return costs


@jit_fastmath
def _get_submatrix(matrix: Floats, rows: Indices, columns: Indices) -> Floats:
    part = np.empty((len(rows), len(columns)), np.float32)
    for i in range(len(rows)):
        for j in range(len(columns)):
            part[i, j] = matrix[np.uint32(rows[i]), np.uint32(columns[j])]
    return part


@jit_fastmath
def _propagate(
    weights: Floats,
    beam: Candidates,
    transitions: tuple[Floats, Floats],
    candidates: Candidates,
    t: int,
    target: int,
    out: Floats,
) -> None:
    """Carry weights on the ``beam`` of likely pairs at frame t to a neighboring frame's pairs.

    The chains move independently, so this is one matrix product for each.
    """
    first = _get_submatrix(transitions[0], candidates[0][t][beam[0]], candidates[0][target])
    second = _get_submatrix(transitions[1], candidates[1][t][beam[1]], candidates[1][target])
    np.dot(first.T, weights @ second, out)


@jit_fastmath
def _find_beam(marginal: Floats) -> Indices:
    indices, count = np.empty(len(marginal), np.intp), 0
    for n in range(len(marginal)):
        indices[count] = n
        count += marginal[n] > _BEAM
    return indices[:count]


@jit_fastmath
def _weigh_beam(message: Floats, likelihood: Floats, beam: Candidates) -> Floats:
    """Return the normalized product of a message and the likelihoods, on the beam."""
    weights, total = _get_submatrix(message, *beam), np.float32(0)
    for i in range(len(beam[0])):
        for j in range(len(beam[1])):
            weights[i, j] *= likelihood[beam[0][i], beam[1][j]]
            total += weights[i, j]
    for i in range(len(beam[0])):
        for j in range(len(beam[1])):
            weights[i, j] = weights[i, j] / total + _FLOOR
    return weights


@jit_fastmath
def _update_posterior(
    message: Floats, table: Floats, out: Floats, rows: Floats, columns: Floats
) -> Candidates:
    """Multiply into a distribution and its marginals. Return the rows and columns that matter."""
    a, b, total = message.ravel(), table.ravel(), np.float32(0)
    for n in range(len(a)):
        total += a[n] * b[n]
    scale = np.float32(1) / total
    columns[:] = 0
    for i in range(len(rows)):
        total = np.float32(0)
        for j in range(len(columns)):
            out[i, j] = probability = message[i, j] * table[i, j] * scale + _FLOOR
            total += probability
            columns[j] += probability
        rows[i] = total
    return _find_beam(rows), _find_beam(columns)


@jit_fastmath
def run_forward_backward(
    likelihood: Floats,
    priors: tuple[Floats, Floats],
    transitions: tuple[Floats, Floats],
    transposed: tuple[Floats, Floats],
    candidates: Candidates,
    posterior: Floats,
) -> tuple[Floats, Floats]:
    """Fill in the ``posterior`` of each frame's candidate pairs, and return its marginals.

    ``transposed`` repeats ``transitions`` in the order in which the backward pass reads them.
    """
    last = len(likelihood) - 1
    rows, columns = (
        np.empty(candidates[0].shape, np.float32),
        np.empty(candidates[1].shape, np.float32),
    )
    message = np.empty(likelihood.shape[1:], np.float32)
    for i in range(message.shape[0]):  # loops compile much faster than array expressions
        for j in range(message.shape[1]):
            message[i, j] = priors[0][candidates[0][0, i]] * priors[1][candidates[1][0, j]]
    for t in range(last + 1):
        beam = _update_posterior(message, likelihood[t], posterior[t], rows[t], columns[t])
        if t < last:
            _propagate(
                _get_submatrix(posterior[t], *beam),
                beam,
                transitions,
                candidates,
                t,
                t + 1,
                message,
            )
    message[:] = 1
    for t in range(last - 1, -1, -1):
        weights = _weigh_beam(message, likelihood[t + 1], beam)
        _propagate(weights, beam, transposed, candidates, t + 1, t, message)
        beam = _update_posterior(message, posterior[t].copy(), posterior[t], rows[t], columns[t])
    return rows, columns
