"""Parse time ranges, and read each speaker's ranges from a recording."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.resampling import WIDEBAND_RATE, resample_blocks
from gaomix.errors import InputError
lazy from gaomix.audio.reading import open_audio

type TimeRange = tuple[float, float]

_TIME = r"\s*(?:\d+:){0,2}\d+(?:\.\d+)?\s*"
_TIME_RANGES = re.compile(f"{_TIME}[-–]{_TIME}(?:,{_TIME}[-–]{_TIME})*")
_MAX_SAMPLE_COUNT = 300 * WIDEBAND_RATE  # of one speaker; the HMM gains little from more
_END_TOLERANCE_SECONDS = 1  # a player rounds the duration that it shows


def parse_time_ranges(text: str) -> list[TimeRange]:
    """Parse text such as "5-20.5,1:00-1:02:03" into seconds. Other text gives an empty list."""
    if not _TIME_RANGES.fullmatch(text):
        return []
    times = [
        sum(float(part) * 60**power for power, part in enumerate(reversed(time.split(":"))))
        for time in re.split("[-–,]", text)
    ]
    return list(zip(times[::2], times[1::2], strict=True))


def validate_end_time(end: float, seconds: float, range_name: str, recording_name: str) -> None:
    """Refuse a time range that ends after a recording of ``seconds``."""
    if end > seconds + _END_TOLERANCE_SECONDS:
        raise InputError(
            f"{range_name} ends at {end:g} s, but {recording_name} lasts {seconds:.1f} s"
        )


def read_solo_speech(
    path: Path, speaker_ranges: Sequence[Sequence[TimeRange]], track: int | None
) -> list[Floats]:
    """Return, for each speaker, the 16 kHz samples that lie in no other speaker's ranges."""
    last_end = max(end for ranges in speaker_ranges for _, end in ranges)
    bounds = [np.reshape(ranges, (-1, 2)) * WIDEBAND_RATE for ranges in speaker_ranges]
    with open_audio(path, track=track) as file:
        excerpts = [[np.zeros((file.channels, 0), np.float32)] for _ in bounds]
        sample_counts, offset = np.zeros(len(bounds), int), 0
        for block in resample_blocks(file.read_blocks(), file.sr, WIDEBAND_RATE, file.channels):
            masks = np.array([_mark_ranges(x - offset, block.shape[1]) for x in bounds])
            masks &= masks.sum(axis=0) == 1
            for index in np.flatnonzero(sample_counts < _MAX_SAMPLE_COUNT):
                excerpts[index].append(block[:, masks[index]])
            sample_counts += masks.sum(axis=1)
            if (offset := offset + block.shape[1]) >= last_end * WIDEBAND_RATE:
                break
    validate_end_time(last_end, offset / WIDEBAND_RATE, "a time range", str(path))
    return [np.concatenate(parts, axis=1)[:, :_MAX_SAMPLE_COUNT] for parts in excerpts]


def _mark_ranges(bounds: Floats, length: int) -> np.ndarray:
    """Return a mask of ``length`` samples, which is True within ``(start, stop)`` ``bounds``."""
    mask, indices = np.zeros(length, bool), bounds.clip(0, length).round().astype(int)
    for start, stop in indices[indices[:, 0] < indices[:, 1]]:
        mask[start:stop] = True
    return mask
