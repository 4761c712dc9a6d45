"""Computational auditory scene analysis (section 2.3.2 and Fig. 2.2): two speakers, by pitch.

It needs no training and no enrollment. The thesis regroups by trained speaker identification;
this system regroups by each speaker's pitch range, which it finds in the mixture.
"""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats, Indices, Mask
from gaomix.dsp.chunking import Chunking
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.dsp.stft import compute_power
from gaomix.separators.analysis import AnalysisChunk
from gaomix.study.baselines import auditory
from gaomix.study.baselines.pitch import decode_pitches, track_pitches

_CHUNKING = Chunking(seconds=8, overlap_seconds=0.5, max_seconds=10)
_MASK_SHARPNESS = 4  # the log odds of a cell per unit of autocorrelation
_UNVOICED_CORRELATION = 0.2  # stands in for the autocorrelation of an unvoiced track
_MAX_STEP_OCTAVES = 0.12  # a larger step between frames interrupts a track
_ITERATION_COUNT = 5


class Regions(NamedTuple):
    """The result of segregation. Each segment of time holds two regions, one for each track.

    ``masks`` is the tracks' ``(2, frames, channels)`` shares of the cells, ``pitches`` their
    ``(2, frames)`` pitches in Hz or NaN, and ``segment_indices`` each frame's segment.
    """

    masks: Floats
    pitches: Floats
    segment_indices: Indices

    def swap_tracks(self, is_swapped: Mask) -> Regions:
        """Exchange the two regions of each segment for which ``is_swapped`` is true."""
        frames = is_swapped[self.segment_indices]
        return self._replace(
            masks=np.where(frames[:, None], self.masks[::-1], self.masks),
            pitches=np.where(frames, self.pitches[::-1], self.pitches),
        )


def segregate_cells(correlogram: Floats, posteriors: Floats) -> Regions:
    """Divide each cell by its periodicity at the two pitches, and cut where no track continues."""
    padding = [(0, 0), (0, 1), (0, 0)]
    correlations = np.pad(correlogram, padding, constant_values=_UNVOICED_CORRELATION)
    evidence = np.vecmat(posteriors, np.exp(_MASK_SHARPNESS * correlations))
    pitches = decode_pitches(posteriors)
    is_continued = (abs(np.diff(np.log2(pitches))) < _MAX_STEP_OCTAVES).any(axis=0)
    segment_indices = np.cumulative_sum(~is_continued, include_initial=True)
    return Regions(evidence / evidence.sum(axis=0), pitches, segment_indices)


def regroup_regions(regions: Regions, cochleagram: Floats) -> Regions:
    """Give each segment's regions to two speakers, the lower-pitched first, by 2-means on pitch."""
    for _ in range(_ITERATION_COUNT):
        amplitudes = np.sqrt(np.vecdot(regions.masks**2, cochleagram))
        weights = np.where(np.isnan(regions.pitches), 0, amplitudes)
        octaves = np.nan_to_num(np.log2(regions.pitches))
        centers = np.sort(np.vecdot(weights, octaves) / (weights.sum(axis=1) + 1e-20))[:, None]
        kept, swapped = (
            np.bincount(regions.segment_indices, np.sum(weights * (octaves - x) ** 2, axis=0))
            for x in (centers, centers[::-1])
        )
        regions = regions.swap_tracks(swapped < kept)
    return regions


class CasaSeparator:
    """Separates two speakers who differ in pitch. The first source is the lower-pitched one."""

    def separate_blocks(self, blocks: Iterable[Floats], sr: int) -> Generator[Floats]:
        """Implement `Separator`. The background is zero."""
        chunks = (self._separate_chunk(x, sr) for x in _CHUNKING.split(blocks, sr))
        return _CHUNKING.join(chunks, sr)

    def _separate_chunk(self, mixture: Floats, sr: int) -> Floats:
        chunk = AnalysisChunk(mixture, sr, NARROWBAND_RATE)
        spectra = auditory.STFT.transform(chunk.signal)
        power = compute_power(spectra).mean(axis=0)
        cochleagram = auditory.compute_cochleagram(power)
        correlogram = auditory.compute_correlogram(power)
        regions = segregate_cells(correlogram, track_pitches(cochleagram, correlogram))
        gains = auditory.expand_mask(regroup_regions(regions, cochleagram).masks[0])
        estimate = chunk.synthesize(gains * spectra, spectra, auditory.STFT)
        first = chunk.limit_pre_echo(estimate + chunk.offset / 2)
        return np.stack([first, mixture - first, np.zeros_like(mixture)])
