"""Gather the notebooks' verdicts into the claims table."""

import math
from collections.abc import Mapping
from pathlib import Path

lazy import pandas as pd

from gaomix.study.display import escape_markdown, format_markdown_table

#: The corpora whose results are committed, by their subdirectory of ``results/``.
CORPUS_TITLES = frozendict({"librispeech": "LibriSpeech", "grid": "GRID", "": "Bundled speech"})
_MARKS = {"holds": "✓", "holds in part": "◐", "inconclusive": "?", "does not hold": "✗"}


def format_verdict(verdict: str) -> str:
    """Return a verdict in Markdown."""
    return f"**{_MARKS[verdict]}&nbsp;{verdict}**"


def gather_tables(
    results: Path, titles: Mapping[str, str], pattern: str, committed: Path = Path("../results")
) -> pd.DataFrame:
    """Join the tables that match: those in ``results`` (the key ""), and of committed corpora."""
    tables = [
        pd.read_csv(path, dtype=str, keep_default_na=False).assign(corpus=title, directory=name)
        for name, title in titles.items()
        for path in sorted((committed / name if name else results).glob(pattern))
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def format_claims(claims: pd.DataFrame, root: str, notebooks: str | None) -> str:
    """Return a table with a row for each claim, and its verdicts on the corpora side by side.

    Links go to the figure pages under ``root``, and to the directory ``notebooks`` unless None.
    """
    corpora = list(claims.corpus[claims.basis == "speech"].unique())
    tables = []
    for basis, headers in (("speech", corpora), ("theory", ["In theory, on no corpus"])):
        rows = []
        selected = claims[claims.basis == basis].sort_values("notebook", kind="stable")
        for _, group in selected.groupby("key", sort=False):
            first = group.iloc[0]
            links = [escape_markdown(first.source)]
            if notebooks is not None:
                number = int(first.notebook[:2])
                links.append(f"[notebook {number}]({notebooks}{first.notebook}.ipynb)")
            if first.figure:
                links.append(f"[figure]({root}figures/{first.figure}.md)")
            findings = {
                row.corpus if basis == "speech" else headers[0]: (
                    f"{format_verdict(row.verdict)}<br>{escape_markdown(row.measured)}"
                )
                for row in group.itertuples()
            }
            claim = f"**{escape_markdown(first.claim)}**<br>{'; '.join(links)}"
            rows.append([claim, *(findings.get(x, "not run") for x in headers)])
        if rows:
            tables.append(format_markdown_table(["Claim", *map(escape_markdown, headers)], rows))
    return "\n\n".join(tables)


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
