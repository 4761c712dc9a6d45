"""Turn the frames in which speech was detected into speakers' turns."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaomix.arrays import Floats, Indices, Mask
from gaomix.separators.neural.settings import Settings

_ONSET_SECONDS = 0.08  # the detector is late on soft onsets


class Turn(NamedTuple):
    """A time range in seconds, the index of its speaker's output, and a confidence from 0 to 1."""

    start: float
    end: float
    speaker: int
    confidence: float


class Activity(NamedTuple):
    """The frames that may hold speech, by segment. Several segments may share a frame."""

    frames: NDArray[np.int32]
    segment_indices: NDArray[np.int32]
    probabilities: Floats


def find_turns(
    activity: Activity,
    speakers: Indices,
    confidences: Floats,
    frame_seconds: float,
    settings: Settings,
) -> list[Turn]:
    """Return the turns by start time, from each segment's speaker (none if negative).

    A turn's confidence is the mean over its frames of their segments' ``confidences``.
    """
    is_speech, turns = activity.probabilities > settings.speech_threshold, []
    frames, segment_indices = activity.frames[is_speech], activity.segment_indices[is_speech]
    for speaker in np.unique(speakers[speakers >= 0]).tolist():
        own = np.flatnonzero(speakers[segment_indices] == speaker)
        own = own[frames[own].argsort(kind="stable")]
        times, values = frames[own] * frame_seconds, confidences[segment_indices[own]]
        starts = np.flatnonzero(np.diff(times, prepend=-np.inf) > settings.max_pause_seconds)
        for first, stop in itertools.pairwise([*starts, len(own)]):
            start, end = times[first] - _ONSET_SECONDS, times[stop - 1] + frame_seconds / 2
            turns.append(Turn(float(start), float(end), speaker, float(values[first:stop].mean())))
    return sorted(turns)


def clip_turns(turns: Iterable[Turn], seconds: float) -> list[Turn]:
    """Limit turns to a recording of ``seconds``, and round their values to three decimals."""
    last = int(1000 * seconds + 1e-6) / 1000
    clipped = (
        Turn(round(max(start, 0.0), 3), round(min(end, last), 3), speaker, round(confidence, 3))
        for start, end, speaker, confidence in turns
    )
    return sorted(turn for turn in clipped if turn.start < turn.end)


def find_runs(mask: Mask, min_gap: int) -> Indices:
    """Return the start and stop of each run of True, joined across gaps under ``min_gap``."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    gaps = edges[1:-1].reshape(-1, 2)
    kept = gaps[gaps[:, 1] - gaps[:, 0] >= min_gap].ravel()
    return np.concatenate([edges[:1], kept, edges[-1:]]).reshape(-1, 2)
