import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.dsp.stft import StftConfig


@pytest.mark.parametrize("stft", [StftConfig(480, 192), StftConfig(768, 256, 2)])
def test_stft_matches_librosa_and_inverts(stft):
    x = np.random.default_rng(0).standard_normal((2, 3001)).astype("f4")
    peer = librosa.stft(x, n_fft=stft.window_length, hop_length=stft.hop_length, window=stft.window)
    assert_allclose(stft.transform(x).swapaxes(1, 2)[..., : peer.shape[2]], peer, atol=1e-4)
    assert_allclose(stft.invert(stft.transform(x), 3001), x, atol=1e-5)
