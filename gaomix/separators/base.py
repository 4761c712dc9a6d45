"""The protocol that every separation method implements, and its result."""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from gaomix.audio.labels import SpeakerSegment
from gaomix.audio.validation import validate_rate, validate_signal
from gaomix.progress import report_progress
from gaomix.separators.activity import ActivityDetector
from gaomix_core import Floats

_MAX_SSR_DB = 99


class Separator(Protocol):
    """A separation method, together with what it knows of the speakers."""

    def separate_blocks(self, blocks: Iterable[Floats], sr: int) -> Generator[Floats]:
        """Turn ``(channels, samples)`` blocks into ``(speakers + 1, channels, samples)`` blocks.

        The last row is the background, and the rows add up to the input. The lengths of the output
        blocks are unrelated to those of the input blocks.
        """
        ...


@dataclass(frozen=True)
class Separation:
    """The speakers of a mixture, and what belongs to none of them.

    ``sources`` is ``(speakers, *mixture.shape)``. With ``background``, it adds up to the mixture.
    ``ssr_db`` is the level of the first source over the second, within ±99 dB, or NaN if there is
    only one. ``sr`` is the sample rate.
    """

    sources: Floats
    ssr_db: float
    background: Floats
    sr: int

    @cached_property
    def segments(self) -> list[SpeakerSegment[int]]:
        """Who spoke when: ``(start, end, speaker)`` in seconds, sorted by ``start``.

        ``speaker`` is an index into ``sources``. Overlapped speech has a segment for each speaker.
        """
        detector, rows = ActivityDetector(self.sr), [*self.sources, self.background]
        for start in range(0, self.background.shape[-1], self.sr):
            detector.add(np.stack([np.atleast_2d(x[..., start : start + self.sr]) for x in rows]))
        return detector.find_segments()


class SsrMeter:
    """Measures the level of the first source over the second in a stream, at any scale."""

    def __init__(self) -> None:
        self._log_energies = np.full(2, -np.inf)

    def add(self, sources: Floats) -> None:
        """Add a ``(speakers, channels, samples)`` block."""
        if len(sources) < 2:
            self._log_energies[:] = math.nan
            return
        centered = (sources[:2] - sources[:2].mean(axis=2, keepdims=True)).reshape(2, -1)
        if peak := float(max(centered.max(), -centered.min())):
            centered /= peak
            products = (centered @ centered.T).astype(np.float64)
            # A soft mask moves part of each source's energy into the outputs' correlation.
            energies = products.diagonal() + 0.5 * max(0, products[0, 1]) + 1e-30
            log_energies = np.log(energies) + 2 * np.log(peak)
            self._log_energies = np.logaddexp(self._log_energies, log_energies)

    @property
    def ssr_db(self) -> float:
        """The ratio so far: 0 for silence, and NaN for a single source."""
        first, second = 10 / np.log(10) * self._log_energies
        return 0.0 if first == second else float(np.clip(first - second, -_MAX_SSR_DB, _MAX_SSR_DB))


def run_separator(
    separator: Separator, mixture: ArrayLike, sr: int, *, progress: bool | None = False
) -> Separation:
    """Separate a whole ``(samples,)`` or ``(channels, samples)`` array."""
    sr, array = validate_rate(sr), np.asarray(mixture)
    channels = validate_signal(array, sr, "mixture")
    dtype: Any = np.float32 if array.dtype == np.float32 else np.float64
    length = channels.shape[1]
    blocks = (channels[:, start : start + sr].astype(dtype) for start in range(0, length, sr))
    outputs, offset, meter = np.empty(0, dtype), 0, SsrMeter()
    reported = report_progress(blocks, "Separating", sr, length / sr, progress)
    for block in separator.separate_blocks(reported, sr):
        if offset == 0:
            outputs = np.empty((len(block), *channels.shape), dtype)
        outputs[..., offset : offset + block.shape[2]] = block
        offset += block.shape[2]
        meter.add(block[:-1])
    outputs = outputs.reshape(-1, *array.shape)
    return Separation(outputs[:-1], meter.ssr_db, outputs[-1], sr)
