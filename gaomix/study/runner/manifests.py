"""Move a notebook's outputs between directories, as one set.

``results/manifest_<number>.json`` lists the set: each file's checksum, each table's tolerance, and
a digest of the cells and the drawing code. By it, files that a notebook no longer makes are
removed, and committed files are kept when a rerun agrees with them.
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gaomix.audio.atomic import write_atomically
from gaomix.digest import compute_digest, compute_file_digest

_DRAWING_FILES = sorted(Path(__file__).parents[1].glob("plots/*.py"))


class OutputSet(NamedTuple):
    """One notebook's outputs under ``root``, or in the subdirectory ``corpus`` of each kind."""

    root: Path
    number: str
    corpus: str = ""

    def get_path(self, name: str) -> Path:
        """Return the path of an output with a name such as ``figures/x.png``."""
        path = Path(name)
        return (
            self.root / path.parent / ("" if path.suffix == ".ipynb" else self.corpus) / path.name
        )

    @property
    def manifest_path(self) -> Path:
        """The path of the manifest."""
        return self.get_path(f"results/manifest_{self.number}.json")

    def read_manifest(self) -> dict[str, Any]:
        """Return the manifest, or an empty one."""
        try:
            return json.loads(self.manifest_path.read_bytes())
        except FileNotFoundError, ValueError:
            return {"digest": "", "files": {}, "tables": {}}

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        """Replace the manifest."""
        with write_atomically(self.manifest_path) as temporary_path:
            temporary_path.write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")

    def list_paths(self) -> list[Path]:
        """List the outputs' paths."""
        return [self.get_path(name) for name in self.read_manifest()["files"]]

    def remove(self) -> None:
        """Delete the outputs and their manifest."""
        for path in [*self.list_paths(), self.manifest_path]:
            path.unlink(missing_ok=True)


def find_output_sets(root: Path) -> list[OutputSet]:
    """List the sets that a run has left under ``root``."""
    paths = sorted(root.glob("results/manifest_*.json"))
    return [OutputSet(root, path.stem.removeprefix("manifest_")) for path in paths]


def collect_outputs(directory: Path, notebook: Path) -> OutputSet:
    """Write the manifest of all that ``notebook`` has put into ``directory``."""
    paths = [path for path in sorted(directory.glob("*/**/*")) if path.is_file()]
    files = {x.relative_to(directory).as_posix(): compute_file_digest(x) for x in paths}
    rules = directory / "tolerances.json"
    tables = json.loads(rules.read_bytes()) if rules.exists() else {}
    digest = compute_digest([notebook, *_DRAWING_FILES])
    outputs = OutputSet(directory, notebook.name[:2])
    tables = {name: rule for name, rule in tables.items() if name in files}
    outputs.write_manifest({"digest": digest, "files": files, "tables": tables})
    return outputs


def copy_outputs(source: OutputSet, target: OutputSet, excluded: tuple[str, ...] = ()) -> None:
    """Replace the ``target`` set, leaving out the files whose names end in ``excluded``."""
    manifest, old_paths = _read_without(source, excluded), set(target.list_paths())
    for name, digest in manifest["files"].items():
        if (path := target.get_path(name)).is_file() and compute_file_digest(path) == digest:
            continue  # a new modification time would make the notebook run again
        with write_atomically(path) as temporary_path:
            shutil.copyfile(source.get_path(name), temporary_path)
    target.write_manifest(manifest)
    for path in old_paths - set(target.list_paths()):
        path.unlink(missing_ok=True)


def _read_without(outputs: OutputSet, excluded: tuple[str, ...]) -> dict[str, Any]:
    manifest = outputs.read_manifest()
    files = {name: x for name, x in manifest["files"].items() if not name.endswith(excluded)}
    return manifest | {"files": files}


def find_differences(fresh: OutputSet, committed: OutputSet) -> Iterator[str]:
    """Name each reason why ``committed`` cannot stand for ``fresh``. PDFs are not committed."""
    new, old = _read_without(fresh, (".pdf",)), committed.read_manifest()
    if new["digest"] != old["digest"]:
        yield "the cells or the drawing code changed"
    for name in sorted({*new["files"], *old["files"]}):
        path = committed.get_path(name)
        if name not in new["files"] or name not in old["files"] or not path.is_file():
            yield f"{name} is new or missing"
        elif compute_file_digest(path) != old["files"][name]:
            yield f"{name} was edited"
        elif (rule := new["tables"].get(name)) and not _is_close(
            fresh.get_path(name), path, **rule
        ):
            yield f"{name} moved by more than its tolerance"


def _is_close(first: Path, second: Path, tolerance: float, unstable: list[str]) -> bool:
    tables = (pd.read_csv(x).drop(columns=unstable, errors="ignore") for x in (first, second))
    try:
        pd.testing.assert_frame_equal(*tables, rtol=1e-4, atol=tolerance, check_dtype=False)
    except AssertionError:
        return False
    return True
