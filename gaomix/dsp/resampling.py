"""Change the sample rate of signals and streams."""

from collections.abc import Iterator

import numpy as np
import soxr

from gaomix.arrays import Floats

NARROWBAND_RATE = 8000  # of the thesis and the HMM
WIDEBAND_RATE = 16000  # of the networks


def resample(signal: Floats, sr: float, target_rate: float) -> Floats:
    """Change the rate of ``(samples,)`` or ``(channels, samples)``."""
    return signal if sr == target_rate else soxr.resample(signal.T, sr, target_rate).T


def resample_blocks(
    blocks: Iterator[Floats], sr: int, target_rate: int, channel_count: int
) -> Iterator[Floats]:
    """Change the rate of a stream, so that a long file is never held at its own rate."""
    if sr == target_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(sr, target_rate, channel_count)
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block.T)).T
    yield stream.resample_chunk(np.zeros((0, channel_count), np.float32), last=True).T
