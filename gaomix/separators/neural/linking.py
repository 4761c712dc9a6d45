"""Collect the segments of all chunks, and decide to which output each belongs."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse

from gaomix.arrays import Floats
from gaomix.dsp.kmeans import Labels
from gaomix.separators.neural.chunk import SeparatedChunk
from gaomix.separators.neural.clustering import (
    MAX_SPEAKER_COUNT,
    Clusters,
    cluster_segments,
)
from gaomix.separators.neural.enrollment import identify_speakers
from gaomix.separators.neural.segments import FRAME_SECONDS

BACKGROUND = -1

# Affinities: the log odds that two segments share a speaker.
_SAME_SOURCE = 0.06  # one follows the other in a source
_OTHER_SOURCE = -0.22  # they are in different sources of a chunk
_SIMULTANEOUS = -0.4  # for each second in which both are active
_CONTINUITY = 0.06  # they are the same waveform where two chunks overlap


class Excerpt(NamedTuple):
    """Where a segment lies in its chunk's sources."""

    source_index: int
    samples: slice


class Linker:
    """Keeps an embedding and a few numbers for each segment, and no audio but one overlap."""

    def __init__(self, sr: int, overlap_length: int) -> None:
        self._sr, self._overlap_length = sr, overlap_length
        #: For each chunk, where its segments lie.
        self.excerpts: list[list[Excerpt]] = []
        self._embeddings: list[Floats] = []
        self._seconds: list[float] = []
        self._onsets: list[float] = []  # in seconds
        self._edges: list[tuple[int, int, float]] = []
        self._tails: Floats | None = None
        self._sample_offset = 0

    def add_chunk(self, chunk: SeparatedChunk) -> None:
        """Add the next chunk's segments, and their affinities."""
        first_index, frame_length = len(self._seconds), FRAME_SECONDS * self._sr
        self.excerpts.append([])
        waveforms = np.zeros((len(chunk.segments), *chunk.mixture.shape), np.float32)
        peak = np.abs(chunk.sources).max(initial=0) or 1
        for segment, waveform in zip(chunk.segments, waveforms, strict=True):
            span = slice(
                round(segment.frames.start * frame_length),
                round(segment.frames.stop * frame_length),
            )
            self.excerpts[-1].append(Excerpt(segment.source_index, span))
            waveform[:, span] = chunk.sources[segment.source_index, :, span] / peak
            active_seconds = segment.voice_activity_mask.sum() * FRAME_SECONDS
            self._seconds.append(active_seconds * segment.share)
            weight = self._seconds[-1] * np.sqrt(1 + 1.5 / max(active_seconds, 0.3))
            self._embeddings.append(np.float32(weight) * segment.embeddings)
            self._onsets.append(
                self._sample_offset / self._sr + segment.onset_frame * FRAME_SECONDS
            )
        self._link_within_chunk(chunk, waveforms, first_index)
        self._link_to_previous_chunk(waveforms, first_index)
        self._sample_offset += chunk.mixture.shape[1] - self._overlap_length

    def _link_within_chunk(
        self, chunk: SeparatedChunk, waveforms: Floats, first_index: int
    ) -> None:
        correlations = _correlate(waveforms, waveforms)
        for (i, first), (j, second) in itertools.combinations(enumerate(chunk.segments), 2):
            edge = first_index + i, first_index + j
            if first.source_index != second.source_index:
                shorter = min(1, *(self._seconds[index] for index in edge))
                overlap = np.sum(first.voice_activity_mask & second.voice_activity_mask)
                affinity = _OTHER_SOURCE * shorter + _SIMULTANEOUS * overlap * FRAME_SECONDS
                # Correlated sources are one speaker whom the network has divided.
                self._edges.append((*edge, affinity * np.clip(1 - 2 * correlations[i, j], 0, 1)))
            elif j == i + 1:
                self._edges.append((*edge, _SAME_SOURCE))

    def _link_to_previous_chunk(self, waveforms: Floats, first_index: int) -> None:
        if self._tails is not None:
            correlations = _correlate(self._tails, waveforms[..., : self._overlap_length])
            for i, j in np.argwhere(correlations > 0.1):
                edge = first_index - len(self._tails) + int(i), first_index + int(j)
                self._edges.append((*edge, _CONTINUITY * correlations[i, j] ** 2))
        self._tails = waveforms[..., -self._overlap_length :].copy()

    def assign_outputs(
        self, enrollments: Sequence[Floats], speaker_count: int | None
    ) -> tuple[Labels, int]:
        """Return each segment's output index or `BACKGROUND`, and the number of outputs."""
        output_count = max(1, len(enrollments), speaker_count or 0)
        if not self._seconds:
            return np.empty(0, np.intp), output_count
        embeddings, seconds = np.stack(self._embeddings), np.array(self._seconds, np.float32)
        edges = np.array(self._edges, np.float32).reshape(-1, 3)
        affinities = scipy.sparse.csr_array(
            (edges[:, 2], edges[:, :2].T.astype(int)), (len(seconds),) * 2
        )
        segments = Clusters(embeddings[:, 0], seconds, affinities + affinities.T)
        is_open_set = has_further_outputs(len(enrollments), speaker_count)
        expected_count = MAX_SPEAKER_COUNT if is_open_set else len(enrollments)
        labels = cluster_segments(segments, speaker_count, expected_count)

        outputs: dict[int, int] = {}
        if enrollments:
            narrowband = segments._replace(embeddings=embeddings[:, 1])
            labels, outputs = identify_speakers(narrowband, labels, enrollments)
        if is_open_set:
            others = [x for x in self._sort_by_appearance(labels) if x not in outputs]
            outputs |= {label: len(enrollments) + n for n, label in enumerate(others)}
            output_count = max(output_count, len(enrollments) + len(others))
        return np.array([outputs.get(label, BACKGROUND) for label in labels]), output_count

    def _sort_by_appearance(self, labels: Labels) -> list[int]:
        """Order the speakers by their first segment that is more than a faint trace."""
        seconds, onsets = np.array(self._seconds), np.array(self._onsets)

        def find_onset(label: int) -> float:
            is_own = labels == label
            return onsets[is_own & (seconds >= min(0.2, seconds[is_own].max()))].min()

        return sorted(range(labels.max() + 1), key=find_onset)


def has_further_outputs(model_count: int, speaker_count: int | None) -> bool:
    """Tell whether speakers without a model get outputs, instead of going to the background."""
    return model_count < 2 or (speaker_count or 0) > model_count


def _correlate(first: Floats, second: Floats) -> Floats:
    """Return the correlation of each waveform of ``first`` with each of ``second``.

    A waveform that is faint beside the others in its group correlates with nothing.
    """
    axes = ([1, 2], [1, 2])
    energies = [np.square(x).sum(axis=(1, 2)) for x in (first, second)]
    norms = [np.sqrt(x + 0.002 * x.sum() + 1e-3) for x in energies]
    return np.tensordot(first, second, axes) / np.outer(*norms)
