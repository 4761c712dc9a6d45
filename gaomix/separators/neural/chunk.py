"""Separate one chunk into sources of speech, and find their segments."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gaomix.arrays import Floats
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.dsp.stft import Spectra, compute_power
from gaomix.separators.analysis import AnalysisChunk
from gaomix.separators.neural.channels import MAX_ECHO_FRAMES, downmix_group, group_spectra
from gaomix.separators.neural.enrollment import NARROWBAND_RESPONSE
from gaomix.separators.neural.network import (
    STFT,
    apply_filter,
    compute_spectra,
    load_separation_network,
)
from gaomix.separators.neural.segments import (
    POSSIBLE_SPEECH,
    Segment,
    Source,
    compute_gate,
    compute_speech_logits,
    detect_speech,
    find_segments,
)
from gaomix.separators.neural.settings import SETTINGS
from gaomix.separators.neural.transformer import MapFunction

# These only save the time of the three-source head, where it has nothing to find.
_MIN_SIMULTANEOUS_FRAMES, _MIN_RESIDUAL_SHARE, _PREVIEW_FRAME_STEP = 30, 0.004, 4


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
    """Compute filters from the downmix of each group of related channels, and apply them to it.

    ``source_count`` is 2 or 3, or None to test for a third speaker.
    """
    chunk = AnalysisChunk(mixture, sr, WIDEBAND_RATE)
    spectra = compute_spectra(chunk.signal)
    groups = group_spectra(spectra)
    sources, images = [], []
    for channels in groups:
        found = _find_sources(downmix_group(spectra[channels]), source_count, map_function)
        group_sources = [source for _, source in found]
        sources += group_sources
        for taps, source in found:
            images.append(image := np.zeros_like(spectra))
            image[channels] = apply_filter(taps, spectra[channels])
            image *= compute_gate(source, group_sources)[:, None]
    if len(groups) > 1 and sources:
        copies = group_spectra(np.stack([x.spectrum for x in sources]), MAX_ECHO_FRAMES)
        energies = np.array([compute_power(x.spectrum).sum() for x in sources])
        sources = [sources[indices[energies[indices].argmax()]] for indices in copies]
        images = [np.sum([images[x] for x in indices], axis=0) for indices in copies]
    bands = [np.ones_like(NARROWBAND_RESPONSE), NARROWBAND_RESPONSE][: 1 + has_enrollments]
    waveforms = np.empty((len(sources), *mixture.shape), mixture.dtype)

    def extract_source(index: int) -> list[Segment]:
        waveforms[index] = chunk.limit_pre_echo(chunk.synthesize(images[index], spectra, STFT))
        return find_segments(index, sources[index], bands)

    segments = [x for group in map_function(extract_source, range(len(sources))) for x in group]
    return SeparatedChunk(mixture, waveforms, segments)


def _find_sources(
    mixture: Spectra, source_count: int | None, map_function: MapFunction
) -> list[tuple[Spectra, Source]]:
    """Return each source that has speech, with its filter. A mixture without speech has none."""
    logits = compute_speech_logits(mixture)
    if not mixture.any() or expit(logits.max()) < POSSIBLE_SPEECH:
        return []
    network = load_separation_network()
    tokens = network.encode(mixture, map_function)
    filters = network.decode(tokens, source_count or 2, map_function)
    spectra = [apply_filter(taps, mixture) for taps in filters]
    sources = detect_speech(spectra, logits)
    residual = measure_shares(mixture, spectra)[1]
    simultaneous_count = np.sum(sources[0].is_active & sources[1].is_active)
    if (
        source_count is None
        and simultaneous_count > _MIN_SIMULTANEOUS_FRAMES
        and residual > _MIN_RESIDUAL_SHARE
    ):
        three_filters = _predict_three_filters(mixture, tokens, residual, map_function)
        if three_filters is not None:
            filters = three_filters
            sources = detect_speech([apply_filter(taps, mixture) for taps in filters], logits)
    return [(taps, x) for taps, x in zip(filters, sources, strict=True) if x.is_active.any()]


def _predict_three_filters(
    mixture: Spectra, tokens: Floats, residual: float, map_function: MapFunction
) -> Spectra | None:
    """Return the three-source head's filters if they hold a third speaker.

    The two-source head, which left the share ``residual``, is the better one for two speakers.
    """
    network = load_separation_network()
    preview = network.decode(tokens[:, ::_PREVIEW_FRAME_STEP], 3, map_function)
    preview = preview.repeat(_PREVIEW_FRAME_STEP, axis=2)[:, :, : len(mixture)]
    weakest, _ = measure_shares(mixture, [apply_filter(taps, mixture) for taps in preview])
    if weakest < SETTINGS.min_third_share / 2:
        return None
    filters = network.decode(tokens, 3, map_function)
    weakest, three_residual = measure_shares(mixture, [apply_filter(x, mixture) for x in filters])
    is_complete = three_residual < SETTINGS.max_residual_ratio * residual
    return filters if weakest > SETTINGS.min_third_share and is_complete else None


def measure_shares(mixture: Spectra, sources: list[Spectra]) -> tuple[float, float]:
    """Return the energy of the weakest source and of the residual, over the mixture's."""
    *energies, residual, total = (
        float(compute_power(x).sum()) for x in [*sources, mixture - sum(sources), mixture]
    )
    return min(energies) / total, residual / total
