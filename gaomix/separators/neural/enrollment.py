"""Embed enrolled speakers, and match them to the speakers found in a recording.

Both sides are embedded in the telephone band. One threshold then serves any two sample rates, and
format 1 models, whose codebooks cover no more than that band.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from gaomix.arrays import Floats, Indices
from gaomix.dsp.distances import normalize_rows
from gaomix.dsp.resampling import NARROWBAND_RATE, WIDEBAND_RATE
from gaomix.parallel import map_in_threads
from gaomix.separators.hmm.codebook import Codebook
from gaomix.separators.neural.clustering import Clusters, reassign_segments, renumber
from gaomix.separators.neural.network import BIN_COUNT, STFT, compute_spectra
from gaomix.separators.neural.settings import Settings
from gaomix.separators.neural.speaker_network import load_speaker_network

_FREQUENCIES = np.arange(BIN_COUNT) * WIDEBAND_RATE / STFT.window_length
NARROWBAND_RESPONSE = expit((3650 - _FREQUENCIES) / 30).round(6).astype(np.float32)
_EXCERPT_SECONDS, _MAX_EXCERPT_COUNT = 5, 12
_SAMPLED_SECONDS = 20
_JOIN_RATIO = 0.9  # of the paired cluster's similarity, for another cluster to share its name
_CERTAINTY_FACTOR = 1.5  # of match_similarity, for a match that may overrule the clustering


def embed_speech(speech: Sequence[Floats]) -> Floats:
    """Return the embedding of mono 16 kHz recordings, from excerpts spread evenly over them."""
    length, joined = _EXCERPT_SECONDS * WIDEBAND_RATE, np.concatenate(speech)
    excerpts = np.array_split(joined, max(1, len(joined) // length))
    indices = np.linspace(0, len(excerpts) - 1, min(len(excerpts), _MAX_EXCERPT_COUNT)).astype(int)
    network = load_speaker_network()

    def embed_excerpt(index: int) -> Floats:
        return network.embed(compute_spectra(excerpts[index]) * NARROWBAND_RESPONSE)[0]

    return normalize_rows(np.sum(list(map_in_threads(embed_excerpt, indices)), axis=0))


def embed_codebook(codebook: Codebook) -> Floats:
    """Return the embedding of a spectrogram that is sampled from a speaker's HMM."""
    rng, states = np.random.default_rng(0), [0]
    frame_seconds = codebook.stft.hop_length / NARROWBAND_RATE
    for _ in range(round(_SAMPLED_SECONDS / frame_seconds)):
        weights = codebook.counts[states[-1]] + 0.01 * codebook.prior.astype(np.float64)
        states.append(int(rng.choice(len(weights), p=weights / weights.sum())))
    frequencies = np.linspace(0, NARROWBAND_RATE / 2, codebook.stft.bin_count)
    magnitudes = np.array(
        [np.interp(_FREQUENCIES, frequencies, x) for x in codebook.centroids[states] ** 2],
        np.float32,
    )
    times = np.arange(0, _SAMPLED_SECONDS, STFT.hop_length / WIDEBAND_RATE)
    spectrogram = magnitudes[(times / frame_seconds).astype(int)]
    return load_speaker_network().embed(spectrogram * NARROWBAND_RESPONSE)[0]


def identify_speakers(
    segments: Clusters, labels: Indices, enrollments: Floats, settings: Settings
) -> tuple[Indices, Indices]:
    """Return the segments' labels, and their indices into ``enrollments``, or -1 for strangers.

    ``segments`` has narrowband embeddings. Two enrolled speakers may be too alike for clustering
    to part them, so unless all are certain, the segments are also assigned by the enrollments.
    """
    speakers = segments.merge(labels)
    matches, certain_count = _match_speakers(speakers, enrollments, settings)
    if certain_count < len(enrollments):
        centroids = np.vstack([enrollments, normalize_rows(speakers.embeddings[matches < 0])])
        nearest = renumber((segments.embeddings @ centroids.T).argmax(axis=1))
        new_labels = reassign_segments(segments, nearest)
        new_matches, new_count = _match_speakers(segments.merge(new_labels), enrollments, settings)
        if new_count > max(1, certain_count):
            return new_labels, new_matches[new_labels]
    return labels, matches[labels]


def _match_speakers(
    speakers: Clusters, enrollments: Floats, settings: Settings
) -> tuple[Indices, int]:
    """Return each speaker's enrollment index or -1, and the number of certain enrollments."""
    similarities = normalize_rows(speakers.embeddings) @ enrollments.T
    # The threshold falls with the amount of speech, since a short embedding is noisy, but not
    # where another speaker's good match shows that the recording is clear.
    reliabilities = -np.expm1(-speakers.weights / (2 * settings.half_seconds))
    thresholds = settings.match_similarity * np.maximum(reliabilities, similarities.max())
    margins = np.maximum(similarities - thresholds[:, None], 0)
    pairs = np.transpose(linear_sum_assignment(margins, maximize=True))
    rows, columns = pairs[margins[*pairs.T] > 0].T
    required = np.full(len(enrollments), np.inf)
    required[columns] = _JOIN_RATIO * similarities[rows, columns]
    nearest = similarities.argmax(axis=1)
    is_joined = similarities.max(axis=1) > np.maximum(required[nearest], thresholds)
    matches = np.where(is_joined, nearest, -1)
    matches[rows] = columns
    is_certain = similarities[rows, columns] > _CERTAINTY_FACTOR * settings.match_similarity
    return matches, int(is_certain.sum())
