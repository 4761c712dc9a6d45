"""Separate any speakers: chunk by chunk into a spool file, then link, then join."""

import itertools
import numbers
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.chunking import Chunking
from gaomix.errors import InputError
from gaomix.parallel import CORE_COUNT, map_in_threads
from gaomix.separators.activity import Turn, label_outputs
from gaomix.separators.neural.chunk import SeparatedChunk, separate_chunk
from gaomix.separators.neural.clustering import MAX_SPEAKER_COUNT
from gaomix.separators.neural.linking import Linker

CHUNKING = Chunking(seconds=5.12, overlap_seconds=1.024, max_seconds=6.4)
_SPOOL_MEMORY_BYTES = 1 << 25
_MAX_THREAD_COUNT = 8


@dataclass(frozen=True)
class NeuralSeparator:
    """The speaker-independent separator. `gaomix.separate` describes its outputs.

    ``enrollments`` are the embeddings of known speakers. A long recording's sources wait in a
    temporary file in ``spool_directory``, by default the system's.
    """

    enrollments: Sequence[Floats] = ()
    speaker_count: int | None = None
    spool_directory: str | None = None

    def __post_init__(self) -> None:
        count = self.speaker_count
        if count is None:
            return
        if isinstance(count, bool) or not (
            isinstance(count, numbers.Integral) and 1 <= count <= MAX_SPEAKER_COUNT
        ):
            raise InputError(
                f"speaker_count must be a whole number from 1 to {MAX_SPEAKER_COUNT}; got {count!r}"
            )
        if count < len(self.enrollments):
            raise InputError(
                f"speaker_count is {count}, which is less than the {len(self.enrollments)} models"
            )

    def separate_blocks(
        self, blocks: Iterable[Floats], sr: int
    ) -> Generator[Floats, None, list[Turn]]:
        """Implement `Separator`. The first block comes when the whole input has been read."""
        linker = Linker(sr, CHUNKING.get_overlap_length(sr))
        with tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES, dir=self.spool_directory) as spool:
            for chunk in self._separate_chunks(CHUNKING.split(blocks, sr), sr):
                linker.add_chunk(chunk)
                np.save(spool, np.concatenate([chunk.sources, chunk.mixture[None]]))
            spool.seek(0)
            return (
                yield from label_outputs(
                    CHUNKING.join(self._assemble_chunks(spool, linker), sr), sr
                )
            )

    def _separate_chunks(self, chunks: Iterator[Floats], sr: int) -> Iterator[SeparatedChunk]:
        first_chunks = list(itertools.islice(chunks, 2))
        source_count = None
        if self.speaker_count and (self.speaker_count <= 2 or len(first_chunks) == 1):
            source_count = 2 if self.speaker_count <= 2 else 3
        # Two chunks are in progress at a time, so that one's serial steps leave no core idle.
        with ThreadPoolExecutor(min(CORE_COUNT, _MAX_THREAD_COUNT)) as pool:
            yield from map_in_threads(
                lambda chunk: separate_chunk(
                    chunk,
                    sr,
                    pool.map,
                    source_count=source_count,
                    has_enrollments=bool(self.enrollments),
                ),
                itertools.chain(first_chunks, chunks),
                worker_count=2,
            )

    def _assemble_chunks(self, spool: IO[bytes], linker: Linker) -> Iterator[Floats]:
        """Add each segment to its output. The background is what the outputs leave."""
        output_indices, output_count = linker.assign_outputs(self.enrollments, self.speaker_count)
        indices = iter(output_indices)
        for excerpts in linker.excerpts:
            rows = np.load(spool)
            outputs = np.zeros((output_count + 1, *rows.shape[1:]), rows.dtype)
            for source_index, span in excerpts:
                outputs[next(indices), :, span] += rows[source_index, :, span]
            outputs[-1] = rows[-1] - outputs[:-1].sum(axis=0)
            yield outputs
