"""Collect what the chunks tell about who speaks: a few numbers for each segment, and no audio."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaomix.arrays import Floats, Indices
from gaomix.separators.neural.chunk import SeparatedChunk
from gaomix.separators.neural.network import FRAME_SECONDS
from gaomix.separators.neural.segments import POSSIBLE_SPEECH
from gaomix.separators.turns import Activity

_MIN_CHANNEL_SHARE = 0.97  # of a segment's energy, for it to belong to one channel


class Excerpt(NamedTuple):
    """Where a segment lies in its chunk's sources."""

    source_index: int
    samples: slice


class Pairs(NamedTuple):
    """The ``(pair, 2)`` indices of related segments, and a ``(pair, ...)`` measure of each pair."""

    indices: Indices
    values: Floats


class Evidence(NamedTuple):
    """A recording's segments. The first six arrays have a row for each.

    ``embeddings`` is ``(segment, band, width)``. ``seconds`` is the amount of speech.
    ``shares`` and ``certainties`` are as in `Segment`. ``sides`` is ``(segment, channel)``, with a
    1 where a segment is in one channel alone. ``source_indices`` count the sources of all chunks.

    ``successions`` continue each other, with a strength of 1 within a source and up to 2 as the
    same waveform in two chunks. ``overlaps`` are active at once, with the seconds of that and their
    waveforms' correlation.
    """

    embeddings: Floats
    seconds: Floats
    shares: Floats
    certainties: Floats
    sides: Floats
    source_indices: Indices
    successions: Pairs
    overlaps: Pairs
    activity: Activity
    chunk_count: int


class EvidenceCollector:
    """Builds the `Evidence` of a stream of chunks that share ``overlap_length`` samples."""

    def __init__(self, sr: int, overlap_length: int) -> None:
        self._sr, self._overlap_length = sr, overlap_length
        #: For each chunk, where its segments lie.
        self.excerpts: list[list[Excerpt]] = []
        self._rows: list[tuple[Floats, float, float, float, NDArray[np.bool], int]] = []
        self._activities: list[tuple[NDArray[np.int32], NDArray[np.int32], Floats]] = []
        self._successions: list[tuple[int, int, float]] = []
        self._overlaps: list[tuple[int, int, float, float]] = []
        #: The duration of the chunks so far.
        self.seconds = 0.0
        self._tails: Floats | None = None
        self._sample_offset = self._source_offset = 0

    def add_chunk(self, chunk: SeparatedChunk) -> None:
        """Add the next chunk's segments, and their relations."""
        first_index, frame_length = len(self._rows), FRAME_SECONDS * self._sr
        sample_frames = np.rint(np.arange(chunk.mixture.shape[1]) / frame_length).astype(int)
        sources = (chunk.sources / (np.abs(chunk.sources).max(initial=0) or 1)).astype(np.float32)
        # Each segment's waveform where it is active, and silence elsewhere.
        waveforms = np.empty((len(chunk.segments), *chunk.mixture.shape), np.float32)
        self.excerpts.append([])
        for index, (source_index, span, activity, share, certainty, embeddings) in enumerate(
            chunk.segments
        ):
            samples = slice(round(span.start * frame_length), round(span.stop * frame_length))
            self.excerpts[-1].append(Excerpt(source_index, samples))
            is_active = activity > 0.5
            waveforms[index] = sources[source_index] * is_active.take(sample_frames, mode="clip")
            energies = np.vecdot(waveforms[index], waveforms[index])
            sides = energies > _MIN_CHANNEL_SHARE * energies.sum()
            seconds = FRAME_SECONDS * float(activity[is_active].sum())
            self._rows.append(
                (embeddings, seconds, share, certainty, sides, self._source_offset + source_index)
            )
            frames = np.flatnonzero(activity > POSSIBLE_SPEECH).astype(np.int32)
            self._activities.append(
                (
                    frames + round(self._sample_offset / frame_length),
                    np.full_like(frames, first_index + index),
                    activity[frames].astype(np.float16),
                )
            )
        self._relate_within_chunk(chunk, waveforms, first_index)
        self._relate_to_previous_chunk(waveforms, first_index)
        self.seconds = (self._sample_offset + chunk.mixture.shape[1]) / self._sr
        self._sample_offset += chunk.mixture.shape[1] - self._overlap_length
        self._source_offset += len(sources)

    def _relate_within_chunk(self, chunk: SeparatedChunk, waveforms: Floats, offset: int) -> None:
        for (i, first), (j, second) in itertools.combinations(enumerate(chunk.segments), 2):
            if first.source_index == second.source_index and j == i + 1:
                self._successions.append((offset + i, offset + j, 1))
            elif frame_count := np.sum((first.activity > 0.5) & (second.activity > 0.5)):
                pair = waveforms[[i, j]]
                pair = pair[..., pair.any(axis=1).all(axis=0)].reshape(2, -1)
                correlation = pair[0] @ pair[1] / (np.linalg.norm(pair, axis=1).prod() + 1e-20)
                seconds = frame_count * FRAME_SECONDS
                self._overlaps.append((offset + i, offset + j, seconds, correlation))

    def _relate_to_previous_chunk(self, waveforms: Floats, offset: int) -> None:
        heads = waveforms[..., : self._overlap_length]
        if self._tails is not None:
            norms = [np.linalg.norm(x, axis=(1, 2)) + 1e-10 for x in (self._tails, heads)]
            correlations = np.tensordot(self._tails, heads, ([1, 2], [1, 2])) / np.outer(*norms)
            for i, j in np.argwhere(correlations > 0.5).tolist():
                strength = 2 * correlations[i, j]
                self._successions.append((offset - len(self._tails) + i, offset + j, strength))
        self._tails = waveforms[..., -self._overlap_length :].copy()

    def build_evidence(self) -> Evidence | None:
        """Return the evidence of all chunks, or None if they hold no speech."""
        if not self._rows:
            return None
        embeddings, seconds, shares, certainties, sides, source_indices = zip(
            *self._rows, strict=True
        )
        successions = np.reshape(self._successions, (-1, 3))
        overlaps = np.reshape(self._overlaps, (-1, 4))
        return Evidence(
            np.stack(embeddings),
            np.array(seconds, np.float32),
            np.array(shares, np.float32),
            np.array(certainties),
            np.array(sides, np.float32),
            np.array(source_indices),
            Pairs(successions[:, :2].astype(int), successions[:, 2]),
            Pairs(overlaps[:, :2].astype(int), overlaps[:, 2:]),
            Activity(*map(np.concatenate, zip(*self._activities, strict=True))),
            len(self.excerpts),
        )
