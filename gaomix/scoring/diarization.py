"""Score who spoke when by the diarization error rate (DER), which pyannote.metrics computes.

Overlapped speech is scored, once for each speaker. 0.125 s on either side of each reference
boundary is not. Speakers are matched one to one, whatever their names.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import astuple, dataclass
from typing import Any

lazy from pyannote.core import Annotation, Segment, Timeline
lazy from pyannote.metrics.diarization import DiarizationErrorRate

from gaomix.errors import InputError

type Segments = Iterable[tuple[float, float, Hashable]]

RATE_NAMES = ("der", "miss", "false_alarm", "confusion")
_COLLAR_SECONDS = 0.25  # pyannote's collar is the whole width
_MAJOR_SPEAKER_SECONDS = 3


@dataclass(frozen=True)
class DiarizationScore:
    """The errors of one recording, or of several after ``+``.

    ``der`` is the sum of ``miss``, ``false_alarm`` and ``confusion``. These are fractions of
    ``speech_seconds``, the scored reference speech, and NaN if there is none. A speaker count is
    correct if it lies between the number of reference speakers with 3 s of speech and the number
    of all reference speakers.
    """

    speech_seconds: float = 0
    miss_seconds: float = 0
    false_alarm_seconds: float = 0
    confusion_seconds: float = 0
    reference_speaker_count: int = 0
    estimated_speaker_count: int = 0
    correct_count: int = 0
    recording_count: int = 0

    def __add__(self, other: DiarizationScore) -> DiarizationScore:
        return DiarizationScore(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def miss(self) -> float:
        """The fraction of reference speech without a label."""
        return self.miss_seconds / (self.speech_seconds or math.nan)

    @property
    def false_alarm(self) -> float:
        """The labelled time in excess of the reference, as a fraction of the reference speech."""
        return self.false_alarm_seconds / (self.speech_seconds or math.nan)

    @property
    def confusion(self) -> float:
        """The fraction of reference speech that is labelled as another speaker."""
        return self.confusion_seconds / (self.speech_seconds or math.nan)

    @property
    def der(self) -> float:
        """The diarization error rate."""
        return self.miss + self.false_alarm + self.confusion


@dataclass(frozen=True)
class DiarizationEvaluation:
    """The score of each reference recording, by name, and ``notes`` on how they were matched."""

    recordings: dict[str, DiarizationScore]
    notes: list[str]

    @property
    def total(self) -> DiarizationScore:
        """The score of all recordings, each weighted by its speech."""
        return sum(self.recordings.values(), DiarizationScore())


def score_diarization(
    reference: Segments, estimate: Segments, seconds: float | None = None
) -> DiarizationScore:
    """Score ``(start, end, speaker)`` segments, up to ``seconds`` or else the last end time."""
    try:
        metric = DiarizationErrorRate(collar=_COLLAR_SECONDS)
    except ImportError:
        raise InputError(
            'scoring speaker labels needs pyannote.metrics: run pip install ".[diarization]"'
        ) from None
    expected, actual = _build_annotation(reference), _build_annotation(estimate)
    if seconds is None:
        seconds = max((x.end for y in (expected, actual) for x in y.itersegments()), default=0)
    errors = metric(expected, actual, uem=Timeline([Segment(0, seconds)]), detailed=True)
    major_count = sum(duration >= _MAJOR_SPEAKER_SECONDS for _, duration in expected.chart())
    reference_count, estimated_count = len(expected.labels()), len(actual.labels())
    return DiarizationScore(
        speech_seconds=errors["total"],
        miss_seconds=errors["missed detection"],
        false_alarm_seconds=errors["false alarm"],
        confusion_seconds=errors["confusion"],
        reference_speaker_count=reference_count,
        estimated_speaker_count=estimated_count,
        correct_count=int(major_count <= estimated_count <= reference_count),
        recording_count=1,
    )


def _build_annotation(segments: Segments) -> Any:
    """Return a pyannote annotation, in which a speaker's overlapping segments are merged."""
    annotation = Annotation()
    for index, (start, end, speaker) in enumerate(segments):
        annotation[Segment(float(start), float(end)), index] = str(speaker)
    return annotation.support()
