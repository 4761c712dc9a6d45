"""Embed enrolled speakers, and match them to the speakers found in a recording.

Both sides are embedded in the telephone band. One threshold then serves any two sample rates, and
format 1 models, whose codebooks cover no more than that band.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from gaomix.arrays import Floats
from gaomix.dsp.distances import normalize_rows
from gaomix.dsp.kmeans import Labels
from gaomix.dsp.resampling import NARROWBAND_RATE, WIDEBAND_RATE
from gaomix.parallel import map_in_threads
from gaomix.separators.hmm.codebook import Codebook
from gaomix.separators.neural.clustering import Clusters, assign_segments, correct_embeddings
from gaomix.separators.neural.network import BIN_COUNT, STFT, compute_spectra
from gaomix.separators.neural.speaker_network import load_speaker_network

_FREQUENCIES = np.arange(BIN_COUNT) * WIDEBAND_RATE / STFT.window_length
NARROWBAND_RESPONSE = expit((3650 - _FREQUENCIES) / 30).round(6).astype(np.float32)
_EXCERPT_SECONDS, _MAX_EXCERPT_COUNT = 5, 12
_SAMPLED_SECONDS = 20
_MATCH_SIMILARITY = 0.5  # for the best pairing, given unlimited speech
# The amounts of speech at which that threshold is halved: little speech proves no absence. It
# proves still less where a recording has just as many speakers as there are models.
_HALVING_SECONDS, _EQUAL_COUNT_HALVING_SECONDS = 1, 4
_CERTAIN_SIMILARITY = 0.7  # beyond doubt, even against the clustering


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
    segments: Clusters, labels: Labels, enrollments: Sequence[Floats]
) -> tuple[Labels, dict[int, int]]:
    """Return the segments' labels, and the enrollment index of each label that is enrolled.

    ``segments`` has narrowband embeddings. Two enrolled speakers may be too alike for clustering
    to part them, so unless all are certain, the segments are also assigned by the enrollments.
    """
    speakers = segments.merge(labels)
    matches, certain_count = _match_speakers(speakers, enrollments)
    if certain_count < len(enrollments):
        strangers = normalize_rows(np.delete(speakers.embeddings, list(matches), axis=0))
        scores = segments.embeddings @ np.vstack([*enrollments, strangers]).T
        new_labels = assign_segments(scores, segments.affinities)
        new_matches, new_certain_count = _match_speakers(segments.merge(new_labels), enrollments)
        if new_certain_count > max(1, certain_count):
            return new_labels, new_matches
    return labels, matches


def _match_speakers(
    speakers: Clusters, enrollments: Sequence[Floats]
) -> tuple[dict[int, int], int]:
    """Return the enrollment index of each enrolled speaker, and the count of certain ones."""
    embeddings = correct_embeddings(speakers.embeddings, speakers.seconds)
    similarities = embeddings @ np.transpose(enrollments)
    certain = {
        index: int(row.argmax())
        for index, row in enumerate(similarities)
        if row.max() > _CERTAIN_SIMILARITY
    }
    has_equal_count = len(embeddings) == len(enrollments) > 1
    halving_seconds = _EQUAL_COUNT_HALVING_SECONDS if has_equal_count else _HALVING_SECONDS
    thresholds = _MATCH_SIMILARITY * speakers.seconds / (speakers.seconds + halving_seconds)
    margins = np.maximum(similarities - thresholds[:, None], 0)
    pairs = zip(*linear_sum_assignment(margins, maximize=True), strict=True)
    paired = {int(row): int(column) for row, column in pairs if margins[row, column] > 0}
    return certain | paired, len(set(certain.values()))
