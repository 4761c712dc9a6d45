"""Gather the notebooks' verdicts into the claims table."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gaomix.study.display import escape_markdown, format_markdown_table

#: The corpora whose results are committed, by their subdirectory of ``results/``.
CORPUS_TITLES = frozendict(librispeech="LibriSpeech", grid="GRID")
_MARKS = {"holds": "✓", "holds in part": "◐", "inconclusive": "?", "does not hold": "✗"}


def format_verdict(verdict: str) -> str:
    """Return a verdict in Markdown."""
    return f"**{_MARKS[verdict]}&nbsp;{verdict}**"


def gather_tables(results: Path, titles: Mapping[str, str], pattern: str) -> pd.DataFrame:
    """Join the tables that match: this run's (the key ""), and those of committed corpora."""
    tables = [
        pd.read_csv(path, dtype=str, keep_default_na=False).assign(corpus=title, directory=name)
        for name, title in titles.items()
        for path in sorted((Path("../results", name) if name else results).glob(pattern))
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def format_claims(claims: pd.DataFrame, root: str, notebooks: str = "") -> str:
    """Lay out a row for each claim. Links go to ``root``'s figures, and into ``notebooks``."""
    rows = []
    for _, group in claims.sort_values("notebook", kind="stable").groupby("key", sort=False):
        findings = []
        for row in group.itertuples():
            figure = Path("figures", row.directory, f"{row.figure}.png").as_posix()
            findings.append(
                format_verdict(row.verdict)
                + f" on *{escape_markdown(row.corpus)}*" * (row.basis == "speech")
                + f". {escape_markdown(row.measured)}"
                + f" [Figure]({root}{figure})" * bool(row.figure)
            )
        link = f"[notebook {int(row.notebook[:2])}]({notebooks}{row.notebook}.ipynb)"
        claim = f"**{escape_markdown(row.claim)}**<br>{escape_markdown(row.source)}; {link}"
        rows.append([claim, "<br><br>".join(findings)])
    return format_markdown_table(["Claim", "Verdict, and what we measured"], rows)


def list_macros(claims: pd.DataFrame, numbers: pd.DataFrame) -> dict[str, object]:
    """Name each verdict and number. Those of a committed corpus start with its directory."""
    macros: dict[str, object] = {
        f"{row.directory} {row.key} verdict": row.verdict for row in claims.itertuples()
    }
    for row in numbers.to_dict("records"):
        name = f"{row['directory']} {row['name']}"
        for suffix, column in (("", "mean"), (" low", "low"), (" high", "high")):
            if row[column] or column == "mean":
                macros[name + suffix] = float(row[column] or math.nan)
    return macros
