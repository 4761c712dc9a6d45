"""``make lab``: working copies of the notebooks, so that exploring changes nothing committed."""

import shutil
import sys
from pathlib import Path

import nbformat


def _read_cells(path: Path) -> list[str] | None:
    try:
        return [cell.source for cell in nbformat.read(path, 4).cells]
    except ValueError, nbformat.ValidationError:
        return None


def update_working_copies(root: Path, directory: Path) -> None:
    """Copy each notebook that is missing, or whose copy is outdated and has no edited cell."""
    for name in ("notebooks", ".originals"):
        (directory / name).mkdir(parents=True, exist_ok=True)
    for name in ("data", "figures", "results"):  # which the notebooks read as ../<name>
        if not (link := directory / name).is_symlink() and not link.exists():
            link.symlink_to((root / name).resolve().relative_to(directory.resolve(), walk_up=True))
    for source in sorted(root.glob("notebooks/*.ipynb")):
        copy, original = (directory / name / source.name for name in ("notebooks", ".originals"))
        if copy.exists():
            if original.exists() and original.read_bytes() == source.read_bytes():
                continue
            if not original.exists() or _read_cells(copy) != _read_cells(original):
                print(f"{copy} keeps your edits, though {source} changed; delete it to start anew")
                continue
        shutil.copyfile(source, copy)
        shutil.copyfile(source, original)


if __name__ == "__main__":
    update_working_copies(Path(), Path(sys.argv[1]))
