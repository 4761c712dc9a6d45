"""Write tables, captions and numbers as LaTeX."""

import math
import re
from collections.abc import Mapping

import pandas as pd

from gaomix.study.display import format_cell

_SYMBOLS = {
    "<": "<", ">": ">", "|": "|", "≥": r"\geq", "≤": r"\leq", "→": r"\rightarrow", "−": "-",
    "±": r"\pm", "×": r"\times", "²": "^2", "³": "^3", "°": r"^\circ", "φ": r"\varphi", "π": r"\pi",
}  # fmt: skip
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # they would be options of a \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {character: f"${symbol}$" for character, symbol in _SYMBOLS.items()}
)
_DIGITS = "Zero One Two Three Four Five Six Seven Eight Nine".split()
_MAX_CELL_LENGTH = 40  # a column with longer text is set as a paragraph


def escape_latex(text: object) -> str:
    r"""Escape text, such as a speaker's name, so that LaTeX prints it as it is.

    >>> print(escape_latex("50% of a_b"))
    50\% of a\_b
    """
    return re.sub(r"\s+", " ", str(text)).translate(_ESCAPES)


def format_latex_table(table: pd.DataFrame) -> str:
    """Return a ``tabular`` for the booktabs package, with four significant digits."""
    cells = table.map(format_cell, digits=4)
    columns = "".join(
        "r"
        if pd.api.types.is_numeric_dtype(table[name])
        else r"p{0.25\linewidth}"
        if max(map(len, cells[name]), default=0) > _MAX_CELL_LENGTH
        else "l"
        for name in table
    )
    header, *rows = (
        " & ".join(re.sub(r"^-(?=\d)", "$-$", escape_latex(cell)) for cell in row) + r" \\"
        for row in [table.columns, *cells.itertuples(index=False)]
    )
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def format_macros(values: Mapping[str, object]) -> str:
    r"""Define a macro for each value. A macro's name can hold only letters.

    >>> print(format_macros({"gain_at_6_db": -2.345}), end="")
    \newcommand{\gaomixGainAtSixDb}{\ensuremath{-2.35}}
    """
    lines = []
    for name, value in values.items():
        words = re.findall(r"[a-z]+|\d", name.lower())
        macro = "".join(_DIGITS[int(x)] if x.isdigit() else x.capitalize() for x in words)
        if not isinstance(value, float):
            text = escape_latex(value)
        elif math.isnan(value):
            text = "n/a"
        else:
            text = rf"\ensuremath{{{format_cell(value, digits=3)}}}"
        lines.append(f"\\newcommand{{\\gaomix{macro}}}{{{text}}}\n")
    return "".join(lines)
