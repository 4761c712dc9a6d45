import numpy as np
import scipy.sparse

from gaomix.separators.neural.clustering import Clusters
from gaomix.separators.neural.enrollment import identify_speakers

AXES = np.eye(128, dtype=np.float32)


def identify(embeddings, labels):
    segments = Clusters(embeddings, np.full(4, 3, "f4"), scipy.sparse.csr_array((4, 4)))
    labels, matches = identify_speakers(segments, np.array(labels), list(AXES[:2]))
    return [matches.get(label) for label in labels]


def test_enrollments_part_speakers_whom_clustering_merged():
    assert identify(AXES[[1, 0, 0, 1]], [0, 0, 0, 0]) == [1, 0, 0, 1]


def test_a_split_speaker_is_rejoined_and_a_stranger_is_left_out():
    assert identify(AXES[[1, 1, 5, 5]], [0, 1, 2, 2]) == [1, 1, None, None]
