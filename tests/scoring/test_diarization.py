import math
import subprocess
import sys
from dataclasses import astuple

import pytest

from gaomix.scoring.diarization import score_diarization

REFERENCE = [(0, 10, "ann"), (8, 20, "bo")]


def test_each_error_has_the_duration_computed_by_hand():
    estimate = [(0, 6, 1), (5, 10, 1), (10, 16, 0), (16, 20, 1), (21, 22, 0)]
    score = score_diarization(REFERENCE, estimate)
    # The collars remove 0.5 s of each speaker: 0.125 s at each end, 0.25 s at the other's boundary.
    assert astuple(score) == pytest.approx((21, 1.75, 1, 3.875, 2, 2, 1, 1))
    assert score.der == pytest.approx(6.625 / 21)
    assert score_diarization(REFERENCE, estimate, seconds=20).false_alarm == 0


def test_a_sum_weights_recordings_by_their_speech():
    total = score_diarization(REFERENCE, REFERENCE) + score_diarization([(0, 7.25, "cy")], [])
    assert (total.der, total.correct_count, total.recording_count) == (0.25, 1, 2)
    assert math.isnan(score_diarization([], REFERENCE).der)


@pytest.mark.parametrize(("speaker_count", "is_correct"), [(1, 0), (2, 1), (3, 1), (4, 0)])
def test_a_speaker_with_under_3_seconds_is_optional_in_the_count(speaker_count, is_correct):
    estimate = [(index, index + 1, index) for index in range(speaker_count)]
    assert score_diarization([*REFERENCE, (20, 22, "cy")], estimate).correct_count == is_correct


def test_a_missing_extra_is_named():
    code = (
        "import sys; sys.modules['pyannote'] = None\n"
        "from gaomix.scoring.diarization import score_diarization; score_diarization([], [])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "InputError: scoring speaker labels needs pyannote.metrics" in result.stderr
