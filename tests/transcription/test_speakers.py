import numpy as np
import pytest

from gaomix.transcription.speakers import transcribe_speakers
from gaomix.transcription.whisper import Recognition

SR = 16000


class ClickRecognizer:
    """Hears a word in each click, and fails on a long window in one of Whisper's ways."""

    def __init__(self, failure):
        self.failure, self.lengths = failure, []

    def recognize(self, signals, language):
        for signal in signals:
            self.lengths.append(len(signal) / SR)
            times = np.flatnonzero(np.abs(signal) > 0.5) / SR
            failure = self.failure if len(signal) > 20 * SR else None
            times = times[times < 12] if failure == "skip" else times
            yield Recognition([(x - 0.1, x + 0.1, " a") for x in times], "en", failure == "loop")


@pytest.mark.parametrize("failure", [None, "skip", "loop"])
def test_every_labelled_word_is_found_once_at_its_time(failure):
    outputs, segments = np.zeros((2, 1, 100 * SR), np.float32), [(2, 9, "a"), (20, 91, "a")]
    outputs[0, 0, SR // 2 :: SR] = 1
    recognizer = ClickRecognizer(failure)
    words, languages = transcribe_speakers(
        recognizer, lambda x, y: outputs[..., x:y], SR, 100, ["a", "background"], segments
    )
    expected = [time + 0.5 for start, end, _ in segments for time in range(start, end)]
    assert [word.center for word in words] == pytest.approx(expected, abs=0.06)
    assert max(recognizer.lengths) <= 30 and languages == ["en"]
    assert failure or len(recognizer.lengths) <= 4
