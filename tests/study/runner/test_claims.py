"""Each verdict in results/, against the table behind it or an independent answer."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gaomix.study.record import decide_verdict

RESULTS = Path(__file__).parents[3] / "results"
YES, PART, NO, OPEN = "holds", "holds in part", "does not hold", "inconclusive"


def table(name, query=None):
    rows = pd.read_csv(RESULTS / f"{name}.csv")
    return rows.query(query) if query else rows


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ([True, np.True_], YES),
        ([np.False_, True, None], PART),
        ([False, None], NO),
        ([True, None], OPEN),
        ([None], OPEN),
    ],
)
def test_the_rule_for_verdicts(checks, expected):
    assert decide_verdict(*checks) == expected


def test_the_theory_curves_match_an_average_over_phase():
    phase = np.exp(1j * np.pi * (np.arange(20000) + 0.5) / 20000)
    for row in table("theory_curves")[::97].itertuples():
        theta = 10 ** (row.ssr_db / 10)
        y = abs(10 * theta**0.5 + row.x2 * phase) * (2 / (1 + theta)) ** 0.5
        errors = [np.mean((y - guess) ** 2) for guess in (y.mean(), row.mixmax, row.quadratic)]
        assert_allclose(
            [row.mse_optimum, row.mse_mixmax, row.mse_quadratic], errors, rtol=1e-4, atol=1e-9
        )
    assert_allclose(*table("theory_pattern", "x2 == 100")[["mse", "limit"]].T.to_numpy(), rtol=0.01)


def test_the_break_even_point_is_where_the_curves_cross():
    wide = table("ssr_error_wide")
    ahead = wide.error_db[wide.optimum < wide.quadratic[wide.error_db.abs().idxmin()]]
    assert_allclose(
        table("ssr_error_break_even").iloc[:2, 2], [ahead.min(), ahead.max()], atol=0.011
    )


def judge_intervals(rows, threshold):
    if (rows.high <= threshold).any():
        return PART if (rows.low > threshold).any() else NO
    return YES if (rows.low > threshold).all() else OPEN


@pytest.mark.parametrize("directory", [".", "grid", "librispeech"])
def test_speech_verdicts_follow_from_their_tables(directory):
    verdicts = (
        pd.concat(map(pd.read_csv, (RESULTS / directory).glob("claims_*.csv")))
        .set_index("key")
        .verdict
    )
    windows = table(f"{directory}/window_growth")
    assert verdicts.window_length == judge_intervals(windows, 0)
    pairs = table(f"{directory}/speech_many_pairs").set_index("measure")
    savings = pairs.loc[["mse_reduction_mixmax", "mse_reduction_quadratic"]]
    assert verdicts.wins_on_average == judge_intervals(savings, 0)
    assert verdicts.one_pair_shows_it == judge_intervals(pairs.loc["optimum beats both"], 90)
    lead = table(f"{directory}/separation_estimators", "estimator == 'MixMax'")
    assert verdicts.optimum_separates_better == judge_intervals(lead, 0)
    gains = table(f"{directory}/methods_quality", "method == 'Network minus HMM'")
    assert verdicts.network_beats_hmm == judge_intervals(gains, 0)
    shares = pairs[pairs.index.str.startswith("wins_")]
    assert shares.low.min() >= 0 and shares.high.max() <= 100


def test_links_of_the_claims_and_the_index_lead_to_files():
    index_path = RESULTS.parent / "docs/thesis-index.md"
    for path in (RESULTS / "claims.md", index_path):
        links = re.findall(r"\]\(([^)]+)\)", path.read_text())
        assert len(links) > 50
        assert [link for link in links if not (path.parent / link).is_file()] == []
    for figure in RESULTS.parent.glob("figures/fig_*.png"):
        assert figure.name in index_path.read_text()
    assert set(table("claims", "source == 'Fig. 5.19'").figure) == {"speech_many_pairs"}
