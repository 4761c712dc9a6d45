"""Cut a chunk's sources at their pauses, and embed each segment.

The network may pass a source from one speaker to another at a change of turn. So segments, not
whole sources, are what is linked to speakers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from gaomix.arrays import Floats
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.dsp.stft import Spectra, compute_power
from gaomix.separators.neural.network import STFT
from gaomix.separators.neural.speaker_network import load_speaker_network

FRAME_SECONDS = STFT.hop_length / WIDEBAND_RATE
_MIN_SHARE = 0.05  # of the mixture's power, in a frame where a source is active
_MIN_RELATIVE_POWER = 0.003  # of an active frame, against the mixture's 90th percentile
_MAX_DIP_POWER, _MAX_PAUSE_POWER = 0.03, 0.003  # at a cut, against the source's 90th percentile
_MIN_FRAMES_AT_DIP, _MIN_FRAMES_AT_PAUSE = 30, 8  # active on either side of a cut
_PAUSE_FRAMES = 17
_ONSET_FRAMES = 10
_CONTEXT_FRAMES = 8  # kept around active frames for the embedding


class Segment(NamedTuple):
    """A range of frames of one source.

    ``voice_activity_mask`` covers the whole chunk. ``share`` is the source's part of the mixture's
    power in the active frames. ``embeddings`` has one row for each band that was asked for.
    """

    source_index: int
    frames: slice
    voice_activity_mask: NDArray[np.bool]
    share: float
    embeddings: Floats

    @property
    def onset_frame(self) -> int:
        """The first frame of lasting activity, which a click or a trace of crosstalk is not."""
        counts = np.convolve(self.voice_activity_mask, np.ones(_ONSET_FRAMES))
        return int(counts.argmax()) - int(counts.max()) + 1


def find_segments(
    source_index: int, source: Spectra, mixture: Spectra, bands: Sequence[Floats]
) -> list[Segment]:
    """Divide a ``(frame, bin)`` source into segments. A source that is never active has none.

    Each of ``bands`` is a frequency response under which the segments are embedded.
    """
    power, mixture_power = (
        uniform_filter1d(compute_power(x).sum(axis=1), 5) for x in (source, mixture)
    )
    floor = _MIN_RELATIVE_POWER * np.percentile(mixture_power, 90)
    is_active = power > np.maximum(_MIN_SHARE * mixture_power, max(floor, 1e-9))
    if not is_active.any():
        return []
    relative_power = power / np.percentile(power[is_active], 90)
    is_pause = maximum_filter1d(relative_power, _PAUSE_FRAMES) < _MAX_PAUSE_POWER
    min_counts = np.where(is_pause, _MIN_FRAMES_AT_PAUSE, _MIN_FRAMES_AT_DIP)

    def split_at_pauses(start: int, stop: int) -> list[slice]:
        counts = np.cumsum(is_active[start:stop])
        is_allowed = np.minimum(counts, counts[-1] - counts) >= min_counts[start:stop]
        candidates = np.where(is_allowed, relative_power[start:stop], np.inf)
        if candidates.min() > _MAX_DIP_POWER:
            return [slice(start, stop)]
        cut = start + int(candidates.argmin())
        return split_at_pauses(start, cut) + split_at_pauses(cut, stop)

    spans = split_at_pauses(0, len(power))
    is_kept = maximum_filter1d(is_active, 2 * _CONTEXT_FRAMES + 1)
    boundaries = [is_kept[: span.start].sum() for span in spans[1:]]
    network = load_speaker_network()
    embeddings = np.stack([network.embed(source[is_kept] * band, boundaries) for band in bands], 1)
    segments = []
    for span, embedding in zip(spans, embeddings, strict=True):
        mask = np.zeros_like(is_active)
        mask[span] = is_active[span]
        share = float(power[mask].sum() / (mixture_power[mask].sum() + 1e-20))
        segments.append(Segment(source_index, span, mask, min(share, 1), embedding))
    return segments
