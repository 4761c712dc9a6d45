"""One look for every figure: legible in grey and to color-blind readers (Okabe-Ito colors)."""

import zlib
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from gaomix.arrays import Floats
from gaomix.study.environment import has_option

COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"]
DASHES: list[Any] = ["-", "--", "-.", ":", (0, (6, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 2))]
MARKERS = "os^Dv<x"
# An added estimator takes these by its name, so they never depend on the others in a run.
_ADDED_COLORS = [*COLORS[3:6], "#117777", "#882255", "#999933", "#6633CC", "#8C564B"]
_ADDED_DASHES = [*DASHES[3:], (0, (8, 2, 2, 2))]
_ADDED_MARKERS = "Dv<>PX*"
_PAGE_WIDTH, _COLUMN_WIDTH = 7.6, 3.39  # inches; a column of 86 mm, as in IEEE papers
_NAMES = {"mixmax": "MixMax", "quadratic": "Quadratic", "optimum": "Optimum"}
#: Each separation method's index into COLORS, DASHES and MARKERS.
METHOD_STYLES = {
    "Thesis' HMM": 0,
    "NMF": 1,
    "Oracle mask": 2,
    "Network": 3,
    "Binary oracle": 4,
    "CASA": 5,
    "ICA": 6,
    "Mixture": 6,
}
_SETTINGS: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.titlesize": 11,
    "figure.titleweight": "bold",
    "font.size": 9.5,
    "grid.color": "#e4e4e4",
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}
_PAPER_SETTINGS: dict[Any, Any] = {
    "axes.titlesize": 8,
    "font.size": 7.5,
    "legend.fontsize": 7,
    "legend.handlelength": 2.2,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
}


def use_style() -> None:
    """Replace the user's matplotlib settings, so that figures repeat byte for byte."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_SETTINGS | (_PAPER_SETTINGS if has_option("paper") else {}))


def get_title(estimator: str) -> str:
    """Return how an estimator is named in prose."""
    return _NAMES.get(estimator, estimator)


def get_line_style(key: str | int, *, marker: bool = False) -> dict[str, Any]:
    """Return the plot keywords of an estimator by name, or of the n-th of some other curves."""
    if isinstance(key, int) or key in _NAMES:
        index = key if isinstance(key, int) else ["optimum", "mixmax", "quadratic"].index(key)
        choices: list[Any] = [COLORS, DASHES, MARKERS]
    else:
        index, choices = zlib.crc32(key.encode()), [_ADDED_COLORS, _ADDED_DASHES, _ADDED_MARKERS]
    color, dashes, shape = (options[index % len(options)] for options in choices)
    keywords = {"color": color, "linestyle": dashes, "marker": shape * marker}
    if isinstance(key, str):
        keywords["label"] = get_title(key).replace("$", r"\$")
    return keywords


def create_panels(
    title: str,
    rows: int = 1,
    columns: int = 1,
    *,
    width: float = _PAGE_WIDTH,
    height: float = 3.4,
    dpi: int = 200,
    **options: Any,
) -> tuple[Figure, Any]:
    """Return a figure, which pyplot does not hold on to, and its axes.

    For a paper the figure is one column wide, and a single row of panels is stacked.
    """
    if has_option("paper"):
        width, height = _COLUMN_WIDTH, 0.75 * height
        if rows == 1 and columns > 1:
            rows, columns, height = columns, 1, 0.8 * height * columns
            options.pop("width_ratios", None)
    figure = Figure(figsize=(width, height), dpi=dpi, layout="constrained")
    FigureCanvasAgg(figure)
    figure.suptitle(title, x=0.01, ha="left", parse_math=False)
    return figure, figure.subplots(rows, columns, **options)


def plot_intervals(ax: Axes, summary: pd.DataFrame, x: Any, **keywords: Any) -> None:
    """Draw the means of `summarize_groups` as points at ``x``, with their intervals as bars."""
    errors = [summary["mean"] - summary["low"], summary["high"] - summary["mean"]]
    style: Any = keywords | {
        "linestyle": "",
        "markersize": 1.4 * matplotlib.rcParams["lines.markersize"],
    }
    ax.errorbar(x, summary["mean"], np.maximum(errors, 0), **style)


def get_offset(index: int, count: int) -> float:
    """Return the shift that sets point ``index`` of ``count`` apart within a category."""
    return 0.7 * (index - (count - 1) / 2) / count


def plot_interval_band(ax: Axes, summary: pd.DataFrame, x: str, **keywords: Any) -> None:
    """Draw the means of `summarize_groups` with their intervals shaded."""
    (curve,) = ax.plot(summary[x], summary["mean"], **keywords)
    ax.fill_between(
        summary[x], summary["low"], summary["high"], color=curve.get_color(), alpha=0.13, lw=0
    )


def plot_waveform(ax: Axes, signal: Floats, sr: int, title: str, color: int) -> None:
    """Draw a signal against seconds."""
    ax.plot(np.arange(len(signal)) / sr, signal, lw=0.5, color=COLORS[color])
    ax.set_title(title, parse_math=False)
    ax.set(ylabel="Amplitude", xlim=(0, len(signal) / sr))


def set_log_ticks(ax: Axes, ticks: Any) -> None:
    """Put a logarithmic x axis' ticks at the given values, written as plain numbers."""
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    ax.minorticks_off()
