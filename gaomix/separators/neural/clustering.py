"""Group a recording's segments into speakers, and count the speakers on the way.

Three kinds of evidence add up: the similarity of the segments' embeddings, the affinities that
follow from how the network separated them, and the channels that they are in.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import softmax

from gaomix.arrays import Floats, Indices
from gaomix.dsp.distances import normalize_rows
from gaomix.separators.neural.agglomeration import MIN_SCORE, merge_pairs
from gaomix.separators.neural.settings import Settings

_BLOCK_SIZE = 600  # clusters that are compared all with all
_FIRST_ROUND_MARGIN = 0.1  # over merge_similarity, so that the first round leaves pure clusters
_INVERSE_TEMPERATURE, _ITERATION_COUNT = 12, 5  # of the mean-field assignment


class Clusters(NamedTuple):
    """Sets of segments, as sums over their members. A single segment is the smallest cluster.

    Each segment has a weight in seconds. ``embeddings`` and ``sides`` are weighted sums.
    ``reliable_weights`` sums each weight times the segment's expected similarity to its speaker.
    ``affinities`` is symmetric.
    """

    embeddings: Floats
    sides: Floats
    weights: Floats
    squared_weights: Floats
    reliable_weights: Floats
    affinities: scipy.sparse.csr_array

    def merge(self, labels: Indices) -> Clusters:
        """Return one cluster for each label."""
        members = scipy.sparse.csr_array(
            (np.ones_like(self.weights), (labels, np.arange(len(labels))))
        )
        embeddings, sides, weights, squares, reliable, affinities = (members @ x for x in self)
        return Clusters(embeddings, sides, weights, squares, reliable, affinities @ members.T)

    def select(self, indices: Indices | slice) -> Clusters:
        """Return some of the clusters."""
        embeddings, sides, weights, squares, reliable, affinities = (x[indices] for x in self)
        return Clusters(embeddings, sides, weights, squares, reliable, affinities[:, indices])


def cluster_segments(
    segments: Clusters, min_count: int, max_count: int, settings: Settings
) -> Indices:
    """Label each segment with a speaker, numbered from 0 without gaps.

    There are at most ``max_count``. Up to ``min_count`` they need less evidence, but they still
    need some: a speaker is not split in two to make room for someone who says almost nothing.
    """
    labels, seconds = np.arange(len(segments.weights)), float(segments.weights.sum())
    bonus = settings.minor_bonus * seconds / (seconds + settings.half_bonus_seconds)
    settings = settings._replace(minor_bonus=bonus)
    strict = settings._replace(merge_similarity=settings.merge_similarity + _FIRST_ROUND_MARGIN)
    while True:  # in blocks, so that the time is linear in the recording's length
        clusters, starts = segments.merge(labels), range(0, labels.max() + 1, _BLOCK_SIZE)
        blocks = (clusters.select(slice(start, start + _BLOCK_SIZE)) for start in starts)
        roots = [_agglomerate(x, min_count, _BLOCK_SIZE // 8, strict) for x in blocks]
        labels = renumber(np.concatenate(list(map(np.add, starts, roots, strict=True))))[labels]
        if len(starts) == 1:
            break
    labels = reassign_segments(segments, labels)
    clusters = segments.merge(labels)
    labels = renumber(_agglomerate(clusters, min_count, _BLOCK_SIZE, settings))[labels]
    while labels.max() >= max_count:
        labels = _merge_cheapest(segments.merge(labels))[labels]
    return reassign_segments(segments, labels)


def _merge_cheapest(clusters: Clusters) -> Indices:
    """Merge the pair that Ward's criterion chooses, so that a residue goes before a person does."""
    centroids, weights = normalize_rows(clusters.embeddings), clusters.weights
    conflicts = _measure_conflicts(clusters, clusters.sides / weights[:, None]) / weights[:, None]
    costs = (1 - centroids @ centroids.T + conflicts) / (1 / weights[:, None] + 1 / weights)
    np.fill_diagonal(costs, np.inf)
    kept, merged = np.unravel_index(costs.argmin(), costs.shape)
    labels = np.arange(len(weights))
    labels[merged] = kept
    return renumber(labels)


def _measure_conflicts(clusters: Clusters, sides: Floats) -> Floats:
    """Return each cluster's weight in other channels than each row of mean ``sides``."""
    return clusters.sides @ (sides.sum(axis=1, keepdims=True) - sides).T


def renumber(labels: Indices) -> Indices:
    """Number the labels from 0 without gaps, in their order."""
    return np.unique(labels, return_inverse=True)[1]


def score_speakers(segments: Clusters, memberships: Floats) -> Floats:
    """Return how well each segment fits each speaker, from ``(segment, speaker)`` memberships.

    A score is the segment's weight times its similarity to the speaker, plus its affinities.
    """
    centroids = normalize_rows(memberships.T @ segments.embeddings)
    sides = memberships.T @ segments.sides / (segments.weights @ memberships + 1e-9)[:, None]
    conflicts = _measure_conflicts(segments, sides)
    return segments.embeddings @ centroids.T - conflicts + segments.affinities @ memberships


def reassign_segments(segments: Clusters, labels: Indices) -> Indices:
    """Move segments between the speakers by mean-field iteration. A speaker may lose them all."""
    memberships = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    for _ in range(_ITERATION_COUNT):
        scores = score_speakers(segments, memberships)
        memberships += (softmax(_INVERSE_TEMPERATURE * scores, axis=1) - memberships) / 2
    return renumber(scores.argmax(axis=1))


def _agglomerate(clusters: Clusters, min_count: int, max_count: int, settings: Settings) -> Indices:
    """Merge the most similar pair while it passes the threshold. Return each cluster's root."""
    totals = np.column_stack([*clusters[2:5], clusters.sides.sum(axis=1)]).astype(np.float64)
    thresholds = np.full(len(totals) + 1, settings.merge_similarity, float)
    thresholds[: min_count + 1] += settings.count_margin
    thresholds[max_count + 1 :] = MIN_SCORE
    products = [np.ascontiguousarray(x @ x.T, np.float32) for x in clusters[:2]]
    pair_sums = np.stack([*products, clusters.affinities.toarray().astype(np.float32)])
    return merge_pairs(pair_sums, totals, thresholds, settings.minor_bonus, settings.minor_seconds)
