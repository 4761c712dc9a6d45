"""Cut a stream into overlapping chunks, and join processed chunks by cross-fading.

Samples run along the last axis.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from gaomix.arrays import Floats


@dataclass(frozen=True)
class Chunking:
    """Chunks of ``seconds`` that share ``overlap_seconds`` with each neighbor.

    The last chunk may last up to ``max_seconds``. A longer remainder is divided evenly into two
    chunks, so that no chunk is very short unless the stream is.
    """

    seconds: float
    overlap_seconds: float
    max_seconds: float

    def get_overlap_length(self, sr: int) -> int:
        """Return the number of samples that neighboring chunks share."""
        return round(self.overlap_seconds * sr)

    def split(self, blocks: Iterable[Floats], sr: int) -> Iterator[Floats]:
        """Regroup blocks of any lengths into chunks."""
        length, overlap = round(self.seconds * sr), self.get_overlap_length(sr)
        pending: list[Floats] = []
        for block in blocks:
            pending.append(block)
            while sum(part.shape[-1] for part in pending) > 2 * length - overlap:
                joined = pending[0] if len(pending) == 1 else np.concatenate(pending, axis=-1)
                yield joined[..., :length]
                pending = [joined[..., length - overlap :]]
        remainder = np.concatenate(pending, axis=-1)
        if remainder.shape[-1] > self.max_seconds * sr:
            length = (remainder.shape[-1] + overlap) // 2
            yield remainder[..., :length]
            remainder = remainder[..., length - overlap :]
        yield remainder

    def join(self, chunks: Iterable[Floats], sr: int) -> Generator[Floats]:
        """Invert `split`, with a linear cross-fade over each overlap. The chunks are modified."""
        overlap = self.get_overlap_length(sr)
        fade_out = 1 - (np.arange(overlap, dtype=np.float32) + 0.5) / overlap
        tail = None
        for chunk in chunks:
            if tail is not None:
                chunk[..., :overlap] += fade_out * (tail - chunk[..., :overlap])
            if chunk.shape[-1] > overlap:
                yield chunk[..., :-overlap]
            tail = chunk[..., -overlap:]
        if tail is not None:
            yield tail
