"""The result tables of the README, the manual and the notebooks' pages, made from ``results/``.

In Markdown, ``<!-- table: NAME -->`` and ``<!-- end table -->`` enclose the table of that name.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

lazy import pandas as pd

from gaomix.errors import InputError
from gaomix.study.course import format_reading_order
from gaomix.study.display import format_markdown_table
from gaomix.study.runner.claims import CORPUS_TITLES, format_verdict, gather_tables

_BLOCK = re.compile(r"<!-- table: ([\w-]+) -->.*?<!-- end table -->", re.DOTALL)
_CORPORA = list(CORPUS_TITLES.values())
_MISSING = "–"
#: For the summary of the claims: the key, the claim, and the name, format and meaning of a number.
_HEADLINES = [
    ("wins_on_average", "The optimum has the least error on speech", "mse_reduction_quadratic",
     ".1f", "% less than Quadratic"),
    ("one_pair_shows_it", "One pair of sentences shows this", "min_win_share",
     ".0f", "% of pairs won, at the worst SSR"),
    ("gain_adaptation", "A separator needs gain adaptation", "adaptation_gain",
     ".1f", "dB gained with the speakers 15 dB apart"),
    ("optimum_separates_better", "The optimum separates better than MixMax", "optimum_over_mixmax",
     "+.2f", "dB ahead"),
    ("estimator_is_negligible", "Ours: the estimator hardly matters", "max_estimator_gap",
     ".2f", "largest difference in dB"),
    ("domain_matters", "Ours: the feature domain does", "root_over_power",
     ".1f", "dB from the square root in place of the power"),
    ("network_beats_hmm", "Ours: the network beats the thesis' HMM", "network_over_hmm",
     "+.1f", "dB ahead, over five conditions"),
]  # fmt: skip


def read_committed_tables(pattern: str) -> pd.DataFrame:
    """Join the committed tables that match ``pattern``, of every corpus, as text."""
    return gather_tables(Path("results"), CORPUS_TITLES, pattern, Path("results"))


def _format_number(text: str, spec: str = ".1f") -> str:
    return format(float(text), spec.replace(".", "z.")).replace("-", "−") if text else _MISSING


def _format_interval(row: Any, spec: str = ".1f") -> str:
    mean, low, high = (_format_number(row[x], spec) for x in ("mean", "low", "high"))
    return f"{mean} [{low},&nbsp;{high}]" if row["low"] else mean


def _format_by_corpus(
    rows: pd.DataFrame, label: str, title: str, format_row: Callable[[Any], str] = _format_interval
) -> str:
    """Return a table with a row for each value of the column ``label``, and a column per corpus."""
    cells = {(row[label], row["corpus"]): format_row(row) for row in rows.to_dict("records")}
    return format_markdown_table(
        [title, *_CORPORA],
        [
            [x, *(cells.get((x, corpus), _MISSING) for corpus in _CORPORA)]
            for x in rows[label].unique()
        ],
    )


def _format_claims_summary() -> str:
    numbers = read_committed_tables("numbers_*.csv")
    claims, tables = read_committed_tables("claims_*.csv"), []
    for key, claim, name, spec, meaning in _HEADLINES:
        rows = claims[claims.key == key].merge(numbers[numbers.name == name], on="corpus")
        number = [_format_interval(row, spec) for row in rows.to_dict("records")]
        tables.append(rows.assign(label=f"{claim}<br>*{meaning}*", number=number))
    return _format_by_corpus(
        pd.concat(tables),
        "label",
        "Claim",
        lambda row: f"{format_verdict(row['verdict'])}<br>{row['number']}",
    )


def _format_methods() -> str:
    rows = read_committed_tables("methods_quality.csv").query("method != 'Network minus HMM'")
    means = {(x.method, x.condition, x.corpus): x.mean for x in rows.itertuples()}
    conditions = list(rows.condition.unique())

    def format_cell(method: str, condition: str) -> str:
        values = (means.get((method, condition, corpus), "") for corpus in _CORPORA)
        return "&nbsp;/&nbsp;".join(map(_format_number, values))

    table = format_markdown_table(
        ["Method", *(x[0].upper() + x[1:] for x in conditions)],
        [[x, *(format_cell(x, y) for y in conditions)] for x in rows.method.unique()],
    )
    counts = read_committed_tables("methods_failures.csv").itertuples()
    order = " / ".join(f"{x.corpus} ({x.speakers} speakers)" for x in counts)
    return f"Each cell is the SI-SDR improvement in dB on {order}.\n\n{table}"


def _format_network_difference() -> str:
    def format_row(row: Any) -> str:
        is_decided = row["low"] and float(row["low"]) * float(row["high"]) > 0
        return _format_interval(row, "+.1f") + ", inconclusive" * (not is_decided)

    rows = read_committed_tables("methods_quality.csv").query("method == 'Network minus HMM'")
    return _format_by_corpus(rows, "condition", "Network minus HMM (dB)", format_row)


def _format_hmm() -> str:
    labels = {
        "hmm_improvement": "SI-SDR improvement, over all SSRs",
        "hmm_over_nmf": "Ahead of NMF by",
        "adaptation_gain": "Gained by gain adaptation, at the widest SSR",
        "ssr_error": "Mean error of the estimated SSR",
    }
    rows = read_committed_tables("numbers_06.csv")
    rows = rows.assign(label=rows.name.map(labels)).dropna(subset="label")
    return _format_by_corpus(rows, "label", "The thesis' HMM (dB)")


def _format_hmm_training() -> str:
    rows = read_committed_tables("separation_training.csv")
    is_all = ~rows.duplicated("corpus", keep="last")
    rows = rows.assign(label=(rows.seconds + " s").mask(is_all, "all"), is_all=is_all)
    return _format_by_corpus(
        rows.sort_values("is_all", kind="stable"),
        "label",
        "SI-SDR improvement (dB) from training speech of",
        lambda row: _format_interval(row) + f", from {row['seconds']} s" * row["is_all"],
    )


def _format_casa() -> str:
    rows = read_committed_tables("casa_quality.csv")
    rows = rows.assign(label=rows.method + ", " + rows.pair.replace("unknown", "sex not listed"))
    order = rows.method.map(list(rows.method.unique()).index).sort_values(kind="stable").index
    return _format_by_corpus(rows.loc[order], "label", "SI-SDR improvement (dB)")


def _format_recognition() -> str:
    rows = read_committed_tables("recognition_wer.csv").query("speech != 'Clean'")
    ssrs = list(rows.ssr_db.unique())
    return format_markdown_table(
        ["Word error rate (%)", "Corpus", *(f"SSR {_format_number(x, '.0f')} dB" for x in ssrs)],
        [
            [speech, corpus, *(_format_interval(x, ".0f") for x in group.to_dict("records"))]
            for (corpus, speech), group in rows.groupby(["corpus", "speech"], sort=False)
        ],
    )


def _format_diarization() -> str:
    """Return ``results/diarization.csv``, which a benchmark writes, as it is."""
    rows = pd.read_csv("results/diarization.csv", dtype=str, keep_default_na=False)
    return format_markdown_table(list(rows.columns), rows.to_numpy().tolist())


def _format_estimator_separation() -> str:
    return _format_by_corpus(
        read_committed_tables("tutorial_separation.csv").query("estimator != 'optimum'"),
        "estimator",
        "SI-SDR above the optimum's (dB)",
        lambda row: _format_interval(row, "+.2f"),
    )


TABLES: dict[str, Callable[[], str]] = {
    "casa": _format_casa,
    "claims": _format_claims_summary,
    "diarization": _format_diarization,
    "estimator-separation": _format_estimator_separation,
    "hmm": _format_hmm,
    "hmm-training": _format_hmm_training,
    "methods": _format_methods,
    "network-difference": _format_network_difference,
    "recognition": _format_recognition,
}


def fill_tables(markdown: str, notebook_prefix: str) -> str:
    """Regenerate each marked table. ``notebook_prefix`` starts the links of ``reading-order``."""
    tables = TABLES | {
        "reading-order": lambda: format_reading_order(Path("notebooks"), notebook_prefix)
    }

    def format_block(match: re.Match[str]) -> str:
        if (name := match[1]) not in tables:
            raise InputError(f"there is no table {name!r}; there are {', '.join(tables)}")
        return f"<!-- table: {name} -->\n\n{tables[name]()}\n\n<!-- end table -->"

    return _BLOCK.sub(format_block, markdown)
