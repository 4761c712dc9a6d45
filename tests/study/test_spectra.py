import numpy as np
from numpy.testing import assert_allclose
from scipy.signal import windows

from gaomix.study.spectra import average_dft, compute_spectrum


def test_three_seconds_give_the_thesis_294_segments():
    x = np.random.default_rng(0).standard_normal(24000)
    full = np.array([np.fft.fft(x[80 * n :][:512] * windows.hamming(512)) for n in range(294)]).T
    assert compute_spectrum(x, 8000).shape == (257, 294)
    assert_allclose(compute_spectrum(x, 8000), full[:257], atol=1e-10)
    assert compute_spectrum(np.zeros(48000), 16000).shape == (513, 294)
    assert_allclose(average_dft(abs(compute_spectrum(x, 8000))), abs(full).mean())
