"""The protocol that every separation method implements, and the loop over its outputs."""

import itertools
import math
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from gaomix.arrays import Floats
from gaomix.audio.labels import SpeakerSegment
from gaomix.audio.validation import validate_rate, validate_signal
from gaomix.progress import create_progress_bar, report_progress
from gaomix.separators.turns import Turn

_MAX_SSR_DB = 99


class Separator(Protocol):
    """A separation method, together with what it knows of the speakers."""

    def separate_blocks(
        self, blocks: Iterable[Floats], sr: int
    ) -> Generator[Floats, None, list[Turn] | None]:
        """Turn ``(channels, samples)`` blocks into ``(speakers + 1, channels, samples)`` blocks.

        The last row is the background, and the rows add up to the input. The lengths of the output
        blocks are unrelated to those of the input blocks. The generator's return value is the
        speakers' turns by start time, or None from a method that gives no labels.
        """
        ...


@dataclass(frozen=True)
class Separation:
    """The speakers of a mixture, and what belongs to none of them.

    ``sources`` is ``(speakers, *mixture.shape)``. With ``background``, it adds up to the mixture.
    ``ssr_db`` is the level of the first source over the second, within ±99 dB, or NaN if there are
    fewer than two. ``sr`` is the sample rate. ``segments`` are ``(start, end, speaker)`` in
    seconds, sorted by ``start``, where ``speaker`` is an index into ``sources``. Overlapped speech
    has a segment for each speaker.
    """

    sources: Floats
    ssr_db: float
    background: Floats
    sr: int
    segments: list[SpeakerSegment[int]]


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


class OutputStream:
    """A separator's output blocks, with a progress bar for each pass over the recording.

    ``seconds`` is the input's duration, or 0 if it is unknown. ``turns``, ``ssr_db`` and
    ``sample_count`` describe the outputs once `read_blocks` is exhausted.
    """

    def __init__(
        self,
        separator: Separator,
        blocks: Iterable[Floats],
        sr: int,
        seconds: float,
        progress: bool | None,
    ) -> None:
        self._separator, self._inputs, self._meter = separator, blocks, SsrMeter()
        self._sr, self._seconds, self._progress = sr, seconds, progress
        self._is_input_read = False
        self.turns: list[Turn] = []
        self.sample_count = 0

    @property
    def ssr_db(self) -> float:
        """See `Separation`."""
        return self._meter.ssr_db

    def read_blocks(self) -> Generator[Floats]:
        """Run the separator, and yield its ``(speakers + 1, channels, samples)`` blocks."""
        with closing(self._separate()) as blocks:
            first_block = next(blocks)
            has_second_pass = self._is_input_read and self._progress
            total = round(self._seconds) or None
            with create_progress_bar("Writing", total, "s", has_second_pass) as bar:
                for block in itertools.chain([first_block], blocks):
                    self._meter.add(block[:-1])
                    self.sample_count += block.shape[2]
                    yield block
                    bar.update(self.sample_count // self._sr - bar.n)

    def _separate(self) -> Generator[Floats]:
        turns = yield from self._separator.separate_blocks(self._read_inputs(), self._sr)
        self.turns = turns or []

    def _read_inputs(self) -> Generator[Floats]:
        yield from report_progress(
            self._inputs, "Separating", self._sr, self._seconds, self._progress
        )
        self._is_input_read = True


def run_separator(
    separator: Separator, mixture: ArrayLike, sr: int, *, progress: bool | None = False
) -> Separation:
    """Separate a whole ``(samples,)`` or ``(channels, samples)`` array."""
    sr, array = validate_rate(sr), np.asarray(mixture)
    channels = validate_signal(array, sr, "mixture")
    dtype: Any = np.float32 if array.dtype == np.float32 else np.float64
    length = channels.shape[1]
    blocks = (channels[:, start : start + sr].astype(dtype) for start in range(0, length, sr))
    stream, outputs = OutputStream(separator, blocks, sr, length / sr, progress), np.empty(0, dtype)
    for block in stream.read_blocks():
        if not outputs.size:
            outputs = np.empty((len(block), *channels.shape), dtype)
        outputs[..., stream.sample_count - block.shape[2] : stream.sample_count] = block
    outputs = outputs.reshape(-1, *array.shape)
    segments = [SpeakerSegment(x.start, x.end, x.speaker) for x in stream.turns]
    return Separation(outputs[:-1], stream.ssr_db, outputs[-1], sr, segments)
