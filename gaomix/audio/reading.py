"""Read audio as float32, with full scale at 1, on the timeline of its timestamps."""

import math
import os
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, groupby
from numbers import Real
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike
from gaomix.audio.headers import open_checked_file
from gaomix.audio.tracks import MIN_GAP_SECONDS, Track
from gaomix.audio.validation import validate_finite, validate_rate, validate_size
from gaomix.dsp.resampling import resample_blocks
from gaomix.errors import InputError

_BLOCK_LENGTH = 1 << 16
_MAX_TOTAL_GAP_SECONDS = 3600
_OPEN_OPTIONS = {
    "protocol_whitelist": "file",  # a playlist reaches no network
    # Audio may start long after its video. Probing stops as soon as all streams are known.
    "analyzeduration": str(_MAX_TOTAL_GAP_SECONDS * av.time_base),
    "probesize": str(64 << 20),
}


class Audio(NamedTuple):
    """Samples and their rate in Hz."""

    samples: Floats
    sr: int


class AudioFile:
    """An open audio file, from `open_audio`. ``seconds`` is the length it declares, or 0."""

    def __init__(self, path: str, track: Track, pool: Executor) -> None:
        self.path, self._track, self._pool = path, track, pool
        self.sr, self.channels, self.seconds = track.sr, track.channels, track.seconds

    def read_blocks(self) -> Iterator[Floats]:
        """Yield ``(channels, samples)`` blocks to the end of the file, with silence in gaps."""
        blocks, count = self._decode_blocks(), 0
        while (block := self._pool.submit(next, blocks, None).result()) is not None:
            count += block.shape[1]
            validate_finite(block, self.path)
            validate_size(self.channels, count / self.sr, self.path)
            yield block
        if count == 0:
            raise InputError(f"{self.path} is empty: it holds no samples")
        if count < self._track.min_length:
            raise InputError(
                f"{self.path} is truncated or damaged: it holds {count / self.sr:.2f} s "
                f"of the {self.seconds:.2f} s that its header says"
            )

    def _decode_blocks(self) -> Iterator[Floats]:
        """Convert each run of frames between gaps to blocks, after the silence before it."""
        filled, lead_in = 0, None
        for gap_total, run in groupby(self._measure_gaps(), lambda item: item[0]):
            lead_in = gap_total if lead_in is None else lead_in  # a late start is no fault
            for start in range(filled, gap_total, _BLOCK_LENGTH):
                yield np.zeros((self.channels, min(_BLOCK_LENGTH, gap_total - start)), np.float32)
            to_float, filled = av.AudioResampler("flt", frame_size=_BLOCK_LENGTH), gap_total
            for _, frame in chain(run, [(0, None)]):
                for block in to_float.resample(frame):
                    yield np.asarray(block.to_ndarray(), np.float32).reshape(-1, self.channels).T
        if gap_length := filled - (lead_in or 0):
            message = (
                f"{self.path} has {gap_length / self.sr:.2f} s of timestamp gaps, read as silence"
            )
            warnings.warn(message, stacklevel=1)

    def _measure_gaps(self) -> Iterator[tuple[int, av.AudioFrame]]:
        """Yield each frame after the total length of the gaps before it, in samples."""
        gap_total, expected_time = 0, self._track.origin
        for time, frame in self._track.decode_frames():
            if time is not None and time < expected_time - 1:  # the start, or a chained stream's
                expected_time = time
            if time is not None and time > expected_time + MIN_GAP_SECONDS:
                gap_total += round((time - expected_time) * self.sr)
                if self._track.format == "flac":  # its demuxer drops a frame with a wrong CRC
                    raise InputError(f"{self.path} is damaged: bad CRC at {expected_time:.2f} s")
                if gap_total > _MAX_TOTAL_GAP_SECONDS * self.sr:
                    raise InputError(f"{self.path} has timestamp gaps past the limit of 1 hour")
                expected_time = time
            expected_time += frame.samples / self.sr
            frame.pts = None
            yield gap_total, frame


@contextmanager
def open_audio(path: PathLike, *, track: int | None = None) -> Iterator[AudioFile]:
    """Open a file of any supported format, whatever its name says. Tracks count from 1."""
    path = os.fspath(path)
    with _open_container(path) as (container, chain_sample_count, pool):
        yield AudioFile(path, Track(container, track, path, chain_sample_count), pool)


def count_tracks(path: PathLike) -> int:
    """Return the number of audio tracks in a file."""
    with _open_container(os.fspath(path)) as (container, _, _):
        return len(container.streams.audio)


@contextmanager
def _open_container(path: str) -> Iterator[tuple[InputContainer, int, Executor]]:
    """Yield the container, `CheckedFile.chain_sample_count` and the thread that decodes."""
    container = None
    try:
        # PyAV swallows a KeyboardInterrupt, so it runs in a thread, where no signal is handled.
        with open_checked_file(path) as (source, chain_sample_count), ThreadPoolExecutor(1) as pool:
            container = pool.submit(lambda: av.open(source, "r", options=_OPEN_OPTIONS)).result()
            with container, pool:  # the thread must finish before the container closes
                yield container, chain_sample_count, pool
    except av.FFmpegError as error:
        cause = "is not audio, or is" if container is None else "is"
        raise InputError(f"{path} {cause} truncated or damaged") from error


def read_audio(
    path: PathLike, *, sr: int | None = None, seconds: float = math.inf, track: int | None = None
) -> Audio:
    """Read a file, or its first ``seconds``, at its own rate or resampled to ``sr``.

    Mono comes as ``(samples,)``, and more channels as ``(channels, samples)``. A file with several
    audio tracks needs ``track``, which counts from 1. Nothing is clipped or rescaled.
    """
    if not (isinstance(seconds, Real) and seconds > 0):
        raise InputError(f"seconds must be a number above 0; got {seconds!r:.40}")
    with open_audio(path, track=track) as file:
        rate, blocks, count = file.sr if sr is None else validate_rate(sr), [], 0
        for block in resample_blocks(file.read_blocks(), file.sr, rate, file.channels):
            blocks.append(block[:, : int(min(block.shape[1], seconds * rate - count))])
            if (count := count + block.shape[1]) >= seconds * rate:
                break
    samples = np.concatenate(blocks, axis=1)
    return Audio(samples[0] if len(samples) == 1 else samples, rate)
