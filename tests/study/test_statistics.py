import itertools

import numpy as np
import pytest
from scipy import stats

from gaomix.study.statistics import Interval, compute_pair_interval


def draw_pairs(rng, speaker_count, count):
    pairs = rng.permutation(list(itertools.combinations(range(speaker_count), 2)))
    return rng.permuted(np.resize(pairs, (count, 2)), axis=1).T


@pytest.mark.parametrize("speaker_deviation", [0, 0.4, 2])
@pytest.mark.parametrize(("speaker_count", "count"), [(8, 28), (8, 84), (24, 60), (24, 300)])
def test_coverage_with_speaker_effects(speaker_count, count, speaker_deviation):
    rng, covered = np.random.default_rng(0), []
    first, second = draw_pairs(rng, speaker_count, count)
    for effects in speaker_deviation * rng.standard_normal((1500, speaker_count)):
        values = effects[first] + effects[second] + rng.standard_normal(count)
        _, low, high = compute_pair_interval(values, first, second)
        covered.append(low < 0 < high)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("speaker_count", [8, 24])
def test_a_share_is_covered_and_stays_within_its_range(speaker_count):
    rng, covered = np.random.default_rng(0), []
    first, second = draw_pairs(rng, speaker_count, 90)
    true_share = 100 * stats.norm.cdf(1.4 / np.sqrt(1 + 2 * 0.5**2))
    for effects in 0.5 * rng.standard_normal((1500, speaker_count)):
        wins = effects[first] + effects[second] + rng.standard_normal(90) < 1.4
        _, low, high = compute_pair_interval(100 * wins, first, second, (0, 100))
        assert 0 <= low < high <= 100
        covered.append(low < true_share < high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_pairs_that_share_no_speaker_give_the_t_interval():
    values = np.random.default_rng(0).standard_normal(9)
    interval = compute_pair_interval(values, range(9), range(9, 18))
    assert interval[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_two_speakers_give_a_sentence_without_an_interval():
    interval = compute_pair_interval([1, 2], ["a", "b"], ["b", "a"])
    assert interval.format(".1f", "%") == "1.5% (too few speakers for an interval)"
    assert interval.lies_within(0) is None


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(1, 2, True), (-1, 2, None), (4, 6, None), (-2, -1, False)]
)
def test_only_an_interval_outside_the_range_refutes(low, high, expected):
    assert Interval((low + high) / 2, low, high).lies_within(0, 5) is expected
