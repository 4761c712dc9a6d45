"""Decide to which output each segment of a recording belongs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import expit

from gaomix.arrays import Floats, Indices, Mask
from gaomix.dsp.distances import normalize_rows
from gaomix.separators.neural.clustering import Clusters, cluster_segments, renumber, score_speakers
from gaomix.separators.neural.enrollment import identify_speakers
from gaomix.separators.neural.evidence import Evidence
from gaomix.separators.neural.network import FRAME_SECONDS
from gaomix.separators.neural.segments import CLEAR_CERTAINTY
from gaomix.separators.neural.settings import Settings
from gaomix.separators.turns import Turn, find_turns

BACKGROUND = -1
MAX_SPEAKER_COUNT = 20
_MIN_RESEMBLANCE = 0.2  # the cosine of a doubtful segment with clear speech
_MARGIN_LOG_ODDS, _EVEN_ODDS_SECONDS = 6, 10  # of the confidence
_MIN_SOURCE_RATIO = 0.05  # of the speech in the weakest source over the strongest; less is residue


class Links(NamedTuple):
    """Each segment's output index or `BACKGROUND`, the number of speakers' outputs, and turns."""

    output_indices: Indices
    output_count: int
    turns: list[Turn]


def link_segments(
    evidence: Evidence | None,
    enrollments: Sequence[Floats],
    count_range: tuple[int, int] | None,
    settings: Settings,
) -> Links:
    """Give the enrolled speakers the first outputs, and the others theirs by first appearance.

    The number of outputs lies in ``count_range``, if that is given.
    """
    min_count, max_count = count_range or (0, len(enrollments) + MAX_SPEAKER_COUNT)
    min_output_count = max(min_count, len(enrollments))
    if evidence is None:
        return Links(np.empty(0, np.intp), min_output_count, [])
    segments = _weigh_segments(evidence, _whiten_embeddings(evidence, settings), settings)
    # A stranger stays apart from the enrolled speakers, even if no output is left for them.
    limit = MAX_SPEAKER_COUNT if enrollments else max_count
    labels = cluster_segments(segments, min_count, limit, settings)
    labels, is_speech = _confirm_speech(evidence, labels)
    if _has_one_source_each(evidence, max(min_count, len(np.unique(labels[is_speech]))), limit):
        labels, is_speech = evidence.source_indices, np.ones_like(is_speech)
    outputs = np.full(len(labels), BACKGROUND)
    if enrollments:
        narrowband = _weigh_segments(evidence, evidence.embeddings[:, 1], settings)
        labels, outputs = identify_speakers(narrowband, labels, np.array(enrollments), settings)
    outputs[~is_speech] = BACKGROUND
    unnamed = np.flatnonzero((outputs == BACKGROUND) & is_speech)
    free_count = max_count - len(enrollments)
    if free_count and len(unnamed):
        others = labels[unnamed]
        if len(np.unique(others)) > free_count:
            others = cluster_segments(segments.select(unnamed), 0, free_count, settings)
        outputs[unnamed] = len(enrollments) + _rank_by_appearance(evidence, unnamed, others)
    confidences = _estimate_confidences(segments, outputs)
    turns = find_turns(evidence.activity, outputs, confidences, FRAME_SECONDS, settings)
    return Links(outputs, max(min_output_count, int(outputs.max()) + 1), turns)


def _whiten_embeddings(evidence: Evidence, settings: Settings) -> Floats:
    """Shrink the directions in which a speaker of this recording differs from themselves.

    Those show in the differences between segments that continue each other.
    """
    embeddings, pairs = evidence.embeddings[:, 0], evidence.successions.indices
    differences = embeddings[pairs[:, 0]] - embeddings[pairs[:, 1]]
    weights = 1 / (1 / evidence.seconds[pairs]).sum(axis=1)
    variances, directions = np.linalg.eigh((differences.T * weights) @ differences)
    strength = weights.sum() / (weights.sum() + settings.whitening_seconds)
    scales = (1 + strength * variances / (variances.mean() + 1e-20)) ** -0.5
    return normalize_rows(embeddings @ (directions * scales).astype(np.float32))


def _weigh_segments(evidence: Evidence, embeddings: Floats, settings: Settings) -> Clusters:
    seconds = evidence.seconds
    weights = evidence.shares * seconds**2 / (seconds + settings.half_seconds / 2)
    reliable_weights = weights * np.sqrt(weights / (weights + 1.5 * settings.half_seconds))
    overlap_seconds, correlations = evidence.overlaps.values.T
    excess = correlations - settings.divided_correlation
    excess = np.where(excess > 0, excess, excess / settings.divided_correlation)
    values = [
        settings.same_source_affinity * evidence.successions.values,
        settings.simultaneous_affinity * overlap_seconds * excess,
    ]
    pairs = np.concatenate([evidence.successions.indices, evidence.overlaps.indices])
    affinities = scipy.sparse.csr_array(
        (np.concatenate(values, dtype=np.float32), pairs.T), (len(weights),) * 2
    )
    embeddings, sides = (weights[:, None] * x for x in (embeddings, evidence.sides))
    return Clusters(
        embeddings, sides, weights, weights**2, reliable_weights, affinities + affinities.T
    )


def _has_one_source_each(evidence: Evidence, speaker_count: int, max_count: int) -> bool:
    """Tell whether a single chunk's sources are its speakers, so that there is nothing to link.

    Three sources have passed a test of their own, which is more reliable than three embeddings.
    """
    seconds = np.bincount(evidence.source_indices, evidence.seconds * evidence.shares)
    is_substantial = bool(seconds.min() > _MIN_SOURCE_RATIO * seconds.max())
    is_counted = len(seconds) == speaker_count or speaker_count < len(seconds) == 3 <= max_count
    return evidence.chunk_count == 1 and is_counted and is_substantial


def _confirm_speech(evidence: Evidence, labels: Indices) -> tuple[Indices, Mask]:
    """Keep a doubtful segment only if it resembles clear speech, unlike music.

    Return the labels, with such a segment moved to that speech, and a mask of the speech.
    """
    embeddings, is_clear = evidence.embeddings[:, 0], evidence.certainties >= CLEAR_CERTAINTY
    centroids = np.zeros((labels.max() + 1, embeddings.shape[1]), np.float32)
    np.add.at(centroids, labels, (is_clear * evidence.seconds)[:, None] * embeddings)
    similarities = embeddings @ normalize_rows(centroids).T
    is_kept = is_clear | (similarities[np.arange(len(labels)), labels] > _MIN_RESEMBLANCE)
    is_moved = ~is_kept & (similarities.max(axis=1) > 1.5 * _MIN_RESEMBLANCE)
    return renumber(np.where(is_moved, similarities.argmax(axis=1), labels)), is_kept | is_moved


def _rank_by_appearance(evidence: Evidence, indices: Indices, labels: Indices) -> Indices:
    """Renumber the labels of the segments ``indices`` by onset, ignoring faint traces."""
    activity = evidence.activity
    onsets = activity.frames[np.searchsorted(activity.segment_indices, indices)]
    seconds = (evidence.seconds * evidence.shares)[indices]
    first_onsets = np.full(labels.max() + 1, np.inf)
    for label in np.unique(labels):
        is_own = labels == label
        first_onsets[label] = onsets[is_own & (seconds >= min(0.2, seconds[is_own].max()))].min()
    return first_onsets.argsort(kind="stable").argsort()[labels]


def _estimate_confidences(segments: Clusters, outputs: Indices) -> Floats:
    """Return a value from 0 to 1 that rises with each segment's margin over other speakers.

    It also rises with the speaker's amount of speech: a small cluster is often part of a large one.
    """
    memberships = outputs[:, None] == np.unique(outputs)
    scores = score_speakers(segments, memberships.astype(np.float32)) / segments.weights[:, None]
    margins = scores[memberships] - scores.max(axis=1, where=~memberships, initial=0)
    seconds = memberships @ (segments.weights @ memberships)
    return expit(_MARGIN_LOG_ODDS * margins + np.log(seconds / _EVEN_ODDS_SECONDS))
