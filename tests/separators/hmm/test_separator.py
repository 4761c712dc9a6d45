import numpy as np
import pytest
import soxr
from numpy.testing import assert_array_equal

import gaomix
from gaomix.scoring.metrics import compute_si_sdr_improvement as compute_improvement
from gaomix.separators.base import run_separator
from gaomix.study.baselines.nmf import NmfSeparator, train_dictionary
from gaomix.study.datasets.trials import make_trials
from tests.signals import compute_ratio_db


def separate_by_hmm(mixture, pair, sr=8000, **options):
    return gaomix.separate(mixture, sr, *pair, method="hmm", **options).sources


@pytest.fixture(scope="module")
def clean_score(sources, pair):
    return compute_improvement(separate_by_hmm(sources.sum(axis=0), pair), sources)


@pytest.fixture(scope="module")
def long_trials(speech):
    return make_trials([speech["allison"], speech["carlo"]], "test", 4, seconds=8)


def test_quality_floor_on_the_bundled_speech(speech, models):
    dictionaries = {name: train_dictionary(part.training) for name, part in speech.items()}
    scores = []
    for trial, ssr in zip(
        make_trials(list(speech.values()), "test", 9), [0, -12, 6, 12, 0, -6, 6, -6, 0], strict=True
    ):
        names, sources = (trial.first.name, trial.second.name), trial.apply_gains(ssr)
        result = gaomix.separate(sources.sum(axis=0), 8000, *map(models.get, names), method="hmm")
        baseline = run_separator(
            NmfSeparator(trial.select_pair(dictionaries)), sources.sum(axis=0), 8000
        ).sources
        scores.append([compute_improvement(x, sources) for x in (result.sources, baseline)])
        scores[-1].append(abs(result.ssr_db - ssr))
    ours, nmf, ssr_error = np.mean(scores, axis=0)
    assert ours > 7.5
    assert ours - nmf > 3.5
    assert ssr_error < 1


def test_estimators_are_interchangeable(sources, pair, clean_score):
    for name in ("mixmax", "quadratic"):
        score = compute_improvement(
            separate_by_hmm(sources.sum(axis=0), pair, estimator=name), sources
        )
        assert 0 < abs(score - clean_score) < 1.5


def test_a_function_separates_like_the_estimator_that_it_equals(sources, pair):
    by_name, by_function, other = (
        separate_by_hmm(sources.sum(axis=0), pair, estimator=x)
        for x in ("quadratic", np.hypot, np.add)
    )
    assert compute_ratio_db([by_name, by_name - by_function]) > 40
    assert compute_ratio_db([by_name, by_name - other]) < 30


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (lambda a, b: a + b + 1, "not homogeneous"),
        (lambda a, b: a * a + b * b, "not homogeneous"),
        (lambda a, b: np.minimum(a + b, 100), "not homogeneous"),
        (lambda a, b: np.sqrt(a * a - b * b), "returns NaN"),
        (lambda a, b: a - b, "not negative"),
        (lambda a, b: (a + b).sum(), r"shape \(\)"),
        (lambda a, b: a + 1j * b, "real numbers"),
        (max, "fails on two NumPy arrays"),
        ("mine", "must be one of"),
    ],
)
def test_an_unusable_estimator_is_refused_with_the_cause(sources, pair, estimator, cause):
    with pytest.raises(gaomix.InputError, match=cause):
        separate_by_hmm(sources.sum(axis=0), pair, estimator=estimator)


def test_outputs_follow_the_order_of_the_models(sources, pair):
    mixture = 2 * sources[0] + sources[1]
    one, other = (
        gaomix.separate(mixture, 8000, *models, method="hmm") for models in (pair, pair[::-1])
    )
    assert one.ssr_db == pytest.approx(6, abs=1)
    assert other.ssr_db == pytest.approx(-one.ssr_db, abs=0.2)
    assert compute_ratio_db([one.sources[0], one.sources[0] - other.sources[1]]) > 30
    assert gaomix.separate(mixture, 8000, *pair, ssr_db=5).ssr_db == 5


def test_a_swinging_ssr_is_followed(long_trials, pair):
    # Trials alternate their speakers' order, and so do their SSRs here.
    sources = np.hstack([x.apply_gains(15)[:: (-1) ** n] for n, x in enumerate(long_trials)])
    estimates = separate_by_hmm(sources.sum(axis=0), pair)
    ratios_db = [compute_ratio_db(segment) for segment in np.hsplit(estimates, 4)]
    assert np.mean(abs(np.subtract(ratios_db, [15, -15, 15, -15]))) < 3


def test_a_quiet_speaker_is_not_lost(speech, models):
    for trial in make_trials(list(speech.values()), "test", 9):
        pair, sources = (models[trial.first.name], models[trial.second.name]), trial.apply_gains(15)
        result = gaomix.separate(sources.sum(axis=0), 8000, *pair, method="hmm")
        assert result.ssr_db == pytest.approx(15, abs=7)
        assert compute_improvement(result.sources, sources) > 0


def test_the_background_is_zero_and_the_order_is_the_models(sources, pair, clean_score):
    result = gaomix.separate(sources.sum(axis=0) + 0.1, 8000, *pair, method="hmm")
    assert not result.background.any()
    assert clean_score > 5


def test_training_is_seeded_and_takes_any_rate(speech, sources, pair, clean_score):
    signals = speech["allison"].training
    one, same, other = (gaomix.train(signals[:3], 8000, seed=seed) for seed in (0, 0, 1))
    assert_array_equal(
        one.hmm.resolutions[1].fine.centroids, same.hmm.resolutions[1].fine.centroids
    )
    assert not np.array_equal(one.hmm.level.centroids, other.hmm.level.centroids)
    padded_stereo = [
        np.outer([1e-4, -1e-4], soxr.resample(np.pad(x, 40000), 8000, 22050)) for x in signals
    ]
    outputs = separate_by_hmm(sources.sum(axis=0), (gaomix.train(padded_stereo, 22050), pair[1]))
    assert compute_improvement(outputs, sources) > clean_score - 1
