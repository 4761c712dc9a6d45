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
from gaomix.parallel import CORE_COUNT, limit_blas_threads, map_in_threads
from gaomix.separators.neural.chunk import SeparatedChunk, separate_chunk
from gaomix.separators.neural.evidence import EvidenceCollector, Excerpt
from gaomix.separators.neural.linking import MAX_SPEAKER_COUNT, Links, link_segments
from gaomix.separators.neural.settings import SETTINGS
from gaomix.separators.turns import Turn, clip_turns

CHUNKING = Chunking(seconds=5.12, overlap_seconds=0.512, max_seconds=6.4)
_SPOOL_MEMORY_BYTES = 1 << 25
_MAX_THREAD_COUNT = 8


@dataclass(frozen=True)
class NeuralSeparator:
    """The speaker-independent separator. `gaomix.separate` describes its outputs.

    ``enrollments`` are the embeddings of known speakers. A long recording's sources wait in a
    temporary file in ``spool_directory``, by default the system's.
    """

    enrollments: Sequence[Floats] = ()
    speaker_count: int | tuple[int, int] | None = None
    spool_directory: str | None = None

    def __post_init__(self) -> None:
        if self.count_range and self.count_range[1] < len(self.enrollments):
            raise InputError(
                f"speaker_count is {self.speaker_count}, "
                f"which is less than the {len(self.enrollments)} models"
            )

    @property
    def count_range(self) -> tuple[int, int] | None:
        """``speaker_count`` as ``(minimum, maximum)``."""
        count = self.speaker_count
        if count is None:
            return None
        bounds = count if isinstance(count, tuple | list) else (count, count)
        is_integral = all(isinstance(x, numbers.Integral) and type(x) is not bool for x in bounds)
        if is_integral and len(bounds) == 2 and 1 <= bounds[0] <= bounds[1] <= MAX_SPEAKER_COUNT:
            return int(bounds[0]), int(bounds[1])
        raise InputError(
            f"speaker_count must be a whole number from 1 to {MAX_SPEAKER_COUNT}, "
            f"or a (minimum, maximum) of two such numbers; got {count!r}"
        )

    def separate_blocks(
        self, blocks: Iterable[Floats], sr: int
    ) -> Generator[Floats, None, list[Turn]]:
        """Implement `Separator`. The first block comes when the whole input has been read."""
        collector = EvidenceCollector(sr, CHUNKING.get_overlap_length(sr))
        with tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES, dir=self.spool_directory) as spool:
            for chunk in self.separate_chunks(blocks, sr):
                collector.add_chunk(chunk)
                np.save(spool, np.concatenate([chunk.sources, chunk.mixture[None]]))
            with limit_blas_threads():
                evidence = collector.build_evidence()
                links = link_segments(evidence, self.enrollments, self.count_range, SETTINGS)
            spool.seek(0)
            yield from CHUNKING.join(_assemble_chunks(spool, collector.excerpts, links), sr)
        return clip_turns(links.turns, collector.seconds)

    def separate_chunks(self, blocks: Iterable[Floats], sr: int) -> Iterator[SeparatedChunk]:
        """Run the first pass: cut the stream into chunks, and separate each."""
        chunks = CHUNKING.split(blocks, sr)
        first_chunks = list(itertools.islice(chunks, 2))
        min_count, max_count = self.count_range or (1, MAX_SPEAKER_COUNT)
        source_count = 3 if min_count >= 3 and len(first_chunks) == 1 else None
        # Two chunks are in progress at a time, so that one's serial steps leave no core idle.
        with ThreadPoolExecutor(min(CORE_COUNT, _MAX_THREAD_COUNT)) as pool:
            yield from map_in_threads(
                lambda chunk: separate_chunk(
                    chunk,
                    sr,
                    pool.map,
                    source_count=2 if max_count <= 2 else source_count,
                    has_enrollments=bool(self.enrollments),
                ),
                itertools.chain(first_chunks, chunks),
                worker_count=2,
            )


def _assemble_chunks(
    spool: IO[bytes], excerpts: Sequence[Sequence[Excerpt]], links: Links
) -> Iterator[Floats]:
    """Add each segment to its output. The background is what the outputs leave."""
    indices = iter(links.output_indices)
    for chunk_excerpts in excerpts:
        rows = np.load(spool)
        outputs = np.zeros((links.output_count + 1, *rows.shape[1:]), rows.dtype)
        for source_index, span in chunk_excerpts:
            outputs[next(indices), :, span] += rows[source_index, :, span]
        outputs[-1] = rows[-1] - outputs[:-1].sum(axis=0)
        yield outputs
