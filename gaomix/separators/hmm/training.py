"""Learn a speaker's codebooks by k-means, and count their transitions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.dsp.kmeans import Labels, cluster_points, compute_centroids
from gaomix.dsp.resampling import NARROWBAND_RATE, resample
from gaomix.dsp.stft import StftConfig
from gaomix.parallel import map_in_threads
from gaomix.progress import create_progress_bar
from gaomix.separators.hmm.codebook import Codebook, SpeakerHmm, StftResolution
from gaomix.separators.hmm.features import compress_magnitudes, get_pooling_matrix

STFTS = (StftConfig(480, 192), StftConfig(640, 256))
LEVEL_STATE_COUNT, COARSE_STATE_COUNT, FINE_STATE_COUNT = 40, 96, 1536
_SPEEDS = (1, 0.96, 1.04, 1, 0.96, 1.04)  # copies at other pitches, each at another frame offset
_SEGMENT_SECONDS = 20
_MAX_SECONDS = 2 * 3600  # of all copies together; beyond it, a random sample of them is used
_DIMENSION_COUNT, _ITERATION_COUNT = 64, 5


def train_hmm(speech: Sequence[Floats], sr: int, *, seed: int, progress: bool | None) -> SpeakerHmm:
    """Learn from mono recordings of unit power."""
    length = _SEGMENT_SECONDS * sr
    segments = [x[start : start + length] for x in speech for start in range(0, len(x), length)]
    probability = _MAX_SECONDS * sr / (sum(map(len, speech)) * len(_SPEEDS))
    rng = np.random.default_rng(seed)
    selected = [(x, n) for x in segments for n in range(len(_SPEEDS)) if rng.random() < probability]

    with create_progress_bar("Training", 3 * len(STFTS) + 1, "step", progress) as bar:

        def train_codebooks(index: int) -> list[Codebook]:
            stft, rng, codebooks = STFTS[index], np.random.default_rng([seed, index]), []
            frames = _compute_frames(selected, sr, stft)
            points = frames @ _find_projection(frames, stft)
            bar.update()
            sizes = [COARSE_STATE_COUNT, min(FINE_STATE_COUNT, len(frames) // 6), LEVEL_STATE_COUNT]
            for size in sizes if index == 0 else sizes[:2]:
                labels = cluster_points(points, size, rng, iteration_count=_ITERATION_COUNT)
                centroids = compute_centroids(frames, labels)
                codebooks.append(Codebook(stft, centroids, _count_transitions(labels)))
                bar.update()
            return codebooks

        groups = list(map_in_threads(train_codebooks, range(len(STFTS))))
    return SpeakerHmm(groups[0][2], tuple(StftResolution(*group[:2]) for group in groups))


def _compute_frames(copies: list[tuple[Floats, int]], sr: int, stft: StftConfig) -> Floats:
    """Return the compressed magnitudes of each (segment, index into `_SPEEDS`), in sequence."""
    frames = []
    for segment, index in copies:
        signal = resample(segment, sr * _SPEEDS[index], NARROWBAND_RATE)
        offset = index * stft.hop_length // len(_SPEEDS)
        frames.append(compress_magnitudes(stft.transform(signal[None, offset:])))
    return np.concatenate(frames)


def _find_projection(frames: Floats, stft: StftConfig) -> Floats:
    """Return the map from frames to their features' principal axes, where clustering is fast."""
    pooling = get_pooling_matrix(stft)
    sample = frames[:: 1 + len(frames) // 10_000] @ pooling
    return pooling @ np.linalg.eigh(sample.T @ sample)[1][:, -_DIMENSION_COUNT:]


def _count_transitions(labels: Labels) -> NDArray[np.uint32]:
    size = labels.max() + 1
    counts = np.bincount(labels[:-1] * size + labels[1:], minlength=size**2)
    return counts.reshape(size, size).astype(np.uint32)
