"""Finish a figure: fit its text, describe it in words, or strip its titles for a paper."""

import re
from string import ascii_lowercase

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from gaomix.study.runner.latex import escape_latex

_MATH = r"(?<!\\)\$.+?(?<!\\)\$"


def add_legend(figure: Figure, ax: Axes) -> None:
    """Put the legend of ``ax`` below the figure, in as few rows as fit."""
    handles, labels = ax.get_legend_handles_labels()
    for row_count in range(1, len(labels) + 1):
        column_count = -(-len(labels) // row_count)
        legend = figure.legend(handles, labels, loc="outside lower center", ncols=column_count)
        if column_count == 1 or legend.get_window_extent().width < 0.98 * figure.bbox.width:
            return
        legend.remove()


def _get_title(ax: Axes) -> Text:
    return ax.set_title(ax.get_title("left"), loc="left")


def _wrap_text(text: Text, max_length: float) -> bool:
    """Break a text's lines until it is under ``max_length`` pixels. Tell whether it was longer."""

    def is_too_long() -> bool:
        return bool(max(text.get_window_extent().size) > max_length)

    if not (text.get_text() and is_too_long()):
        return False
    wrapped, *words = re.findall(rf"(?:{_MATH}|\S)+", text.get_text())
    for word in words:
        text.set_text(f"{wrapped} {word}")
        wrapped += ("\n" if is_too_long() else " ") + word
    text.set_text(wrapped)
    return True


def fit_layout(figure: Figure) -> None:
    """Lay a figure out for good, and wrap each title or label that is longer than its axes."""
    engine = figure.get_layout_engine()
    assert engine is not None
    engine.execute(figure)
    limits = [(text, 0.97 * figure.bbox.width) for text in figure.texts]
    for ax in figure.axes:
        width, height = (length + 0.1 * figure.dpi for length in ax.bbox.size)
        limits += [(ax.xaxis.label, width), (ax.yaxis.label, height), (_get_title(ax), width)]
    if any([_wrap_text(text, limit) for text, limit in limits]):  # noqa: C419  (wrap them all)
        engine.execute(figure)
    figure.set_layout_engine(None)  # or saving would draw everything twice


def describe_figure(figure: Figure) -> str:
    """Return alternative text: the title, what each panel plots, and the legends."""
    sentences = [figure.get_suptitle()]
    for ax in figure.axes:
        if ax.get_label() != "<colorbar>":
            axis_labels = " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
            contents = axis_labels or ", ".join(filter(None, (x.get_text() for x in ax.texts)))
            sentences.append(": ".join(filter(None, [ax.get_title("left"), contents])))
    for legend in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        sentences.append("Legend: " + ", ".join(text.get_text() for text in legend.get_texts()))
    return " ".join(". ".join(filter(None, sentences)).replace("$", "").split()) + "."


def move_titles_to_caption(figure: Figure) -> str:
    """Remove the title, turn the panels' titles into (a), (b), …, and return a LaTeX caption."""
    caption = escape_latex(re.sub(r"^Fig\. [\d.]+ ", "", figure.get_suptitle())) + "."
    figure.suptitle("").set_in_layout(False)
    titles = [title for title in map(_get_title, figure.axes) if title.get_text()]
    for letter, title in zip(ascii_lowercase, titles, strict=False):
        text = title.get_text()
        parts = re.split(f"({_MATH})", text) if title.get_parse_math() else [text]
        escaped = "".join(x if index % 2 else escape_latex(x) for index, x in enumerate(parts))
        caption += f" ({letter})~{escaped}."
        title.set_text(f"({letter})")
    return caption
