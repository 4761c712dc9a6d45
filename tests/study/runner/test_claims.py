"""Each verdict in results/, against the table behind it or an independent answer."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gaomix.study.statistics import decide_verdict

RESULTS = Path(__file__).parents[3] / "results"
YES, PART, NO, OPEN = "holds", "holds in part", "does not hold", "inconclusive"

#: Each verdict on LibriSpeech, GRID and the bundled speech. None: the notebook was not run there.
SPEECH_VERDICTS = {
    "window_length": (PART, PART, PART),
    "wins_on_average": (YES, OPEN, YES),
    "one_pair_shows_it": (NO, NO, NO),
    "theory_agrees": (YES, YES, YES),
    "separator_works": (YES, YES, YES),
    "gain_adaptation": (YES, YES, YES),
    "optimum_separates_better": (OPEN, OPEN, OPEN),
    "best_estimator": (PART, PART, PART),
    "uniform_phase": (OPEN, OPEN, OPEN),
    "many_talkers": (YES, YES, YES),
    "ica_one_microphone": (YES, YES, YES),
    "recognition": (YES, None, None),
    "network_beats_hmm": (YES, OPEN, OPEN),
    "estimator_is_negligible": (YES, OPEN, OPEN),
    "domain_matters": (YES, OPEN, YES),
    "casa_separates": (YES, OPEN, OPEN),
    "casa_regrouping_limits": (YES, OPEN, YES),
}
THEORY_VERDICTS = {
    "lowest_error": YES,
    "converge": YES,
    "linear_error": PART,
    "ssr_shift": YES,
    "needs_true_ssr": YES,
    "more_terms": YES,
    "few_terms": PART,
    "mixmax_is_log_mmse": YES,
    "ica_separates": YES,
    "ica_ambiguities": YES,
    "ica_gaussian": YES,
    "bell_sejnowski": PART,
}


def read_verdicts(directory):
    claims = pd.concat(map(pd.read_csv, (RESULTS / directory).glob("claims_*.csv")))
    return claims.set_index("key").verdict


@pytest.mark.parametrize(("index", "directory"), list(enumerate(["librispeech", "grid", "."])))
def test_every_verdict_is_the_pinned_one(index, directory):
    """If one changes, review the findings in the notebook, the README and the front page."""
    expected = {key: row[index] for key, row in SPEECH_VERDICTS.items() if row[index]}
    expected |= THEORY_VERDICTS if directory == "." else {}
    assert read_verdicts(directory).to_dict() == expected


def read_table(name, query=None):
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
    for row in read_table("theory_curves")[::97].itertuples():
        theta = 10 ** (row.ssr_db / 10)
        y = abs(10 * theta**0.5 + row.x2 * phase) * (2 / (1 + theta)) ** 0.5
        errors = [np.mean((y - guess) ** 2) for guess in (y.mean(), row.mixmax, row.quadratic)]
        assert_allclose(
            [row.mse_optimum, row.mse_mixmax, row.mse_quadratic], errors, rtol=1e-4, atol=1e-9
        )
    assert_allclose(
        *read_table("theory_pattern", "x2 == 100")[["mse", "limit"]].T.to_numpy(), rtol=0.01
    )


def test_the_break_even_point_is_where_the_curves_cross():
    wide = read_table("ssr_error_wide")
    ahead = wide.error_db[wide.optimum < wide.quadratic[wide.error_db.abs().idxmin()]]
    assert_allclose(
        read_table("ssr_error_break_even").iloc[:2, 2], [ahead.min(), ahead.max()], atol=0.011
    )


def judge_intervals(rows, threshold):
    if (rows.high <= threshold).any():
        return PART if (rows.low > threshold).any() else NO
    return YES if (rows.low > threshold).all() else OPEN


@pytest.mark.parametrize("directory", [".", "grid", "librispeech"])
def test_speech_verdicts_follow_from_their_tables(directory):
    verdicts = read_verdicts(directory)
    windows = read_table(f"{directory}/window_growth")
    assert verdicts.window_length == judge_intervals(windows, 0)
    pairs = read_table(f"{directory}/speech_many_pairs").set_index("measure")
    savings = pairs.loc[["mse_reduction_mixmax", "mse_reduction_quadratic"]]
    assert verdicts.wins_on_average == judge_intervals(savings, 0)
    assert verdicts.one_pair_shows_it == judge_intervals(pairs.loc["optimum beats both"], 90)
    lead = read_table(f"{directory}/separation_estimators", "estimator == 'MixMax'")
    assert verdicts.optimum_separates_better == judge_intervals(lead, 0)
    gains = read_table(f"{directory}/methods_quality", "method == 'Network minus HMM'")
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
        assert f"{figure.stem}.md" in index_path.read_text()
    assert set(read_table("claims", "source == 'Fig. 5.19'").figure) == {"speech_many_pairs"}
