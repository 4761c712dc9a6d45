"""Chapter 3's independent component analysis. Signals are ``(channels, samples)``."""

from collections.abc import Callable

import numpy as np

from gaomix.arrays import Floats
from gaomix.errors import InputError


def whiten(x: Floats) -> tuple[Floats, Floats]:
    """Centre (Eq. 3.9) and whiten (Eq. 3.13); return the signals and the whitening matrix."""
    centred = x - x.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / x.shape[1])
    if variances[0] <= 1e-12 * variances[-1]:
        raise InputError("the channels are linearly dependent, so they cannot be whitened")
    matrix = axes.T / np.sqrt(variances)[:, None]
    return matrix @ centred, matrix


def fastica(z: Floats, start: Floats, *, steps: int = 200) -> Floats:
    """Unmix white signals one row at a time, by Eq. 3.17 with g = tanh."""
    found = np.empty((0, len(z)))
    for w in start / np.linalg.norm(start, axis=1, keepdims=True):
        for _ in range(steps):
            previous, g = w, np.tanh(w @ z)
            w = (z * g).mean(axis=1) - (1 - g**2).mean() * w
            w -= found.T @ (found @ w)  # stay orthogonal to the rows already found
            w /= np.linalg.norm(w)  # the step that Eq. 3.17 leaves out
            if 1 - abs(w @ previous) < 1e-12:
                break
        found = np.vstack([found, w])
    return found


def score_super_gaussian(y: Floats) -> Floats:
    """The thesis' g, as a score function: it suits sources with heavy tails, such as speech."""
    return -np.tanh(y)


def score_sub_gaussian(y: Floats) -> Floats:
    """A score function for sources with light tails, such as a sinusoid."""
    return -y * y * y


def bell_sejnowski(
    z: Floats,
    start: Floats,
    g: Callable[[Floats], Floats] = score_super_gaussian,
    *,
    steps: int = 1500,
) -> Floats:
    """Unmix white signals by gradient ascent on the likelihood, Eq. 3.21."""
    w = start
    for _ in range(steps):
        gradient = np.linalg.inv(w.T) + g(w @ z) @ z.T / z.shape[1]
        steepness = np.abs(gradient).max()
        w = w + (0.2 if g is score_sub_gaussian else 1) * gradient / max(
            1, steepness
        )  # long steps diverge
        if steepness < 1e-7:
            break
    return w


def compute_amari_index(total: Floats) -> float:
    """Return Amari's index of unmixing times mixing: 0 for a scaled permutation, at most 1."""
    size, n = np.abs(total), len(total)
    off_diagonal_sum = sum((size.sum(axis=k) / size.max(axis=k) - 1).sum() for k in (0, 1))
    return float(off_diagonal_sum / (2 * n * (n - 1)))
