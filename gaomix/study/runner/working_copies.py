"""``make lab``: working copies of the notebooks and their files, so that no edit reaches git."""

import hashlib
import json
import sys
from pathlib import Path

import nbformat

from gaomix.study.course import format_navigation
from gaomix.study.runner.tables import fill_tables

_COPIED_DIRECTORIES = ("data", "docs", "figures", "results", "notebooks/rendered")


def _hash_content(name: str, content: bytes) -> str:
    """Return a digest that, for a notebook, changes with its cells but not with their outputs."""
    if name.endswith(".ipynb"):
        try:
            cells = nbformat.reads(content.decode(), 4).cells
            content = json.dumps([cell.source for cell in cells]).encode()
        except ValueError, nbformat.ValidationError:
            pass
    return hashlib.sha256(content).hexdigest()


def _read_sources() -> dict[str, bytes]:
    """Return the content of each working copy, by its path relative to the directory."""
    paths = (x for name in _COPIED_DIRECTORIES for x in sorted(Path(name).glob("**/*")))
    sources = {path.as_posix(): path.read_bytes() for path in paths if path.is_file()}
    for path in sorted(Path("notebooks").glob("*.ipynb")):
        notebook = nbformat.read(path, 4)
        notebook.cells.append(nbformat.v4.new_markdown_cell(format_navigation(path), id="next"))
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = fill_tables(cell.source, "")
        sources[path.as_posix()] = nbformat.writes(notebook).encode()
    return sources


def _read_original_digests(directory: Path) -> dict[str, str]:
    """Return the digest that each copy had when it was made."""
    if (path := directory / ".originals.json").is_file():
        return json.loads(path.read_bytes())
    originals = directory.glob(".originals/*.ipynb")  # release 0.6.0 kept whole notebooks
    return {f"notebooks/{x.name}": _hash_content(x.name, x.read_bytes()) for x in originals}


def update_working_copies(directory: Path) -> None:
    """Make ``directory`` mirror the current one, but keep every copy that has been edited."""
    for name in _COPIED_DIRECTORIES:
        if (directory / name).is_symlink():  # saving through it would change a tracked file
            (directory / name).unlink()
    sources, originals = _read_sources(), _read_original_digests(directory)
    for name in sorted({*sources, *originals}):
        copy, digest = (
            directory / name,
            _hash_content(name, sources[name]) if name in sources else "",
        )
        if copy.exists():
            if digest == originals.get(name):
                continue
            if _hash_content(name, copy.read_bytes()) not in (originals.get(name), digest):
                print(f"{copy} keeps your edits, though {name} changed; delete it to start anew")
                continue
        if name in sources:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(sources[name])
            originals[name] = digest
        else:
            copy.unlink(missing_ok=True)
            del originals[name]
    (directory / ".originals.json").write_text(json.dumps(originals))


if __name__ == "__main__":
    update_working_copies(Path(sys.argv[1]))
