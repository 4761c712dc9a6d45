import shutil

import numpy as np
import pystoi
import pytest
import scipy.linalg
import soxr
from numpy.testing import assert_allclose

import gaomix
from gaomix.scoring.metrics import compute_si_sdr


@pytest.fixture
def estimates(sources):
    return sources + np.float32([[0.1], [0.2]]) * sources[::-1]


def compute_sdr_by_least_squares(estimate, reference):
    delayed = scipy.linalg.convolution_matrix(reference.astype(float), 512)
    padded = np.pad(estimate, (0, 511))
    target = delayed @ np.linalg.solve(delayed.T @ delayed, delayed.T @ padded)
    return 10 * np.log10(np.sum(target**2) / np.sum((padded - target) ** 2))


@pytest.mark.parametrize("scale", [1, 1e-12])
def test_the_scores_match_their_definitions_under_the_best_permutation(sources, estimates, scale):
    mixture = sources.sum(axis=0) + 0.05 * np.random.default_rng(0).standard_normal(32000)
    score = gaomix.evaluate(sources, scale * estimates[::-1], 8000, mixture=mixture).speakers[0]
    si_sdr = compute_si_sdr(estimates[0], sources[0])
    assert score[:2] == ("references[0]", "estimates[1]")
    expected = [
        si_sdr,
        si_sdr - compute_si_sdr(mixture, sources[0]),
        compute_sdr_by_least_squares(estimates[0], sources[0]),
        pystoi.stoi(sources[0], estimates[0], 8000),
    ]
    assert_allclose(score[2:], expected, atol=1e-3)


def test_files_may_differ_in_rate_channels_and_padding(sources, estimates, tmp_path):
    for index in range(2):
        gaomix.write_wav(tmp_path / f"refs/{index}.wav", sources[index], 8000)
        stereo = np.outer([1, -1], soxr.resample(np.pad(estimates[index], (0, 99)), 8000, 44100))
        gaomix.write_wav(tmp_path / f"out/{index}.wav", stereo, 44100)
    gaomix.write_wav(tmp_path / "out/background.wav", sources[0], 8000)
    gaomix.write_wav(mixture := tmp_path / "refs/mix.wav", sources.sum(axis=0), 8000)
    result = gaomix.evaluate(tmp_path / "refs", tmp_path / "out", mixture=mixture)
    assert_allclose([x.si_sdr_improvement_db for x in result.speakers], [20, 14], atol=0.5)
    assert not result.unmatched_estimates
    assert all(word in " ".join(result.notes) for word in ("mono", "resampled", "padded"))


@pytest.mark.parametrize(
    ("name", "is_given"), [("Mixture.wav", False), ("mix.wav", True), ("copy.wav", True)]
)
def test_the_background_and_the_mixture_are_no_references(
    sources, estimates, tmp_path, name, is_given
):
    noise = np.random.default_rng(0).normal(0, 0.01, sources.shape[1])
    mixture = sources.sum(axis=0) + noise
    for file_name, signal in zip(
        ["0.wav", "1.wav", "background.wav", name], [*sources, noise, mixture], strict=True
    ):
        gaomix.write_wav(tmp_path / "refs" / file_name, signal, 8000)
    path = shutil.copy(tmp_path / "refs" / name, tmp_path / "talk.wav") if is_given else None
    expected = gaomix.evaluate(sources, estimates, 8000, mixture=mixture).mean
    result = gaomix.evaluate(tmp_path / "refs", estimates, 8000, mixture=path)
    assert result.mean == pytest.approx(expected, abs=1e-3)


def test_a_dc_offset_changes_no_score(sources, estimates):
    expected = gaomix.evaluate(sources, estimates, 8000).mean
    assert gaomix.evaluate(sources + 0.3, estimates - 0.1, 8000).mean == pytest.approx(
        expected, abs=1e-3
    )


def test_a_missing_estimate_gains_nothing_and_a_surplus_one_is_named(sources, estimates):
    result = gaomix.evaluate(sources, [0 * sources[0], estimates[1]], 8000)
    assert (result.speakers[0].estimate, result.unmatched_estimates) == (None, ["estimates[0]"])
    assert result.mean["si_sdr_improvement_db"] == pytest.approx(14 / 2, abs=0.3)


def test_a_perfect_score_is_finite_and_an_undefined_one_is_nan():
    click = np.eye(1, 4000, 1000)
    score = gaomix.evaluate(click, click, 8000).speakers[0]
    assert_allclose(score[2:], [100, np.nan, 100, np.nan], atol=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"references": np.full((1, 32000), 0.1)}, r"reference references\[0\] is silent"),
        ({"mixture": np.zeros(32000)}, "mixture is silent"),
        ({"estimates": np.zeros((2, 32000))}, "every estimate is silent"),
        ({"estimates": [np.arange(8e3)]}, r"estimates\[0\] lasts 1.00 s and .* 4.00 s"),
        ({"references": [np.arange(80.0)]}, "scoring needs 0.25 s"),
        ({"estimates": np.ones((32000, 2))}, "1 to 32 estimates; got 32000"),
        ({"estimates": "none.wav"}, "none.wav cannot be read"),
        ({"sr": None}, "sr must be"),
    ],
)
def test_bad_signals_are_refused(sources, change, message):
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.evaluate(**{"references": sources, "estimates": sources, "sr": 8000} | change)
