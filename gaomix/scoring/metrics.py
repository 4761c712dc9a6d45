"""Scores of separated speech. Outputs are scored in the order given; `align_estimates` sorts."""

import warnings
from collections.abc import Iterable

import numpy as np
import pystoi
from scipy.optimize import linear_sum_assignment

from gaomix.arrays import Floats

MAX_RATIO_DB = 100


def compute_si_sdr(estimates: Floats, references: Floats) -> Floats:
    """Return the scale-invariant signal-to-distortion ratio in dB, along the last axis."""
    estimates, references = np.asarray(estimates, float), np.asarray(references, float)
    energy = np.sum(references**2, axis=-1)
    scale = np.sum(estimates * references, axis=-1) / energy
    distortion = np.sum((estimates - scale[..., None] * references) ** 2, axis=-1)
    with np.errstate(all="ignore"):  # a perfect estimate scores infinity, and a silent one NaN
        return 10 * np.log10(scale**2 * energy / distortion)


def compute_si_sdr_improvement(
    estimates: Floats, sources: Floats, mixture: Floats | None = None
) -> float:
    """Return the speakers' mean gain in SI-SDR over ``mixture``, by default their sum.

    A silent estimate gains 0 dB.
    """
    mixture = sources.sum(axis=0) if mixture is None else mixture
    estimates = np.where(estimates.any(axis=-1, keepdims=True), estimates, mixture)
    return float(np.mean(compute_si_sdr(estimates, sources) - compute_si_sdr(mixture, sources)))


def match_estimates(estimates: Iterable[Floats], references: Iterable[Floats]) -> dict[int, int]:
    """Map reference indices to estimate indices, one to one, for the best mean SI-SDR."""
    references = list(references)
    scores = [[compute_si_sdr(x, y) for y in references] for x in estimates]
    matrix = np.nan_to_num(scores, nan=-MAX_RATIO_DB).clip(-MAX_RATIO_DB, MAX_RATIO_DB)
    rows, columns = linear_sum_assignment(matrix.reshape(-1, len(references)).T, maximize=True)
    return dict(zip(rows.tolist(), columns.tolist(), strict=True))


def align_estimates(estimates: Floats, references: Floats) -> Floats:
    """Return the estimate that fits each reference best, or silence where there are too few."""
    aligned = np.zeros_like(references)
    for reference_index, estimate_index in match_estimates(estimates, references).items():
        aligned[reference_index] = estimates[estimate_index]
    return aligned


def compute_stoi(estimates: Floats, sources: Floats, sr: int) -> float:
    """Return the speakers' mean short-time objective intelligibility; NaN if too short to tell."""
    warnings.filterwarnings("ignore", "Not enough STFT frames", module="pystoi")
    scores = [pystoi.stoi(s, e, sr) for e, s in zip(estimates, sources, strict=True)]
    return np.nan if 1e-5 in scores else float(np.mean(scores))  # pystoi's mark for "too short"
