import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.dsp.levels import compute_equalizing_gains, extract_speech
from tests.signals import get_clip


def test_speech_is_extracted_at_one_level_without_a_beep_or_a_long_pause(speech):
    clip, times = get_clip(speech["june"], 20), np.arange(8000) / 8000
    noise = 1e-4 * np.random.default_rng(0).standard_normal(80_000)
    extracted = extract_speech(
        np.r_[2 * np.sin(2000 * np.pi * times), clip, noise, clip / 30], 8000
    )
    assert len(extracted) / 8000 == pytest.approx(40, abs=1.5)
    assert_allclose([half.std() for half in np.array_split(extracted, 2)], 1, atol=0.1)


def test_a_level_drop_is_lifted_and_a_pause_is_not(sources):
    mixture = sources.sum(axis=0)[None]
    gains = compute_equalizing_gains(np.hstack([mixture, mixture / 30]), 8000)
    assert_allclose(gains[:30_000], 1)
    assert_allclose(gains[34_000:], 30 * 10 ** (-3 / 20), rtol=0.01)
    noise = 0.002 * np.random.default_rng(0).standard_normal(mixture.shape)
    assert_allclose(compute_equalizing_gains(np.hstack([mixture, noise]), 8000), 1)
