import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.dsp.stft import StftConfig
from gaomix.scoring.metrics import compute_si_sdr_improvement
from gaomix.separators.base import run_separator
from gaomix.study.baselines.vq import DOMAINS, VqSeparator, train_codebook
from gaomix_core import gains


@pytest.mark.parametrize("domain", DOMAINS)
def test_each_frame_takes_the_pair_that_a_direct_search_finds(domain):
    rng, stft, forward = np.random.default_rng(0), StftConfig(512, 128), DOMAINS[domain].forward
    codebooks, mixture = rng.random((2, 4, 257), "f4"), rng.standard_normal(2000, "f4")
    pairs = list(itertools.product(*np.array(gains(3))[:, None, None] * codebooks))
    spectra = stft.transform(mixture)
    for frame in spectra:
        a, b = min(
            pairs, key=lambda x: np.sum((forward(abs(frame)) - forward(x[0] + x[1] / 2)) ** 2)
        )
        frame *= a**2 / (a**2 + b**2)
    separator = VqSeparator(codebooks, domain, lambda a, b: a + b / 2, ssr_db=3)
    result = run_separator(separator, mixture, 8000)
    assert_allclose(result.sources[0], stft.invert(spectra, 2000), atol=1e-5)


def test_trained_codebooks_separate_speech(speech, sources):
    codebooks = [
        train_codebook(speech[x].training, 8000, "square root") for x in ("allison", "carlo")
    ]
    clips = sources / sources.std(axis=1, keepdims=True)
    result = run_separator(VqSeparator(codebooks, "square root"), clips.sum(axis=0), 8000)
    assert compute_si_sdr_improvement(result.sources, clips) > 2
