"""Separate one chunk into two or three sources, and find their segments."""

from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.channels import downmix_spectra
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.dsp.stft import Spectra, compute_power
from gaomix.separators.analysis import AnalysisChunk
from gaomix.separators.neural.enrollment import NARROWBAND_RESPONSE
from gaomix.separators.neural.network import (
    STFT,
    apply_filter,
    compute_spectra,
    load_separation_network,
)
from gaomix.separators.neural.segments import Segment, find_segments
from gaomix.separators.neural.transformer import MapFunction

# The tests for a third speaker, as shares of the mixture's energy.
_MIN_RESIDUAL = 0.004  # that two sources leave
_MIN_SECOND_SOURCE, _MIN_THIRD_SOURCE = 0.01, 0.03
_PREVIEW_FRAME_STEP, _MIN_PREVIEW_SOURCE = 4, 0.015
_MAX_RESIDUAL_RATIO = 3.5  # of three sources over two


class SeparatedChunk(NamedTuple):
    """A ``(channels, samples)`` mixture, its sources at the same rate, and their segments."""

    mixture: Floats
    sources: Floats
    segments: list[Segment]


def separate_chunk(
    mixture: Floats,
    sr: int,
    map_function: MapFunction,
    *,
    source_count: int | None,
    has_enrollments: bool,
) -> SeparatedChunk:
    """Compute the filters from a downmix, and apply them to each channel.

    ``source_count`` is 2 or 3, or None to test for a third speaker.
    """
    chunk = AnalysisChunk(mixture, sr, WIDEBAND_RATE)
    if not chunk.signal.any():
        return SeparatedChunk(mixture, np.zeros((0, *mixture.shape), mixture.dtype), [])
    spectra = compute_spectra(chunk.signal)
    downmix = downmix_spectra(spectra)
    filters = _predict_filters(downmix, source_count, map_function)
    bands = [np.ones_like(NARROWBAND_RESPONSE), NARROWBAND_RESPONSE][: 1 + has_enrollments]

    def extract_source(index: int) -> tuple[Floats, list[Segment]]:
        source = chunk.synthesize(apply_filter(filters[index], spectra), spectra, STFT)
        segments = find_segments(index, apply_filter(filters[index], downmix), downmix, bands)
        return chunk.limit_pre_echo(source), segments

    sources, groups = zip(*map_function(extract_source, range(len(filters))), strict=True)
    return SeparatedChunk(mixture, np.stack(sources), [x for group in groups for x in group])


def _predict_filters(
    mixture: Spectra, source_count: int | None, map_function: MapFunction
) -> Spectra:
    """Return the filters of two sources, or of three if each test finds a third speaker.

    The two-source head is the better one for two speakers. The tests run from cheap to costly.
    """
    network = load_separation_network()
    tokens = network.encode(mixture, map_function)
    filters = network.decode(tokens, source_count or 2, map_function)
    if source_count:
        return filters
    mixture_energy = compute_power(mixture).sum()

    def measure_shares(candidate: Spectra) -> tuple[float, float]:
        """Return the energy of the weakest source and of the residual, over the mixture's."""
        sources = list(map_function(lambda taps: apply_filter(taps, mixture), candidate))
        energies = [
            compute_power(x).sum() / mixture_energy for x in [*sources, mixture - sum(sources)]
        ]
        return float(min(energies[:-1])), float(energies[-1])

    weakest, residual = measure_shares(filters)
    if residual < _MIN_RESIDUAL or weakest < _MIN_SECOND_SOURCE:
        return filters
    preview = network.decode(tokens[:, ::_PREVIEW_FRAME_STEP], 3, map_function)
    preview = preview.repeat(_PREVIEW_FRAME_STEP, axis=2)[:, :, : len(mixture)]
    if measure_shares(preview)[0] < _MIN_PREVIEW_SOURCE:
        return filters
    three_filters = network.decode(tokens, 3, map_function)
    weakest, three_residual = measure_shares(three_filters)
    has_third = weakest > _MIN_THIRD_SOURCE and three_residual < _MAX_RESIDUAL_RATIO * residual
    return three_filters if has_third else filters
