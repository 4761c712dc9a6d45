"""Detect the speech in a chunk's sources, cut it at its pauses, and embed each segment.

The network may pass a source from one speaker to another at a change of turn. So segments, not
whole sources, are what is linked to speakers.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import expit

from gaomix.arrays import Floats, Mask
from gaomix.dsp.stft import Spectra, compute_power
from gaomix.separators.neural.activity_network import MEL_FILTERS, load_activity_network
from gaomix.separators.neural.network import FRAME_SECONDS
from gaomix.separators.neural.speaker_network import load_speaker_network
from gaomix.separators.turns import find_runs

POSSIBLE_SPEECH = 0.1  # the probability below which a sound is no speech
CLEAR_CERTAINTY, _MIN_CERTAINTY = 1, 0.15  # of a run of speech: about a word, and a trace
_MIN_SHARE = 0.02  # of all sources' power in a frame; less is crosstalk
_MIN_RELATIVE_POWER = 1e-3  # against the loud frames of the chunk
_PAUSE_FRAMES = 16
_MIN_FRAMES_AT_DIP, _MAX_DIP_POWER = 45, 0.03  # speech on either side; against the loud frames
_MARGIN_FRAMES = 25  # kept around speech, for breaths and reverberation


class Source(NamedTuple):
    """A separated source's ``(frame, bin)`` spectrum, and three values for each of its frames.

    ``activity`` is the probability of speech, but 0 where the source is inaudible beside the
    others. ``share`` is its part of all sources' power. ``certainty`` belongs to the whole run of
    speech around the frame: the sum of its log odds times seconds.
    """

    spectrum: Spectra
    activity: Floats
    share: Floats
    certainty: Floats

    @property
    def is_active(self) -> Mask:
        """The frames that hold audible speech."""
        return self.activity > 0.5


class Segment(NamedTuple):
    """A range of frames of one source.

    ``activity`` covers the whole chunk, and is 0 outside ``frames``. ``share`` is the source's mean
    part of the power in the active frames. ``certainty`` is as in `Source`. ``embeddings`` has a
    row for each requested band.
    """

    source_index: int
    frames: slice
    activity: Floats
    share: float
    certainty: float
    embeddings: Floats


def compute_speech_logits(spectrum: Spectra) -> Floats:
    """Return the detector's log odds of speech in each frame of a ``(frame, bin)`` spectrum."""
    return load_activity_network().compute_logits(compute_power(spectrum) @ MEL_FILTERS)


def detect_speech(spectra: Sequence[Spectra], mixture_logits: Floats | None = None) -> list[Source]:
    """Run the detector on the ``(frame, bin)`` spectra of sources that were separated together.

    The separator makes music sound more like speech, so ``mixture_logits`` have half the vote on
    whether a run of frames is speech at all.
    """
    power = np.stack([compute_power(spectrum) @ MEL_FILTERS for spectrum in spectra])
    levels = uniform_filter1d(power.sum(axis=2), 9)
    total = levels.sum(axis=0)
    shares = np.clip(levels / (total + 1e-20), 0, 1)
    is_audible = (shares > _MIN_SHARE) & (levels > _MIN_RELATIVE_POWER * np.percentile(total, 90))
    frame_weight = max(FRAME_SECONDS, 1 / len(total))  # a chunk under 1 s counts as that long
    sources = []
    for index, spectrum in enumerate(spectra):
        logits = load_activity_network().compute_logits(power[index])
        votes = logits if mixture_logits is None else (logits + mixture_logits.clip(-2)) / 2
        activity, certainty = expit(logits) * is_audible[index], np.zeros_like(logits)
        evidence = frame_weight * votes.clip(0) * (activity > 0.5)
        for start, stop in find_runs(activity > POSSIBLE_SPEECH, _PAUSE_FRAMES):
            certainty[start:stop] = evidence[start:stop].sum()
        activity[certainty < _MIN_CERTAINTY] = 0
        sources.append(Source(spectrum, activity, shares[index], certainty))
    return sources


def compute_gate(source: Source, sources: Sequence[Source]) -> Floats:
    """Return a gain for each frame of ``source``: 1 near its speech, and 0 elsewhere.

    Clear speech in any of ``sources`` counts too, since the detector fails under heavy overlap.
    """
    is_clear = np.max([x.certainty for x in sources], axis=0) >= CLEAR_CERTAINTY
    is_speech = is_clear | (source.activity > POSSIBLE_SPEECH)
    is_kept = maximum_filter1d(is_speech, 2 * _MARGIN_FRAMES + 1)
    return uniform_filter1d(is_kept.astype(np.float32), 9)


def find_segments(source_index: int, source: Source, bands: Sequence[Floats]) -> list[Segment]:
    """Divide a source that has speech into segments, which cover all its frames.

    Each of ``bands`` is a frequency response under which the segments are embedded.
    """
    is_active = source.is_active
    power = uniform_filter1d(compute_power(source.spectrum).sum(axis=1), 5)
    relative_power = power / np.percentile(power[is_active], 90)

    def split_at_dips(start: int, stop: int) -> list[slice]:
        counts = np.cumsum(is_active[start:stop])
        is_allowed = np.minimum(counts, counts[-1] - counts) >= _MIN_FRAMES_AT_DIP
        candidates = np.where(is_allowed, relative_power[start:stop], np.inf)
        if candidates.min() > _MAX_DIP_POWER:
            return [slice(start, stop)]
        cut = start + int(candidates.argmin())
        return split_at_dips(start, cut) + split_at_dips(cut, stop)

    runs = find_runs(is_active, _PAUSE_FRAMES)
    # A cut late in the pause leaves the reverberation with the earlier segment.
    cuts = [0, *((runs[:-1, 1] + 3 * runs[1:, 0]) // 4).tolist(), len(is_active)]
    spans = [span for pair in itertools.pairwise(cuts) for span in split_at_dips(*pair)]
    is_embedded = maximum_filter1d(is_active, 9)
    boundaries = [is_embedded[: span.start].sum() for span in spans[1:]]
    network, spectrum = load_speaker_network(), source.spectrum[is_embedded]
    embeddings = np.stack([network.embed(spectrum * band, boundaries) for band in bands], axis=1)
    segments = []
    for span, embedding in zip(spans, embeddings, strict=True):
        activity = np.zeros_like(source.activity)
        activity[span] = source.activity[span]
        share = float(source.share[activity > 0.5].mean())
        certainty = float(source.certainty[span].max())
        segments.append(Segment(source_index, span, activity, share, certainty, embedding))
    return segments
