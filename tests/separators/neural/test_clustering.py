import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from gaomix.dsp.distances import normalize_rows
from gaomix.separators.neural.agglomeration import merge_pairs
from gaomix.separators.neural.clustering import cluster_segments
from gaomix.separators.neural.settings import SETTINGS
from tests.separators.neural.clusters import build_segments


def simulate_segments(speaker_count, segment_count, shared_part=0):
    rng = np.random.default_rng(segment_count)
    labels = rng.permutation(np.arange(segment_count) % speaker_count)
    seconds = rng.uniform(0.5, 3, segment_count)
    speakers = normalize_rows(rng.standard_normal((speaker_count, 128)) + shared_part)
    noise = normalize_rows(rng.standard_normal((segment_count, 128))) / np.sqrt(seconds)[:, None]
    return build_segments(normalize_rows(speakers[labels] + noise), seconds), labels


@pytest.mark.parametrize(
    ("speaker_count", "segment_count"), [(1, 1), (1, 50), (2, 6), (8, 100), (20, 400), (5, 5000)]
)
def test_simulated_speakers_are_recovered(speaker_count, segment_count):
    segments, expected = simulate_segments(speaker_count, segment_count)
    assert adjusted_rand_score(expected, cluster_segments(segments, 0, 20, SETTINGS)) == 1


def test_speakers_who_share_a_line_stay_apart():
    segments, expected = simulate_segments(4, 200, shared_part=1.6)  # cosines of about 0.7
    assert adjusted_rand_score(expected, cluster_segments(segments, 0, 20, SETTINGS)) > 0.97


@pytest.mark.parametrize(("bounds", "expected"), [((1, 1), 1), ((3, 3), 3), ((0, 20), 20)])
def test_the_count_stays_within_its_bounds(bounds, expected):
    segments, _ = simulate_segments(24, 600)
    assert cluster_segments(segments, *bounds, SETTINGS).max() + 1 == expected


def test_a_count_drops_a_residue_and_merges_no_two_people():
    voices = normalize_rows(np.array([[1, 0, 0], [1, 1.5, 0], [-1, -1, 1]], float))
    segments = build_segments(voices[[0] * 8 + [1] * 8 + [2]], [1.5] * 16 + [0.8])
    assert cluster_segments(segments, 0, 20, SETTINGS).max() == 2
    assert (
        adjusted_rand_score([0] * 8 + [1] * 8, cluster_segments(segments, 2, 2, SETTINGS)[:16]) == 1
    )


def test_affinities_decide_where_embeddings_cannot():
    affinities = np.zeros((4, 4), np.float32)
    affinities[[0, 2, 0, 1], [1, 3, 2, 3]] = -2, -2, 0.1, 0.1
    segments = build_segments(np.eye(128)[[0] * 4], np.ones(4), affinities + affinities.T)
    assert list(cluster_segments(segments, 0, 20, SETTINGS)) == [0, 1, 0, 1]


@pytest.mark.parametrize("seed", range(5))
def test_the_compiled_loop_merges_as_average_linkage_does(seed):
    """The term of the sides alone is the mean of a matrix over pairs, as in SciPy's linkage."""
    points = normalize_rows(np.random.default_rng(seed).standard_normal((60, 4)))
    pair_sums = np.zeros((3, 60, 60), np.float32)
    pair_sums[1] = points @ points.T
    roots = merge_pairs(pair_sums, np.ones((60, 4)), np.full(61, -0.5), 0.0, 1.0)
    expected = fcluster(linkage(points, "average", "cosine"), 0.5, "distance")
    assert adjusted_rand_score(expected, roots) == 1
