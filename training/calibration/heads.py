"""Fit the test that chooses between the network's heads for two and for three sources."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.separators.analysis import AnalysisChunk
from gaomix.separators.neural.chunk import measure_shares
from gaomix.separators.neural.network import apply_filter, compute_spectra, load_separation_network
from gaomix.separators.neural.separator import CHUNKING
from gaomix.separators.neural.settings import Settings
from training.calibration.cases import simulate_corpus

_SHARES, _RATIOS = np.geomspace(0.01, 0.16, 13), np.geomspace(1, 8, 13)


def measure_heads(corpus: Path) -> Iterator[tuple[float, float, bool]]:
    """Yield three values for each simulated clip of overlapped speech.

    They are the weakest of three sources, their residual over that of two, and whether three speak.
    """
    network = load_separation_network()
    for recording, _ in simulate_corpus(corpus):
        if len(recording.mixture) > CHUNKING.max_seconds * recording.sr:
            continue
        chunk = AnalysisChunk(recording.mixture[None], recording.sr, WIDEBAND_RATE)
        mixture = compute_spectra(chunk.signal)[0]
        tokens = network.encode(mixture)
        (_, residual), (weakest, three_residual) = (
            measure_shares(mixture, [apply_filter(x, mixture) for x in network.decode(tokens, n)])
            for n in (2, 3)
        )
        yield weakest, three_residual / residual, len(recording.speakers) == 3


def fit_heads(measures: Floats, settings: Settings) -> Settings:
    """Take the center of the tenth of the grid that decides most clips of `measure_heads` right."""
    grid = np.array(list(itertools.product(_SHARES, _RATIOS)))
    is_chosen = (measures[:, 0] > grid[:, :1]) & (measures[:, 1] < grid[:, 1:])
    error_counts = (is_chosen != measures[:, 2]).sum(axis=1)
    best = grid[error_counts <= np.quantile(error_counts, 0.1)]
    share, ratio = np.exp(np.log(best).mean(axis=0)).round(3).tolist()
    return settings._replace(min_third_share=share, max_residual_ratio=ratio)
