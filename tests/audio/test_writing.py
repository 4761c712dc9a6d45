import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal
from scipy.io import wavfile

import gaomix
from gaomix.audio import writing
from gaomix.audio.writing import validate_flac_format


@pytest.mark.parametrize(
    ("samples", "sr", "message"),
    [
        (np.zeros((900, 2)), 8000, "transposed"),
        (np.zeros((2, 2, 9)), 8000, "shape"),
        (np.zeros(0), 8000, "not empty"),
        (np.zeros(9, complex), 8000, "real samples"),
        (np.zeros(9, np.int64), 8000, "no PCM full scale"),
        (np.array([0, np.nan]), 8000, "NaN"),
        (np.array([0, -1e39]), 8000, "range of float32"),
        (np.zeros(9), 0, "sr must be"),
    ],
)
def test_write_wav_refuses_invalid_input(tmp_path, samples, sr, message):
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.write_wav(tmp_path / "a.wav", samples, sr)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "samples",
    [np.int16([-32768, 0, 16384]), np.int32([-(2**31), 0, 2**30]), np.uint8([0, 128, 192])],
)
def test_integer_samples_are_pcm(tmp_path, samples):
    gaomix.write_wav(tmp_path / "a.wav", samples, 8000)
    assert_array_equal(soundfile.read(tmp_path / "a.wav")[0], [-1, 0, 0.5])


@pytest.mark.parametrize(("max_bytes", "expected_format"), [(2**32 - 1, "WAV"), (1000, "RF64")])
def test_a_wav_becomes_rf64_when_it_overflows(tmp_path, monkeypatch, max_bytes, expected_format):
    monkeypatch.setattr(writing, "_MAX_RIFF_BYTES", max_bytes)
    samples = np.random.default_rng(0).normal(0, 2, (3, 999)).astype(np.float32)
    gaomix.write_wav(path := tmp_path / "a.wav", samples, 44100)
    assert (soundfile.info(path).format, soundfile.info(path).samplerate) == (
        expected_format,
        44100,
    )
    assert_array_equal(soundfile.read(path, dtype="float32")[0].T, samples)
    assert_array_equal(gaomix.read_audio(path).samples, samples)
    assert_array_equal(wavfile.read(path)[1].T, samples)
    assert b"PEAK" not in path.read_bytes()[:200]  # that chunk holds the time of day


@pytest.mark.parametrize(("sr", "channels"), [(8000, 9), (768000, 1), (65537, 1)])
def test_a_format_that_flac_cannot_hold_is_refused(sr, channels):
    with pytest.raises(gaomix.InputError, match="a.wav has .*FLAC"):
        validate_flac_format(sr, channels, "a.wav")
