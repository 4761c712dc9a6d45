"""Keep what a notebook finds: its figures, its tables and its verdicts on claims.

Under the runner, files go to a staging directory, and are used only when the whole notebook has
run. In JupyterLab they go to ``build/lab/outputs/``, so that exploring is harmless.
"""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from gaomix.study.cell_timer import enable_cell_timer
from gaomix.study.display import CellError, display_markdown, escape_markdown, format_picture
from gaomix.study.environment import find_build_directory, get_staging_directory, has_option
from gaomix.study.plots.layout import describe_figure, fit_layout, move_titles_to_caption
from gaomix.study.plots.png import encode_figure
from gaomix.study.plots.style import use_style
from gaomix.study.runner.latex import format_latex_table
from gaomix.study.statistics import Interval, decide_verdict


def require(condition: object, message: str) -> None:
    """Stop a notebook at a parameter that it cannot use."""
    if not condition:
        raise CellError(message)


def _escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Prefix an apostrophe to each cell that a spreadsheet would evaluate."""
    formula = r"^([=+@-])"
    escaped = table.replace(formula, r"'\1", regex=True)
    escaped.columns = escaped.columns.astype(str).str.replace(formula, r"'\1", regex=True)
    return escaped


class Record:
    """One notebook's outputs.

    ``theory=True`` marks a notebook or an output that uses no speech; a run on another corpus
    leaves those out. ``tolerance`` is how far a number may move between machines, beyond 0.01%.
    """

    def __init__(self, notebook: str, *, theory: bool = False, tolerance: float = 1e-6) -> None:
        self.notebook, self._all_theory, self._tolerance = notebook, theory, tolerance
        staging_directory = get_staging_directory()
        self.directory = staging_directory or find_build_directory() / "lab/outputs"
        #: The path from this notebook, as the reader sees it, to the parent of ``figures/``.
        self.link_root = "../../" if staging_directory else "../"
        self._claims: dict[str, dict[str, str]] = {}
        self._numbers: dict[str, Sequence[float]] = {}
        self._tolerances: dict[str, dict[str, Any]] = {}
        use_style()
        if not staging_directory:
            enable_cell_timer()

    def _write(self, name: str, content: bytes, theory: bool = False) -> None:
        if not (theory and has_option("speech-only")):
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_bytes(content)

    def save_figure(self, figure: Figure, name: str, *, theory: bool = False) -> None:
        """Show a figure, and keep it as ``figures/<name>.png``, or as a PDF for a paper."""
        title, description = figure.get_suptitle(), describe_figure(figure)
        if has_option("paper"):
            caption = move_titles_to_caption(figure)
            self._write(f"figures/{name}.tex", f"\\caption{{{caption}}}\n".encode(), theory)
        fit_layout(figure)
        if has_option("pdf") or has_option("paper"):
            pdf = io.BytesIO()
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
            self._write(f"figures/{name}.pdf", pdf.getvalue(), theory)
        if not has_option("paper"):
            text = {
                "Title": title,
                "Description": description,
                "Source": self.notebook,
                "Basis": "theory" if theory or self._all_theory else "speech",
            }
            png = encode_figure(figure, text)
            self._write(f"figures/{name}.png", png, theory)
            data, metadata = format_picture(png, description, 100 * figure.get_figwidth())
            metadata["image/png"] |= {"name": name, "title": title}
            display(data, metadata=metadata, raw=True)

    def save_table(
        self,
        table: pd.DataFrame,
        name: str,
        *,
        theory: bool = False,
        tolerance: float | None = None,
        unstable: Sequence[str] = (),
    ) -> None:
        """Keep a table as ``results/<name>.csv``, and for a paper as ``.tex`` too.

        ``unstable`` names the columns that may change freely while the others agree.
        """
        text = _escape_formulas(table).to_csv(index=False, float_format="%.7g", lineterminator="\n")
        self._write(f"results/{name}.csv", text.encode(), theory)
        if has_option("paper"):
            self._write(f"results/{name}.tex", format_latex_table(table).encode(), theory)
        rule = {"tolerance": tolerance or self._tolerance, "unstable": list(unstable)}
        self._tolerances[f"results/{name}.csv"] = rule
        self._write("tolerances.json", json.dumps(self._tolerances).encode())

    def save_text(self, text: str, name: str) -> None:
        """Keep a text as ``results/<name>``."""
        self._write(f"results/{name}", text.encode())

    def add_claim(
        self,
        key: str,
        claim: str,
        *,
        source: str,
        figure: str,
        measured: str,
        checks: Sequence[bool | None],
        numbers: Mapping[str, float | Interval] = frozendict(),
        theory: bool = False,
    ) -> None:
        """Show a claim's verdict, and keep it in ``results/claims_<number>.csv``.

        ``figure`` names the figure that supports it, if any. ``numbers`` become LaTeX macros.
        """
        outcome = decide_verdict(*checks)
        display_markdown(
            f"> **Verdict: {outcome}.** *{escape_markdown(claim)}* ({escape_markdown(source)})"
            f"\n>\n> {escape_markdown(measured)}"
        )
        if theory and has_option("speech-only"):
            return
        self._claims[key] = {
            "key": key,
            "notebook": self.notebook,
            "claim": claim,
            "source": source,
            "figure": figure,
            "measured": measured,
            "verdict": outcome,
            "basis": "theory" if theory or self._all_theory else "speech",
        }
        # The sentence only rounds numbers that other tables hold.
        claims = pd.DataFrame(self._claims.values())
        self.save_table(claims, f"claims_{self.notebook[:2]}", unstable=["measured"])
        self._numbers |= {k: x if isinstance(x, Interval) else [x] for k, x in numbers.items()}
        if self._numbers:
            rows = [
                {"name": name} | dict(zip(Interval._fields, map(float, values), strict=False))
                for name, values in self._numbers.items()
            ]
            table = pd.DataFrame(rows, columns=["name", *Interval._fields])
            self.save_table(table, f"numbers_{self.notebook[:2]}")
