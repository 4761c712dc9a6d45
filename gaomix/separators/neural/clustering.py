"""Group a recording's segments into speakers, and count the speakers on the way.

Two kinds of evidence add up, both as log odds that two segments share a speaker: the similarity of
their embeddings, and the affinities that follow from how the network separated them.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from gaomix.arrays import Floats
from gaomix.dsp.distances import normalize_rows
from gaomix.dsp.kmeans import Labels

MAX_SPEAKER_COUNT = 8
_SAME_SPEAKER_SIMILARITY = 0.62  # above it, the embeddings are evidence for one speaker
_MINOR_SPEAKER_SIMILARITY = 0.2  # the same for a cluster with very little of the speech
# The evidence that a further speaker needs. It is half as much at the given amount of speech, since
# a short recording has fewer chances for a false split.
_MERGE_PRIOR, _HALF_PRIOR_SECONDS = 0.55, 15
_UNEXPECTED_PRIOR = 0.35  # what a speaker beyond the expected number needs in addition
_SATURATION_SECONDS = 10  # beyond it, more speech adds little certainty
_MEAN_LENGTH_WEIGHT = 0.9
_BLOCK_SIZE = 400  # clusters that are compared all with all
_MESSAGE_ITERATION_COUNT = 10


class Clusters(NamedTuple):
    """Sets of segments. A single segment is the smallest cluster.

    ``embeddings`` are weighted sums, ``seconds`` is the amount of speech, and ``affinities`` is
    symmetric.
    """

    embeddings: Floats
    seconds: Floats
    affinities: scipy.sparse.csr_array

    def merge(self, labels: Labels) -> Clusters:
        """Return one cluster for each label."""
        members = scipy.sparse.csr_array(
            (np.ones_like(self.seconds), (labels, np.arange(len(labels))))
        )
        return Clusters(
            members @ self.embeddings, members @ self.seconds, members @ self.affinities @ members.T
        )

    def select(self, span: slice) -> Clusters:
        """Return a range of the clusters."""
        return Clusters(self.embeddings[span], self.seconds[span], self.affinities[span, span])


def correct_embeddings(embeddings: Floats, seconds: Floats) -> Floats:
    """Scale summed embeddings so that their product estimates their cosine under unlimited speech.

    Little speech gives a noisy direction. So do short segments that are all alike, such as one word
    said many times, and those show in the length of their mean.
    """
    mean_lengths = np.linalg.norm(embeddings, axis=-1) / seconds
    scales = np.maximum(np.sqrt(1 + 1 / seconds), _MEAN_LENGTH_WEIGHT * mean_lengths)
    return normalize_rows(embeddings) * scales[..., None]


def cluster_segments(
    segments: Clusters, speaker_count: int | None, expected_count: int = MAX_SPEAKER_COUNT
) -> Labels:
    """Label each segment with a speaker, numbered from 0 without gaps.

    Speakers beyond ``expected_count`` need more evidence.
    """
    labels, min_count = np.arange(len(segments.seconds)), speaker_count or 1
    while (count := labels.max() + 1) > _BLOCK_SIZE:  # so that the time is linear in the length
        clusters = segments.merge(labels)
        spans = (slice(start, start + _BLOCK_SIZE) for start in range(0, count, _BLOCK_SIZE))
        block_labels = [
            span.start
            + _agglomerate(clusters.select(span), 2 * MAX_SPEAKER_COUNT, _BLOCK_SIZE // 4)
            for span in spans
        ]
        labels = _renumber(np.concatenate(block_labels))[labels]
    # The second round absorbs what is often one speaker laughing, or quoting in another voice.
    total_seconds = float(segments.seconds.sum())
    minor_seconds = min(0.12 * total_seconds, 6 + 0.01 * total_seconds)
    final_options = (speaker_count or MAX_SPEAKER_COUNT, expected_count, minor_seconds)
    for options in ((2 * MAX_SPEAKER_COUNT, _BLOCK_SIZE, 0), final_options):
        labels = _agglomerate(segments.merge(labels), min_count, *options)[labels]
        scores = segments.embeddings @ normalize_rows(segments.merge(labels).embeddings).T
        scores[np.arange(len(labels)), labels] += 1e-3  # breaks ties
        reassigned = assign_segments(scores, segments.affinities)
        if reassigned.max() + 1 >= min_count:
            labels = reassigned
    return labels


def _renumber(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]


def _agglomerate(
    clusters: Clusters,
    min_count: int,
    max_count: int,
    expected_count: int = _BLOCK_SIZE,
    minor_seconds: float = 0,
) -> Labels:
    """Merge the best pair while that gains log odds, within the bounds on the cluster count."""
    sums, seconds = clusters.embeddings.copy(), clusters.seconds.copy()
    embeddings, affinities = correct_embeddings(sums, seconds), clusters.affinities.toarray()
    labels = np.arange(len(seconds))
    prior = _MERGE_PRIOR * seconds.sum() / (seconds.sum() + _HALF_PRIOR_SECONDS)

    def compute_gains(index: int) -> Floats:
        is_minor = np.minimum(seconds, seconds[index]) < minor_seconds
        thresholds = np.where(is_minor, _MINOR_SPEAKER_SIMILARITY, _SAME_SPEAKER_SIMILARITY)
        weights = 1 / (1 / seconds[index] + 1 / seconds)
        similarities = np.minimum(embeddings @ embeddings[index], 1)
        # Both kinds of evidence saturate, or a bias in either would win in a long recording.
        gains = weights * (similarities - thresholds) + affinities[index]
        gains /= 1 + weights / _SATURATION_SECONDS
        is_candidate = (labels == np.arange(len(labels))) & (labels != index)
        return np.where(is_candidate, gains + prior, -np.inf)

    gains = np.stack([compute_gains(index) for index in range(len(labels))])
    for count in range(len(labels), min_count, -1):
        kept, merged = divmod(int(gains.argmax()), len(labels))
        if (
            gains[kept, merged] < -_UNEXPECTED_PRIOR * (count > expected_count)
            and count <= max_count
        ):
            break
        sums[kept] += sums[merged]
        seconds[kept] += seconds[merged]
        embeddings[kept] = correct_embeddings(sums[kept], seconds[kept])
        affinities[kept] = affinities[:, kept] = affinities[kept] + affinities[merged]
        labels[labels == merged] = kept
        gains[merged] = gains[:, merged] = -np.inf
        gains[kept] = gains[:, kept] = compute_gains(kept)
    return _renumber(labels)


def assign_segments(scores: Floats, affinities: scipy.sparse.csr_array) -> Labels:
    """Label segments by their ``(segment, speaker)`` scores and by their neighbors' labels.

    This is max-sum belief propagation: the Viterbi algorithm, extended from a chain to a graph.
    Speakers who are left with no segment get no number.
    """
    if scores.shape[1] == 1:
        return np.zeros(len(scores), np.intp)
    edges = scipy.sparse.triu(affinities, 1).tocoo()
    senders, receivers = np.stack([edges.row, edges.col]), np.stack([edges.col, edges.row])
    messages, beliefs = np.zeros((*senders.shape, scores.shape[1]), np.float32), scores
    for _ in range(_MESSAGE_ITERATION_COUNT):
        outgoing = beliefs[senders] - messages[::-1]
        second, best = np.split(np.sort(outgoing)[..., -2:], 2, axis=-1)
        best_other = np.where(outgoing == best, second, best)
        updated = np.maximum(outgoing + edges.data[:, None], best_other) - best
        messages = (messages + updated) / 2  # damping, as the graph has cycles
        beliefs = scores.copy()
        np.add.at(beliefs, receivers, messages)
    return _renumber(beliefs.argmax(axis=1))
