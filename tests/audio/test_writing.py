import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import gaomix
from gaomix.audio.writing import convert_to_flac, validate_flac_format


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


@pytest.mark.parametrize(("peak", "expected_gain"), [(0.5, 1), (1, 1), (4, 0.25), (-4, 0.25)])
def test_flac_outputs_share_a_gain_and_do_not_clip(tmp_path, peak, expected_gain):
    signals = np.random.default_rng(0).uniform(-0.4, 0.4, (2, 2, 70001))
    signals[1, 1, -1] = peak
    wav_paths = [tmp_path / "a.wav", tmp_path / "b.wav"]
    flac_paths = [path.with_suffix(".flac") for path in wav_paths]
    for path, samples in zip(wav_paths, signals, strict=True):
        gaomix.write_wav(path, samples, 8000)
    assert convert_to_flac(wav_paths, flac_paths) == pytest.approx(expected_gain)
    for path, samples in zip(flac_paths, signals, strict=True):
        assert_allclose(soundfile.read(path)[0].T, expected_gain * samples, atol=3e-7)


@pytest.mark.parametrize(("sr", "channels"), [(8000, 9), (768000, 1), (65537, 1)])
def test_a_format_that_flac_cannot_hold_is_refused(sr, channels):
    with pytest.raises(gaomix.InputError, match="a.wav has .*FLAC"):
        validate_flac_format(sr, channels, "a.wav")
