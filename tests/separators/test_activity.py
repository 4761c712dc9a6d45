import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.separators.activity import ActivityDetector

RATE = 8000
EXPECTED = [(1, 4, 0), (3, 6, 1), (8, 9, 0)]


def build_outputs(bursts, seconds=10):
    """Return two speakers and a background, from (start, end, row, level in dB) noise bursts."""
    rng, outputs = np.random.default_rng(0), np.zeros((3, seconds * RATE))
    for start, end, row, level_db in bursts:
        span = outputs[row, round(start * RATE) : round(end * RATE)]
        span += 10 ** (level_db / 20) * rng.standard_normal(len(span))
    return outputs


def find_segments(outputs):
    detector = ActivityDetector(RATE)
    detector.add(outputs[:, None])
    return detector.find_segments()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_overlap_has_both_speakers_at_any_level_and_offset(scale):
    outputs = build_outputs([(*x, -10 * x[2]) for x in EXPECTED])
    assert find_segments(scale * (outputs + 3)) == EXPECTED


@pytest.mark.parametrize(
    "disturbance",
    [(1, 3, 1, -25), (7, 7.04, 0, 10), (0, 10, 0, -18), (6.5, 7.5, 1, -25), (0, 10, 2, -15)],
    ids=["crosstalk", "click", "noise floor", "breath", "background"],
)
def test_what_is_not_speech_has_no_segment(disturbance):
    outputs = build_outputs([*((*x, 0) for x in EXPECTED), disturbance])
    assert_allclose(find_segments(outputs), EXPECTED, atol=0.03)


def test_only_a_long_pause_ends_a_segment():
    outputs = build_outputs([(1, 2, 0, 0), (2.2, 3, 0, 0), (3.4, 4, 0, 0)])
    assert find_segments(outputs) == [(1, 3, 0), (3.4, 4, 0)]


def test_speech_after_a_level_drop_is_found():
    outputs = build_outputs([(1, 3, 0, 0), (10, 12, 0, -35)], seconds=13)
    assert find_segments(outputs) == [(1, 3, 0), (10, 12, 0)]


@pytest.mark.parametrize("length", [1, RATE])
def test_silence_has_no_segments(length):
    assert find_segments(np.zeros((3, length))) == []


def test_the_block_length_does_not_matter():
    detector = ActivityDetector(RATE)
    for block in np.array_split(build_outputs([(*x, 0) for x in EXPECTED])[:, None], 777, axis=2):
        detector.add(block)
    assert detector.find_segments() == EXPECTED
