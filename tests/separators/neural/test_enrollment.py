import numpy as np

from gaomix.separators.neural.enrollment import identify_speakers
from gaomix.separators.neural.settings import SETTINGS
from tests.separators.neural.clusters import build_segments

AXES = np.eye(128, dtype=np.float32)


def identify(embeddings, labels):
    segments = build_segments(embeddings, np.full(4, 3))
    return identify_speakers(segments, np.array(labels), AXES[:2], SETTINGS)[1].tolist()


def test_enrollments_part_speakers_whom_clustering_merged():
    assert identify(AXES[[1, 0, 0, 1]], [0, 0, 0, 0]) == [1, 0, 0, 1]


def test_a_split_speaker_is_rejoined_and_a_stranger_is_left_out():
    assert identify(AXES[[1, 1, 5, 5]], [0, 1, 2, 2]) == [1, 1, -1, -1]


def test_a_similar_stranger_does_not_join_a_name():
    similar = 0.75 * AXES[1] + (1 - 0.75**2) ** 0.5 * AXES[5]
    assert identify(np.stack([AXES[1], AXES[1], similar, similar]), [0, 0, 1, 1]) == [1, 1, -1, -1]
