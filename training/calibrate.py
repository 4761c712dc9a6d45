"""Fit the settings of counting, linking, naming and labelling, and report held-out error rates.

Usage: python -m training.calibrate --real DIRECTORY --corpus DIRECTORY [--corpus DIRECTORY ...]

The networks run once, and their segments are cached. Settings are drawn evenly from `RANGES` and
scored on all cases. The result is the mean of the best 15%, which favors a flat optimum over a
sharp one. Each real recording is then scored with settings fitted without it and its copies.
Copy the printed values to gaomix/separators/neural/settings.py.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import qmc

from gaomix.arrays import Floats, Mask
from gaomix.parallel import limit_blas_threads
from gaomix.scoring.diarization import DiarizationScore, score_diarization
from gaomix.separators.neural.linking import link_segments
from gaomix.separators.neural.settings import SETTINGS, Settings
from training.calibration.cases import (
    Case,
    build_call_cases,
    build_real_cases,
    build_simulated_cases,
    load_cached,
)
from training.calibration.heads import fit_heads, measure_heads
from training.calibration.losses import compute_losses, is_count_correct

#: The settings that are fitted together. A range is sampled evenly on a logarithmic scale.
RANGES = {
    "whitening_seconds": (100, 400),
    "half_seconds": (0.7, 1.1),
    "same_source_affinity": (0.05, 0.13),
    "simultaneous_affinity": (0.5, 1.1),
    "divided_correlation": (0.3, 0.55),
    "merge_similarity": (0.97, 1.05),
    "minor_bonus": (0.65, 0.95),
    "minor_seconds": (1.7, 3.6),
    "half_bonus_seconds": (4, 16),
    "speech_threshold": (0.25, 0.5),
    "max_pause_seconds": (0.65, 1),
}
#: Each of these acts only in one way of calling, and is fitted after the others.
GRIDS = {
    "count_margin": ("count", np.arange(0.1, 0.45, 0.1)),
    "match_similarity": ("models", np.arange(0.3, 0.61, 0.025)),
}
_BEST_SHARE = 0.15


def pool_losses(losses: Floats, cases: Sequence[Case], is_used: Mask) -> Floats:
    """Reduce ``(settings, case)`` losses to the sum over the groups of their weighted means."""
    groups = np.array([case.group for case in cases])
    weights = np.array([case.weight for case in cases]) * is_used
    for group in set(groups[is_used]):
        weights[groups == group] /= weights[groups == group].sum()
    return losses @ weights


def build_settings(logarithms: Floats) -> Settings:
    """Return the settings with these logarithms of the values in `RANGES`."""
    return SETTINGS._replace(**dict(zip(RANGES, np.exp(logarithms).round(3).tolist(), strict=True)))


def score_settings(settings: Sequence[Settings], cases: Sequence[Case], mode: str) -> Floats:
    """Return the ``(settings, case)`` losses, computed on all cores."""
    with ProcessPoolExecutor() as pool:
        return np.transpose(list(pool.map(partial(compute_losses, settings, mode), cases)))


def report_errors(title: str, cases: Sequence[Case], settings: Sequence[Settings]) -> None:
    """Print the diarization error rate of each case under its settings, pooled by kind."""
    scores: dict[str, list[tuple[DiarizationScore, bool]]] = defaultdict(list)
    for case, values in zip(cases, settings, strict=True):
        links = link_segments(case.evidence, [], None, values)
        score = score_diarization(case.turns, [x[:3] for x in links.turns], case.seconds)
        for kind in (case.kind, "all"):
            scores[kind].append((score, is_count_correct(case, links)))
    for kind, rows in scores.items():
        total = sum((score for score, _ in rows), DiarizationScore())
        correct_count = sum(is_correct for _, is_correct in rows)
        print(f"{title}, {kind}: DER {total.der:.1%}, {correct_count} of {len(rows)} counts right")


def main() -> None:
    """Fit, and print the settings and their error rates."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--real", type=Path, required=True, help="of KIND_NAME.flac and .rttm")
    parser.add_argument("--corpus", type=Path, action="append", required=True, help="of speakers")
    parser.add_argument("--calls", type=Path, help="of calls with one speaker in each channel")
    parser.add_argument("--cache", type=Path, default=Path("build/calibration"))
    parser.add_argument("--sample-count", type=int, default=128)
    arguments = parser.parse_args()
    cases, measures = load_cached(build_real_cases, arguments.real, arguments.cache), []
    if arguments.calls:
        cases += load_cached(build_call_cases, arguments.calls, arguments.cache)
    for corpus in arguments.corpus:
        cases += load_cached(build_simulated_cases, corpus, arguments.cache)
        measures += load_cached(measure_heads, corpus, arguments.cache)
    bounds = np.log(list(RANGES.values())).T
    samples = qmc.scale(qmc.Sobol(len(RANGES), rng=0).random(arguments.sample_count), *bounds)
    losses = score_settings(list(map(build_settings, samples)), cases, "plain")

    def fit_without(name: str) -> Settings:
        totals = pool_losses(losses, cases, np.array([case.name != name for case in cases]))
        best = totals.argsort()[: max(1, round(_BEST_SHARE * len(totals)))]
        return build_settings(samples[best].mean(axis=0))

    settings = fit_heads(np.array(measures), fit_without(""))
    for name, (mode, values) in GRIDS.items():
        used = [case for case in cases if mode == "count" or case.enrollments]
        candidates = [settings._replace(**{name: round(float(x), 3)}) for x in values]
        totals = pool_losses(score_settings(candidates, used, mode), used, np.ones(len(used), bool))
        smoothed = np.convolve(np.pad(totals, 1, "edge"), [1, 2, 1], "valid")
        settings = candidates[smoothed.argmin()]
        print(name, dict(zip(values.round(3).tolist(), totals.round(1).tolist(), strict=True)))
    print(settings)
    real = [case for case in cases if case.group == "real"]
    report_errors("Fitted on all", real, [settings] * len(real))
    report_errors("Leave one recording out", real, [fit_without(case.name) for case in real])


if __name__ == "__main__":
    with limit_blas_threads():
        main()
