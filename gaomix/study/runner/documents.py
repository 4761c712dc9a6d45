"""The documents that are generated from stored results: pages, figure pages and result tables."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
lazy from PIL import Image

from gaomix.audio.atomic import write_atomically
from gaomix.study.course import format_notebook_link
from gaomix.study.display import escape_markdown
from gaomix.study.runner.cells import select_executed_cells
from gaomix.study.runner.claims import CORPUS_TITLES
from gaomix.study.runner.manifests import OutputSet
from gaomix.study.runner.rendering import compose_committed_page, compose_run_page
from gaomix.study.runner.runs import Run
from gaomix.study.runner.tables import fill_tables

type Documents = Iterator[tuple[Path, str]]


def _generate_pages(run: Run | None) -> Documents:
    """Yield each rendered notebook of a run, or of the repository, with its present text."""
    root = run.directory if run else Path()
    for path in sorted(Path("notebooks").glob("*.ipynb")):
        name = f"notebooks/rendered/{path.name}"
        for corpus in [""] if run else CORPUS_TITLES:
            outputs = OutputSet(root, path.name[:2], corpus)
            if name not in outputs.read_manifest()["files"] or any(outputs.find_damaged_files()):
                continue
            executed, source = nbformat.read(root / name, 4), nbformat.read(path, 4)
            if len(select_executed_cells(executed)) != len(select_executed_cells(source)):
                continue  # it has to run again, as its fingerprint shows
            if run:
                page = compose_run_page(run, path, executed, root)
            else:
                page = compose_committed_page(path, executed, CORPUS_TITLES[corpus])
            yield root / name, nbformat.writes(page) + "\n"


def _format_figure_page(
    directory: Path, name: str, paths: dict[str, Path], notebook_link: str
) -> str:
    """``paths`` maps each corpus to its PNG, whose metadata holds the title and the caption."""
    titles, parts = set(), [f"From the notebook {notebook_link}."]
    for corpus, path in paths.items():
        with Image.open(path) as picture:
            title, caption = (
                escape_markdown(picture.info.get(x, "")) for x in ("Title", "Description")
            )
            is_theory = picture.info.get("Basis") == "theory"
        titles.add(title)
        parts += [
            "Corpus: none, as it uses no speech."
            if is_theory
            else f"## Corpus: {escape_markdown(corpus)}",
            f"![{title}]({path.relative_to(directory).as_posix()})",
            caption,
        ]
    if len(titles) > 1 or not title:  # they count each corpus' speakers or mixtures
        title = re.sub(r"^fig_(\d+)_0?(\d+)_", r"Fig. \1.\2: ", name).replace("_", " ")
    return "\n\n".join([f"# {title[0].upper()}{title[1:]}", *parts]) + "\n"


def _generate_figure_pages(root: Path, titles: dict[str, str]) -> Documents:
    """Yield a Markdown page for each figure: its picture and caption on each corpus."""
    for notebook in sorted(Path("notebooks").glob("*.ipynb")):
        pictures: dict[str, dict[str, Path]] = {}
        for corpus, title in titles.items():
            for path in OutputSet(root, notebook.name[:2], corpus).list_paths():
                if path.suffix == ".png" and path.is_file():
                    pictures.setdefault(path.stem, {})[title] = path
        link = format_notebook_link(notebook, "../notebooks/rendered/")
        for name, paths in pictures.items():
            page = _format_figure_page(root / "figures", name, paths, link)
            yield root / f"figures/{name}.md", page


def generate_committed_documents() -> Documents:
    """Yield the path and the up-to-date text of each committed document that quotes results."""
    yield from _generate_pages(None)
    yield from _generate_figure_pages(Path(), dict(CORPUS_TITLES))
    for path in [*Path().glob("README.md"), *sorted(Path("docs").glob("*.md"))]:
        prefix = Path(os.path.relpath("notebooks/rendered", path.parent)).as_posix()
        yield path, fill_tables(path.read_text("utf-8"), f"{prefix}/")


def update_documents(run: Run) -> None:
    """Write the documents of a run that differ, and remove the pages of figures that are gone."""
    if run.is_published:
        documents = dict(generate_committed_documents())
    else:
        titles = {"": Path(run.corpus).name or CORPUS_TITLES[""]}
        documents = dict(_generate_pages(run)) | dict(_generate_figure_pages(run.directory, titles))
    for path, text in documents.items():
        if not path.is_file() or path.read_bytes() != text.encode():
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(text.encode())
    if run.is_published:
        for path in set(Path("figures").glob("*.md")) - set(documents):
            path.unlink()
