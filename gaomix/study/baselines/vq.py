"""The plainest model-based separator: each frame takes its nearest pair of codewords.

It has one pass, in which the chosen estimator scores every pair, and no model of time. That makes
it the test bench for estimators and feature domains.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.distances import compute_squared_distances
from gaomix.dsp.kmeans import cluster_points, compute_centroids
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.stft import StftConfig
from gaomix.parallel import limit_blas_threads
from gaomix_core import Estimator, gains, get_estimator

_WINDOW_SECONDS, _ITERATION_COUNT = 0.064, 10
_LOG_FLOOR = 1e-3  # 60 dB below the mean power of a bin


class Domain(NamedTuple):
    """A function of the magnitude on which distances are measured, and its inverse."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]


DOMAINS = frozendict(
    {
        "log": Domain(lambda x: np.log(x + _LOG_FLOOR), lambda x: abs(np.exp(x) - _LOG_FLOOR)),
        "square root": Domain(np.sqrt, np.square),
        "magnitude": Domain(np.asarray, np.asarray),
        "power": Domain(np.square, np.sqrt),
    }
)


@limit_blas_threads()
def train_codebook(
    signals: Iterable[Floats], sr: int, domain: str, *, state_count: int = 96, seed: int = 0
) -> Floats:
    """Cluster the spectra of mono speech in a domain. Return ``(states, bins)`` magnitudes."""
    stft, (forward, inverse) = StftConfig.from_seconds(_WINDOW_SECONDS, sr), DOMAINS[domain]
    points = forward(np.concatenate([abs(stft.transform(normalize_power(x))) for x in signals]))
    rng, state_count = np.random.default_rng(seed), min(state_count, len(points))
    labels = cluster_points(points, state_count, rng, iteration_count=_ITERATION_COUNT)
    return inverse(compute_centroids(points, labels))


@dataclass(frozen=True)
class VqSeparator:
    """Separates two speakers whose sources had unit power before the gains of ``ssr_db``."""

    codebooks: Sequence[Floats]
    domain: str
    estimator: str | Estimator = "optimum"
    ssr_db: float = 0

    def separate_blocks(self, blocks: Iterable[Floats], sr: int) -> Generator[Floats]:
        """Implement `Separator` for a mono mixture, which is held in memory."""
        mixture, stft = np.hstack(list(blocks)), StftConfig.from_seconds(_WINDOW_SECONDS, sr)
        spectra, forward = stft.transform(mixture), DOMAINS[self.domain].forward
        first, second = (
            float(g) * x for g, x in zip(gains(self.ssr_db), self.codebooks, strict=True)
        )
        frames, estimator = forward(abs(spectra[0])).astype("f4"), get_estimator(self.estimator)
        with limit_blas_threads():
            distances = [
                compute_squared_distances(
                    frames,
                    forward(estimator(np.tile(a, (len(second), 1)), second.copy())).astype("f4"),
                )
                for a in first
            ]
        i, j = np.divmod(np.hstack(distances).argmin(axis=1), len(second))
        mask = (first[i] ** 2 + 1e-20) / (first[i] ** 2 + second[j] ** 2 + 2e-20)
        source = stft.invert(mask * spectra, mixture.shape[1])
        yield np.stack([source, mixture - source, np.zeros_like(mixture)])
