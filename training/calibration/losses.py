"""The loss of one case under some settings, in points of error rate."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from gaomix.arrays import Floats, Mask
from gaomix.parallel import limit_blas_threads
from gaomix.separators.neural.linking import Links, link_segments
from gaomix.separators.neural.settings import Settings
from training.calibration.cases import Case

_WRONG_COUNT_LOSS = 8
_MAJOR_SECONDS = 3  # a real speaker with less speech may be left out of the count
FRAME_SECONDS, _COLLAR_FRAMES = 0.025, 5
_SEPARATION_ERROR = 0.02  # the share of energy that the network itself misplaces


def compute_losses(candidates: Sequence[Settings], mode: str, case: Case) -> Floats:
    """Return the loss of each candidate, with the "count" or "models" given, or "plain"."""
    count = len({turn.speaker for turn in case.turns})
    reference, losses = rasterize_turns(case.turns, case.seconds), []
    with limit_blas_threads():
        for settings in candidates:
            if mode == "models":
                losses.append(_compute_naming_loss(case, settings))
                continue
            count_range = (count, count) if mode == "count" else None
            links = link_segments(case.evidence, [], count_range, settings)
            if case.projections is None:
                loss = _compute_frame_error(reference, rasterize_turns(links.turns, case.seconds))
            else:
                sums = _sum_projections(case, links)
                loss = _convert_to_loss(case, sums[linear_sum_assignment(sums, True)].sum())
            losses.append(loss + _WRONG_COUNT_LOSS * (not is_count_correct(case, links)))
    return np.array(losses)


def is_count_correct(case: Case, links: Links) -> bool:
    """Tell whether the number of speakers who have a turn agrees with the reference."""
    durations: dict[object, float] = defaultdict(float)
    for start, end, speaker in case.turns:
        durations[speaker] += end - start
    min_seconds = _MAJOR_SECONDS if case.projections is None else 0
    major_count = sum(seconds >= min_seconds for seconds in durations.values())
    return major_count <= len({turn.speaker for turn in links.turns}) <= len(durations)


def rasterize_turns(turns: Iterable[tuple], seconds: float) -> Mask:
    """Return a row of frames for each speaker, in order of first appearance."""
    rows: dict[object, Mask] = {}
    frame_count = round(seconds / FRAME_SECONDS)
    for start, end, speaker, *_ in turns:
        row = rows.setdefault(speaker, np.zeros(frame_count, bool))
        row[max(0, round(start / FRAME_SECONDS)) : round(end / FRAME_SECONDS)] = True
    return np.reshape(list(rows.values()), (-1, frame_count)).astype(bool)


def _compute_frame_error(reference: Mask, estimate: Mask) -> float:
    """Return the diarization error rate in percent on frames, 100 times faster than exactly."""
    is_edge = np.diff(reference, prepend=False).any(axis=0)
    is_scored = np.convolve(is_edge, np.ones(2 * _COLLAR_FRAMES), "same") == 0
    expected, found = (x[:, is_scored].astype(np.float32) for x in (reference, estimate))
    shared = expected @ found.T
    correct = shared[linear_sum_assignment(shared, maximize=True)].sum()
    total = np.maximum(expected.sum(axis=0), found.sum(axis=0)).sum()
    return float(100 * (total - correct) / (expected.sum() + 1e-9))


def _weigh_projections(case: Case) -> Floats:
    if case.evidence is None or case.projections is None:
        return np.zeros((0, 1))
    return case.projections * (case.evidence.seconds * case.evidence.shares)[:, None]


def _sum_projections(case: Case, links: Links) -> Floats:
    """Return the ``(output, speaker)`` seconds of each speaker in each output."""
    return (np.arange(links.output_count)[:, None] == links.output_indices) @ _weigh_projections(
        case
    )


def _convert_to_loss(case: Case, correct_seconds: float) -> float:
    """Return three times the decibels that misassigned segments cost."""
    seconds = _weigh_projections(case)
    error = max(0.0, float(seconds.max(axis=1).sum()) - correct_seconds) / (seconds.sum() + 1e-9)
    return float(30 * np.log10(1 + error / _SEPARATION_ERROR))


def _compute_naming_loss(case: Case, settings: Settings) -> float:
    """Score a run with all speakers named, and one with an absent name in place of the first."""
    count = _weigh_projections(case).shape[1]
    present, absent = case.enrollments[:count], case.enrollments[count:]
    sums = _sum_projections(case, link_segments(case.evidence, present, None, settings))
    loss = _convert_to_loss(case, sums[:count].trace())
    links = link_segments(case.evidence, [*absent, *present[1:]], None, settings)
    sums = _sum_projections(case, links)
    stranger_share = sums[:count, 0].sum() / (sums[:, 0].sum() + 1e-9)
    return loss + float(len(absent) * 30 * stranger_share)
