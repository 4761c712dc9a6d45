from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.jit import compute_exp
from gaomix.separators.neural.linear import Linear
from gaomix.separators.neural.network import (
    STFT,
    apply_filter,
    compute_spectra,
    load_separation_network,
)
from gaomix.separators.neural.segments import compute_speech_logits
from gaomix.separators.neural.speaker_network import load_speaker_network
from tests.signals import compute_ratio_db


@pytest.fixture(scope="module", params=["stored", "live"])
def expected(request, sources):
    if request.param == "stored":
        return dict(np.load(Path(__file__).parents[2] / "data/pytorch-outputs.npz"))
    pytest.importorskip("torch")
    from training.reference_outputs import compute_reference_outputs

    return compute_reference_outputs(np.repeat(sources.sum(axis=0), 2)[:50_001])


@pytest.mark.parametrize("source_count", [2, 3])
def test_the_separation_network_matches_pytorch(expected, source_count):
    network, spectrum = load_separation_network(), compute_spectra(expected["mixture"])
    filters = network.decode(network.encode(spectrum), source_count)
    reference = expected[f"sources_{source_count}"]
    error = [
        STFT.invert(apply_filter(x, spectrum), reference.shape[1]) for x in filters
    ] - reference
    # The definition attenuates the first and last hop, which gaomix does not.
    assert compute_ratio_db([reference[:, 256:-256], error[:, 256:-256]]) > 50


def test_the_speaker_network_matches_pytorch(expected):
    (embedding,) = load_speaker_network().embed(compute_spectra(expected["mixture"]))
    assert compute_ratio_db([embedding, embedding - expected["embedding"]]) > 50


def test_the_speech_detector_matches_pytorch(expected):
    logits = compute_speech_logits(compute_spectra(expected["mixture"]))
    assert_allclose(logits, expected["activity_logits"], atol=0.02)


@pytest.mark.parametrize(
    ("row_count", "input_count", "output_count"), [(1, 2, 1), (13, 128, 60), (7, 864, 96)]
)
def test_fixed_point_layers_match_float64(row_count, input_count, output_count):
    rng = np.random.default_rng(0)
    inputs, weight = (
        rng.standard_normal((n, input_count), "f4") for n in (row_count, output_count)
    )
    inputs[0] = -1e4 * weight[0]  # parallel rows give the largest sum
    expected = inputs.astype(float) @ weight.T
    bound = 1e-3 * np.outer(*(np.linalg.norm(x, axis=1) for x in (inputs, weight)))
    assert (abs(Linear(weight)(inputs) - expected) < bound).all()
    assert not Linear(weight)(0 * inputs).any()


def test_the_exponential_is_accurate():
    values = np.linspace(-30, 30, 1001, dtype=np.float32)
    assert_allclose([compute_exp(x) for x in values], np.exp(values), rtol=1e-5)
