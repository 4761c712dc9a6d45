"""With the recognition extra, these tests download the smallest Whisper model."""

from pathlib import Path

import numpy as np
import pytest

import gaomix
from gaomix.transcription.whisper import load_recognizer

pytest.importorskip("ctranslate2")
transformers = pytest.importorskip("transformers")
NAME, SPEECH = "openai/whisper-tiny", Path(__file__).parents[2] / "data/speech"


def read_prompt(speaker, name):
    return gaomix.read_audio(SPEECH / speaker / f"{name}.flac", sr=16000).samples


def test_the_features_are_those_of_transformers():
    signal = read_prompt("allison", "conf-onlyperson")
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(NAME)
    expected = extractor(signal, sampling_rate=16000).input_features[0]
    np.testing.assert_allclose(load_recognizer(NAME).compute_features(signal), expected, atol=1e-3)


def test_words_have_their_text_time_and_language():
    english = np.pad(read_prompt("allison", "conf-onlyperson"), (3 * 16000, 0))
    signals = [1e-4 * english, read_prompt("carlo", "agent-alreadyon")]
    first, second = load_recognizer(NAME).recognize(signals)
    assert first.text == "You are currently the only person in this conference."
    assert 3.2 < first.words[2][0] < 3.9 and 5 < first.words[-1][1] < 6.2
    assert (first.language, second.language) == ("en", "it")


def test_a_language_is_a_code_or_a_name():
    recognizer = load_recognizer(NAME)
    assert {recognizer.parse_language(x) for x in ("de", "German", "de-CH")} == {"de"}
    with pytest.raises(gaomix.InputError, match="language 'translate'"):
        recognizer.parse_language("translate")


def test_a_directory_without_a_model_is_refused(tmp_path):
    with pytest.raises(gaomix.InputError, match="hf download"):
        load_recognizer(str(tmp_path))


def test_silence_and_noise_have_no_words():
    signals = [np.zeros(32000), np.random.default_rng(0).normal(size=32000)]
    assert [x.words for x in load_recognizer(NAME).recognize(signals, "en")] == [[], []]
