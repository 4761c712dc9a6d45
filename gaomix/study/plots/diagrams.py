"""Block diagrams, for the thesis' explanatory figures."""

from itertools import pairwise

from matplotlib.figure import Figure

from gaomix.study.environment import has_option
from gaomix.study.plots.style import create_panels


def draw_flow_diagram(title: str, rows: list[list[str]], colors: list[str] | None = None) -> Figure:
    """Draw each row as a chain. A label in brackets is a boxed operation.

    Chains run from left to right, or downward in a paper's narrow column.
    """
    is_vertical = has_option("paper")
    height = 0.75 * len(rows[0]) if is_vertical else 0.6 + 0.85 * len(rows)
    figure, ax = create_panels(title, height=height)
    ax.set(xlim=(0, 1), ylim=(1, 0))
    ax.axis("off")
    arrow = {"arrowstyle": "-|>", "color": "#333333", "shrinkA": 6, "shrinkB": 6}
    arrow_ends = [(0.5, 1), (0.5, 0)] if is_vertical else [(0, 0.5), (1, 0.5)]
    for row, (labels, color) in enumerate(
        zip(rows, colors or ["#333333"] * len(rows), strict=True)
    ):
        nodes = []
        for index, label in enumerate(labels):
            edge, face = (color, "#f3f3f3") if label.startswith("[") else ("none", "none")
            box = {"boxstyle": "round,pad=0.5", "edgecolor": edge, "facecolor": face}
            along, across = (index + 0.5) / len(labels), (row + 0.5) / len(rows)
            x, y = (across, along) if is_vertical else (along, across)
            nodes.append(ax.text(x, y, label.strip("[]"), ha="center", va="center", bbox=box))
        for start, end in pairwise(nodes):
            ax.annotate("", *arrow_ends, xycoords=end, textcoords=start, arrowprops=arrow)
    return figure
