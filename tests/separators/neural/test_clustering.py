import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score

from gaomix.dsp.distances import normalize_rows
from gaomix.separators.neural.clustering import Clusters, cluster_segments


def simulate_segments(speaker_count, segment_count):
    rng = np.random.default_rng(segment_count)
    labels = rng.permutation(np.arange(segment_count) % speaker_count)
    seconds = rng.uniform(0.5, 3, segment_count).astype("f4")
    speakers = normalize_rows(rng.standard_normal((speaker_count, 128)))
    noise = normalize_rows(rng.standard_normal((segment_count, 128))) / np.sqrt(seconds)[:, None]
    embeddings = (seconds[:, None] * normalize_rows(speakers[labels] + noise)).astype("f4")
    return Clusters(embeddings, seconds, scipy.sparse.csr_array((segment_count,) * 2)), labels


@pytest.mark.parametrize(
    ("speaker_count", "segment_count"), [(1, 1), (1, 50), (2, 6), (8, 100), (5, 5000)]
)
def test_simulated_speakers_are_recovered(speaker_count, segment_count):
    segments, expected = simulate_segments(speaker_count, segment_count)
    assert adjusted_rand_score(expected, cluster_segments(segments, None)) == 1


@pytest.mark.parametrize(("given", "expected"), [(1, 1), (3, 3), (None, 8)])
def test_the_count_is_as_given_and_at_most_eight(given, expected):
    assert cluster_segments(simulate_segments(12, 600)[0], given).max() + 1 == expected


def test_affinities_decide_where_embeddings_cannot():
    affinities = np.zeros((4, 4), np.float32)
    affinities[[0, 2, 0, 1], [1, 3, 2, 3]] = -2, -2, 0.1, 0.1
    segments = Clusters(
        np.ones((4, 128), "f4"), np.ones(4, "f4"), scipy.sparse.csr_array(affinities + affinities.T)
    )
    assert list(cluster_segments(segments, None)) == [0, 1, 0, 1]
