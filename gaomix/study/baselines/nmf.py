"""The baseline: supervised NMF under the KL divergence, with clustered exemplars as atoms."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.kmeans import cluster_points, compute_centroids
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.resampling import NARROWBAND_RATE, resample
from gaomix.dsp.stft import StftConfig
from gaomix.parallel import limit_blas_threads
from gaomix.separators.analysis import AnalysisChunk

_STFT = StftConfig.from_seconds(0.064, NARROWBAND_RATE)
_ATOM_COUNT, _ITERATION_COUNT = 1000, 100
_BATCH_SIZE, _PRUNING_INTERVAL = 16, 5  # frames, and iterations
_MIN_WEIGHT_RATIO = 0.02  # to a frame's largest weight


@limit_blas_threads()
def train_dictionary(
    signals: Iterable[Floats], sr: int = NARROWBAND_RATE, *, seed: int = 0
) -> Floats:
    """Cluster the spectral shapes of mono speech, without its quietest quarter of frames."""
    speech = (normalize_power(resample(x, sr, NARROWBAND_RATE)) for x in signals)
    spectra = np.concatenate([abs(_STFT.transform(x)) for x in speech])
    norms = np.linalg.norm(spectra, axis=1)
    is_active = norms > np.quantile(norms, 0.25)
    shapes, rng = np.sqrt(spectra[is_active] / norms[is_active, None]), np.random.default_rng(seed)
    labels = cluster_points(shapes, min(_ATOM_COUNT, len(shapes)), rng, iteration_count=8)
    atoms = compute_centroids(shapes, labels) ** 2
    return atoms / atoms.sum(axis=1, keepdims=True)


def fit_activations(observed: Floats, atoms: Floats) -> Floats:
    """Return the ``(frames, atoms)`` weights, by multiplicative updates. Each atom sums to 1.

    Neighboring frames use few of the atoms. An atom is dropped if it would stay negligible in
    every frame, even at its present rate of growth.
    """
    activations = np.zeros((len(observed), len(atoms)), np.float32)
    indices, weights = np.arange(len(atoms)), np.ones_like(activations)
    for iteration in range(1, _ITERATION_COUNT + 1):
        growth = observed / (weights @ atoms + 1e-9) @ atoms.T
        weights *= growth
        np.maximum(weights, 1e-12, out=weights)  # subnormal numbers are slow
        if iteration % _PRUNING_INTERVAL == 0 and iteration < _ITERATION_COUNT:
            forecast = weights * growth.clip(0.9, 2) ** min(_ITERATION_COUNT - iteration, 50)
            is_kept = (forecast > _MIN_WEIGHT_RATIO * weights.max(axis=1, keepdims=True)).any(0)
            is_kept[weights.argmax(axis=1)] = True
            indices, atoms, weights = indices[is_kept], atoms[is_kept], weights[:, is_kept]
    activations[:, indices] = weights
    return activations


@dataclass(frozen=True)
class NmfSeparator:
    """Fits one dictionary per speaker to the mixture, and applies Wiener masks."""

    dictionaries: Sequence[Floats]

    def separate_blocks(self, blocks: Iterable[Floats], sr: int) -> Generator[Floats]:
        """Implement `Separator` for a mixture that is held in memory."""
        mixture = np.hstack(list(blocks))
        chunk = AnalysisChunk(mixture, sr, NARROWBAND_RATE)
        spectra = _STFT.transform(chunk.signal)
        atoms, observed = np.concatenate(self.dictionaries), abs(spectra).mean(axis=0)
        batches = np.split(observed, range(_BATCH_SIZE, len(observed), _BATCH_SIZE))
        with limit_blas_threads():
            activations = np.concatenate([fit_activations(x, atoms) for x in batches])
        parts = np.split(activations, np.cumsum([len(x) for x in self.dictionaries])[:-1], axis=1)
        power = np.square(list(map(np.matmul, parts, self.dictionaries, strict=True))) + 1e-20
        sources = [
            chunk.synthesize(mask * spectra, spectra, _STFT) for mask in power / power.sum(0)
        ]
        yield np.stack([*sources, mixture - sum(sources)])
