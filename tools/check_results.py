"""Check, after a fresh ``make figures``, that it changed nothing and that the README is true."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd


def find_problems() -> Iterator[str]:
    """Describe each problem."""
    command = ["git", "status", "--porcelain", "figures", "results", "notebooks"]
    for line in subprocess.check_output(command, encoding="utf-8").splitlines():
        yield f"differs from the last commit: {line}"

    claims = pd.read_csv("results/claims.csv")
    findings = re.findall(
        r"^\|.*\| \*\*(.+)\*\* \| (.+) \|$", Path("README.md").read_text("utf-8"), re.M
    )
    if not findings:
        yield "README.md has no table of findings"
    for verdict, quoted in findings:
        rows = claims[claims.measured.str.contains(quoted.split(": ", 1)[-1], regex=False)]
        if verdict not in set(rows.verdict):
            yield f"README.md quotes what results/claims.csv does not say: {verdict}; {quoted}"


if __name__ == "__main__":
    if found := list(find_problems()):
        sys.exit("\n".join(found))
    print("The committed results match a fresh run.")
