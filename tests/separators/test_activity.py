import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.dsp.chunking import Chunking
from gaomix.separators.activity import join_and_label
from gaomix.separators.base import run_separator
from tests.signals import build_conversation, get_clip, synthesize_sound

RATE = 8000
TURNS = [("carlo", 1, 3), ("june", 3, 3), ("carlo", 8, 1.5)]
EXPECTED = [(1, 4, 0), (3, 6, 1), (8, 9.5, 0)]


class KnownOutputs:
    def __init__(self, speakers, chunk_seconds):
        self.outputs = np.vstack([speakers, 0 * speakers[:1]])[:, None]
        self.chunking = Chunking(chunk_seconds, 0.5, chunk_seconds + 1)

    def separate_blocks(self, blocks, sr):
        chunks = (x.copy() for x in self.chunking.split([self.outputs], sr))
        return join_and_label(chunks, self.chunking, sr)


def find_segments(speakers, chunk_seconds=7):
    return run_separator(KnownOutputs(speakers, chunk_seconds), speakers.sum(axis=0), RATE).segments


@pytest.fixture(scope="module")
def speakers(speech):
    return build_conversation(speech, TURNS).astype(float)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_overlap_has_both_speakers_at_any_level_and_offset(speakers, scale):
    assert_allclose(find_segments(scale * (speakers + 3)), EXPECTED, atol=0.25)


@pytest.mark.parametrize("kind", ["crosstalk", "typing", "hiss", "ring tone"])
def test_what_is_not_speech_has_no_segment(speakers, kind):
    disturbed = speakers.copy()
    if kind == "crosstalk":
        disturbed += 10 ** (-25 / 20) * speakers[::-1]
    else:
        disturbed[1, 52000:62000] += synthesize_sound(kind, 1.25)
    assert_allclose(find_segments(disturbed), find_segments(speakers), atol=0.1)


def test_speech_after_a_level_drop_is_found(speech):
    speakers = np.zeros((2, 13 * RATE))
    speakers[0, RATE : 3 * RATE] = get_clip(speech["carlo"], 2, 1)
    speakers[0, 10 * RATE : 12 * RATE] = speakers[0, RATE : 3 * RATE] * 10 ** (-35 / 20)
    assert_allclose(find_segments(speakers), [(1, 3, 0), (10, 12, 0)], atol=0.25)


@pytest.mark.parametrize("length", [1, RATE])
def test_silence_has_no_segments(length):
    assert find_segments(np.zeros((2, length))) == []


def test_the_chunk_length_does_not_matter(speakers):
    assert_allclose(find_segments(speakers, 3), find_segments(speakers), atol=0.1)
