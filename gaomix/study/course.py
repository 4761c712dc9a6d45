"""The order in which the notebooks are read. Their numbers only identify them."""

import re
from pathlib import Path

import nbformat

#: The parts of the course, each with the numbers of its notebooks.
PARTS = frozendict(
    {
        "Start": ("00",),
        "The thesis' estimator": ("01", "02", "03", "04", "05", "07", "08"),
        "Three families of separators": ("09", "15", "06", "13"),
        "Today, and your own work": ("11", "10", "12", "14"),
    }
)


def list_notebooks(directory: Path) -> list[Path]:
    """Return the paths of the course's notebooks in ``directory``, in reading order."""
    numbers = (number for part in PARTS.values() for number in part)
    return [path for number in numbers for path in directory.glob(f"{number}_*.ipynb")]


def format_notebook_link(path: Path, prefix: str = "") -> str:
    """Return a Markdown link with the notebook's title, to ``prefix`` and its file name."""
    title = nbformat.read(path, 4).cells[0].source.splitlines()[0].removeprefix("# ")
    return f"[{title}]({prefix}{path.name})"


def format_navigation(path: Path) -> str:
    """Return the Markdown that ends a notebook: links to the next one and to the glossary."""
    order = list_notebooks(path.parent)
    following = order[order.index(path) + 1 :] if path in order else []
    links = [f"**Next:** {format_notebook_link(x)}" for x in following[:1]]
    links += ["[Reading order](00_overview.ipynb)", "[Glossary](../docs/glossary.md)"]
    return " · ".join(links)


def format_reading_order(directory: Path, prefix: str) -> str:
    """Return a Markdown table of the notebooks and their questions, part by part."""
    lines = ["| Part | Notebook | Question |", "| --- | --- | --- |"]
    for part, numbers in PARTS.items():
        paths = [path for path in list_notebooks(directory) if path.name[:2] in numbers]
        for path in paths:
            opening = nbformat.read(path, 4).cells[0].source
            question = re.search(r"\*\*Question\.\*\*(.+?)(?:\n\n|\Z)", opening, re.DOTALL)
            cells = [part * (path == paths[0]), format_notebook_link(path, prefix)]
            cells.append(" ".join(question[1].split()) if question else "")
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
