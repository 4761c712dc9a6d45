"""Confidence intervals for scores of mixtures that share speakers.

The model: the mean score of a pair of speakers is an overall mean, plus an effect of each speaker,
plus independent noise. An interval is for the overall mean, over speakers in general.
"""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from gaomix.arrays import Floats

type Bounds = tuple[float, float]
UNBOUNDED, NON_NEGATIVE = (-math.inf, math.inf), (0, math.inf)
# The unbiased variance can come out near zero by chance. This share of the variance that
# independent pairs would have, with the degrees of freedom below, gives 95% in simulation.
_MIN_VARIANCE_SHARE = 0.7


class Interval(NamedTuple):
    """A mean and its 95% interval, whose ends are NaN if there are too few speakers."""

    mean: float
    low: float
    high: float

    def format(self, spec: str, unit: str = "") -> str:
        """Write the mean with its unit, and then the interval.

        >>> Interval(2.31, 1.6, 3).format(".1f", "%")
        '2.3% [1.6, 3.0]'
        """
        spec = re.sub(r"z?\.", "z.", spec)  # never "-0.0"
        ends = f"[{self.low:{spec}}, {self.high:{spec}}]"
        return f"{self.mean:{spec}}{unit} " + (
            "(too few speakers for an interval)" if math.isnan(self.low) else ends
        )

    def lies_within(self, low: float, high: float = math.inf) -> bool | None:
        """Return True if the interval is inside the range, False if outside, and else None."""
        if low < self.low and self.high < high:
            return True
        return False if self.high <= low or self.low >= high else None


def compute_pair_interval(
    values: ArrayLike, first: ArrayLike, second: ArrayLike, bounds: Bounds = UNBOUNDED
) -> Interval:
    """Return the mean of ``values`` and its interval, which stays within ``bounds``.

    ``first`` and ``second`` name the two speakers behind each value. There is no interval if one
    speaker is in every mixture, as with two speakers.
    """
    values = np.asarray(values, float)
    speakers, indices = np.unique([first, second], return_inverse=True)
    codes = indices.min(axis=0) * len(speakers) + indices.max(axis=0)
    codes, pair_indices, counts = np.unique(codes, return_inverse=True, return_counts=True)
    pairs = np.stack(np.divmod(codes, len(speakers)), axis=1)
    membership = np.zeros((len(pairs), len(speakers)))
    np.put_along_axis(membership, pairs, 1, axis=1)
    mean = float(values.mean())
    if membership.all(axis=0).any():
        return Interval(mean, math.nan, math.nan)
    residuals = np.bincount(pair_indices, values) / counts - mean
    variance = _estimate_variance(residuals, counts / len(values), membership)
    quantile = special.stdtrit(min(max(len(speakers) - 2, 2), len(pairs) - 1), 0.975)
    lowest, highest = bounds
    if math.isinf(highest - lowest):
        half_width = quantile * math.sqrt(variance)
        ends = np.array([mean - half_width, mean + half_width])
    else:  # Wilson's interval, at the sample size that would give this variance
        share = (mean - lowest) / (highest - lowest)
        spread = max(0, (mean - lowest) * (highest - mean))
        k = quantile**2 * (variance / spread if variance and spread else 1 / len(pairs))
        half_width = math.sqrt(k * max(0, share * (1 - share)) + k**2 / 4)
        shares = (share + k / 2 + np.array([-half_width, half_width])) / (1 + k)
        ends = lowest + (highest - lowest) * shares
    return Interval(mean, *ends.clip(lowest, highest).tolist())


def _estimate_variance(residuals: Floats, weights: Floats, membership: Floats) -> float:
    """Return the variance of a weighted mean of pairs, by the method of moments.

    Two sums of squares, over the pairs and over the speakers, have expectations that are linear in
    the variances of the noise and of a speaker's effect.
    """
    totals = membership.T * weights  # from pairs to speakers
    centered = membership - weights @ membership
    observed = [np.sum((weights * residuals) ** 2), np.sum((totals @ residuals) ** 2)]
    expected = np.array(
        [
            [
                weights**2 @ (1 - 2 * weights + weights @ weights),
                np.sum((weights[:, None] * centered) ** 2),
            ],
            [
                np.sum((totals - np.outer(totals.sum(axis=1), weights)) ** 2),
                np.sum((totals @ centered) ** 2),
            ],
        ]
    )
    contributions = np.array([weights @ weights, np.sum(totals.sum(axis=1) ** 2)])
    if_noise_only, if_speakers_only = contributions * observed[0] / expected[0]
    if np.linalg.cond(expected) > 1e6:  # the two cannot be told apart, as with three speakers
        return if_speakers_only
    unbiased = contributions @ np.linalg.solve(expected, observed)
    return max(unbiased, _MIN_VARIANCE_SHARE * if_noise_only)


def compute_interval(rows: pd.DataFrame, column: str, bounds: Bounds = UNBOUNDED) -> Interval:
    """Apply `compute_pair_interval` to a table with the columns ``first`` and ``second``."""
    rows = rows[rows[column].notna()]
    return compute_pair_interval(rows[column], rows["first"], rows["second"], bounds)


def summarize_groups(
    rows: pd.DataFrame, column: str, by: str | list[str], bounds: Bounds = UNBOUNDED
) -> pd.DataFrame:
    """Return the count, mean and interval of a column for each group."""
    keys = [by] if isinstance(by, str) else by
    return pd.DataFrame(
        [
            (*key, len(group), *compute_interval(group, column, bounds))
            for key, group in rows.dropna(subset=[column]).groupby(keys, sort=False)
        ],
        columns=[*keys, "count", *Interval._fields],
    )


def check_intervals(summary: pd.DataFrame, low: float, high: float = math.inf) -> list[bool | None]:
    """Apply `Interval.lies_within` to each row of a summary."""
    rows = summary[list(Interval._fields)].itertuples(index=False)
    return [Interval(*row).lies_within(low, high) for row in rows]


def decide_verdict(*checks: bool | None) -> str:
    """Name the outcome of a claim's checks. Each has passed, has failed, or is undecided (None).

    >>> decide_verdict(True, False), decide_verdict(True, None)
    ('holds in part', 'inconclusive')
    """
    if not checks:
        raise ValueError("a verdict needs at least one check")
    decided = [bool(check) for check in checks if check is not None]
    if not all(decided):
        return "holds in part" if any(decided) else "does not hold"
    return "holds" if len(decided) == len(checks) else "inconclusive"
