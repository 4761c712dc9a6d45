"""Find when each speaker speaks, from the levels of a separator's outputs.

A segment is a run of frames that pass the `_FRAME` thresholds, of which enough also pass the
stricter `_CORE` thresholds. All thresholds are relative, so the recording's level does not matter.
"""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from gaomix.arrays import Floats
from gaomix.audio.labels import SpeakerSegment


class Turn(NamedTuple):
    """A time range in seconds, the index of its speaker's output, and a confidence from 0 to 1."""

    start: float
    end: float
    speaker: int
    confidence: float


def label_outputs(blocks: Iterable[Floats], sr: int) -> Generator[Floats, None, list[Turn]]:
    """Pass on a separator's output blocks, and return the turns found in them."""
    detector = ActivityDetector(sr)
    for block in blocks:
        detector.add(block)
        yield block
    return [Turn(*segment, 1.0) for segment in detector.find_segments()]


class _Thresholds(NamedTuple):
    """The minimum level of a speaker's output in a frame, in dB over three references."""

    speech_db: float  # the speaker's own speech level, which rejects breaths and reverberation
    mixture_db: float  # all outputs together, which rejects crosstalk
    noise_db: float  # the mixture's noise floor


_FRAME = _Thresholds(-30, -20, 3)  # speech spans about 30 dB
_CORE = _Thresholds(-20, -10, 10)
_FRAME_SECONDS = 0.02
_MIN_CORE_FRAMES = 5  # a short syllable
_MIN_PAUSE_FRAMES = 15  # a shorter pause does not end a segment, as in NIST's RT evaluations
_SYLLABLE_FRAMES = 9  # a median over these ignores clicks
_NOISE_WINDOW_FRAMES, _SPEECH_WINDOW_FRAMES = 251, 501
_MAX_LEVEL_DROP_DB = 20  # of the local speech level, below that of the whole recording
_MIN_LEVEL_DB = -200  # relative to the loudest frame


class ActivityDetector:
    """Keeps one level for each output and frame of a stream, and no audio but a partial frame."""

    def __init__(self, sr: int) -> None:
        self._sr, self._frame_length = sr, round(_FRAME_SECONDS * sr)
        self._levels_db: list[Floats] = []
        self._remainder: Floats | None = None

    def add(self, outputs: Floats) -> None:
        """Add a ``(speakers + 1, channels, samples)`` block, whose last row is the background."""
        if self._remainder is not None:
            outputs = np.concatenate([self._remainder, outputs], axis=2)
        length = outputs.shape[2] // self._frame_length * self._frame_length
        self._remainder = outputs[..., length:].copy()
        if length:
            frames = outputs[..., :length].reshape(*outputs.shape[:2], -1, self._frame_length)
            centered = frames - frames.mean(axis=3, keepdims=True)
            peak = float(max(centered.max(), -centered.min())) or 1
            centered /= peak  # so that squares cannot overflow or underflow
            with np.errstate(divide="ignore"):
                levels_db = 10 * np.log10(np.vecdot(centered, centered).sum(axis=1))
            self._levels_db.append((levels_db + 20 * np.log10(peak)).astype(np.float32))

    def find_segments(self) -> list[SpeakerSegment[int]]:
        """Return the segments of all speakers by start time. Each names its row's index."""
        if not self._levels_db:
            return []
        levels_db = np.concatenate(self._levels_db, axis=1)
        if (peak_db := levels_db.max()) == -np.inf:
            return []
        levels_db = np.maximum(levels_db - peak_db, _MIN_LEVEL_DB, out=levels_db)
        mixture_db = 10 * np.log10(sum(10 ** (row / 10) for row in levels_db))
        noise_db = minimum_filter1d(maximum_filter1d(mixture_db, 3), _NOISE_WINDOW_FRAMES)
        frame_seconds = self._frame_length / self._sr
        return sorted(
            SpeakerSegment(round(start * frame_seconds, 3), round(stop * frame_seconds, 3), index)
            for index, level_db in enumerate(levels_db[:-1])
            for start, stop in _find_speech(level_db, mixture_db, noise_db)
        )


def _find_speech(level_db: Floats, mixture_db: Floats, noise_db: Floats) -> list[list[int]]:
    """Return the start and stop frame indices of one speaker's segments."""

    def test_frames(thresholds: _Thresholds, speech_db: Floats | float) -> NDArray[np.bool]:
        return (
            (level_db > speech_db + thresholds.speech_db)
            & (level_db > mixture_db + thresholds.mixture_db)
            & (level_db > noise_db + thresholds.noise_db)
        )

    if not (is_audible := test_frames(_CORE, -np.inf)).any():
        return []
    overall_db = np.percentile(level_db[is_audible], 90)
    syllable_db = median_filter(np.where(is_audible, level_db, _MIN_LEVEL_DB), _SYLLABLE_FRAMES)
    local_db = maximum_filter1d(syllable_db, _SPEECH_WINDOW_FRAMES)
    speech_db = local_db.clip(overall_db - _MAX_LEVEL_DROP_DB, overall_db)
    is_core = test_frames(_CORE, speech_db)
    runs = find_runs(test_frames(_FRAME, speech_db), _MIN_PAUSE_FRAMES)
    return [run for run in runs if is_core[slice(*run)].sum() >= _MIN_CORE_FRAMES]


def find_runs(mask: NDArray[np.bool], min_gap: int) -> list[list[int]]:
    """Return the start and stop of each run of True, joined across gaps under ``min_gap``."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    gaps = edges[1:-1].reshape(-1, 2)
    kept = gaps[gaps[:, 1] - gaps[:, 0] >= min_gap].ravel()
    return np.concatenate([edges[:1], kept, edges[-1:]]).reshape(-1, 2).tolist()
