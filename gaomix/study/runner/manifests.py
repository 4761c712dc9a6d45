"""Move a notebook's outputs between directories, as one set.

``results/manifest_<number>.json`` lists the set: each file's checksum, each table's tolerance, and
the fingerprint of the code. By it, files that a notebook no longer makes are removed, committed
files are kept when a rerun agrees with them, and stale results are found. Under ``build/``, its
entry ``run`` also identifies the inputs and the environment.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
lazy import pandas as pd

from gaomix.audio.atomic import write_atomically
from gaomix.digest import compute_file_digest
from gaomix.study.runner.cells import select_executed_cells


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
        empty = {"analysis": "", "presentation": "", "files": {}, "tables": {}}
        try:
            return empty | json.loads(self.manifest_path.read_bytes())
        except FileNotFoundError, ValueError:
            return empty

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        """Replace the manifest."""
        with write_atomically(self.manifest_path) as temporary_path:
            temporary_path.write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")

    def list_paths(self) -> list[Path]:
        """List the outputs' paths."""
        return [self.get_path(name) for name in self.read_manifest()["files"]]

    def find_damaged_files(self) -> Iterator[str]:
        """Describe each output that is missing, or differs from its checksum."""
        for name, digest in self.read_manifest()["files"].items():
            if (actual := _compute_output_digest(self.get_path(name))) != digest:
                yield f"{self.get_path(name)} {'was edited' if actual else 'is missing'}"


def _compute_output_digest(path: Path) -> str:
    """Return "" for a missing file. Of a notebook only the outputs count: its text is generated."""
    if not path.is_file():
        return ""
    if path.suffix != ".ipynb":
        return compute_file_digest(path)
    try:
        outputs = [cell.outputs for cell in select_executed_cells(nbformat.read(path, 4))]
    except ValueError, nbformat.ValidationError:
        return compute_file_digest(path)
    return hashlib.sha256(json.dumps(outputs, sort_keys=True).encode()).hexdigest()


def find_output_sets(root: Path, corpus: str = "") -> list[OutputSet]:
    """List the sets under ``root``."""
    paths = sorted(Path(root, "results", corpus).glob("manifest_*.json"))
    return [OutputSet(root, path.stem.removeprefix("manifest_"), corpus) for path in paths]


def collect_outputs(directory: Path, number: str, entries: dict[str, Any]) -> OutputSet:
    """Write a manifest with the ``entries``, for all that a notebook has put into ``directory``."""
    paths = [path for path in sorted(directory.glob("*/**/*")) if path.is_file()]
    files = {x.relative_to(directory).as_posix(): _compute_output_digest(x) for x in paths}
    rules = directory / "tolerances.json"
    tables = json.loads(rules.read_bytes()) if rules.exists() else {}
    tables = {name: rule for name, rule in tables.items() if name in files}
    outputs = OutputSet(directory, number)
    outputs.write_manifest(entries | {"files": files, "tables": tables})
    return outputs


def copy_outputs(source: OutputSet, target: OutputSet) -> None:
    """Replace the ``target`` set."""
    _copy_files(source, target, source.read_manifest())


def commit_outputs(source: OutputSet, target: OutputSet, *, has_page: bool = True) -> None:
    """Replace a committed set, which has no PDFs, and no rendered notebook unless ``has_page``."""
    _copy_files(source, target, _read_public_manifest(source, has_page))


def _read_public_manifest(outputs: OutputSet, has_page: bool = True) -> dict[str, Any]:
    manifest, excluded = outputs.read_manifest(), (".pdf",) if has_page else (".pdf", ".ipynb")
    manifest.pop("run", None)
    files = {name: x for name, x in manifest["files"].items() if not name.endswith(excluded)}
    return manifest | {"files": files}


def _copy_files(source: OutputSet, target: OutputSet, manifest: dict[str, Any]) -> None:
    old_paths = set(target.list_paths())
    for name in manifest["files"]:
        if source.get_path(name).is_file():
            with write_atomically(target.get_path(name)) as temporary_path:
                shutil.copyfile(source.get_path(name), temporary_path)
    target.write_manifest(manifest)
    for path in old_paths - set(target.list_paths()):
        path.unlink(missing_ok=True)


def find_differences(fresh: OutputSet, committed: OutputSet) -> Iterator[str]:
    """Name each reason why the files of ``committed`` cannot stand for those of ``fresh``."""
    new, old = _read_public_manifest(fresh), committed.read_manifest()
    if new["presentation"] != old["presentation"]:
        yield "the cells or the drawing code changed"
    yield from committed.find_damaged_files()
    for name in sorted(new["files"].keys() ^ old["files"].keys()):
        yield f"{name} is {'new' if name in new['files'] else 'no longer made'}"
    for name, rule in new["tables"].items():
        if new["files"][name] != old["files"].get(name) and not _is_close(
            fresh.get_path(name), committed.get_path(name), **rule
        ):
            yield f"{name} moved by more than its tolerance"


def _is_close(first: Path, second: Path, tolerance: float, unstable: list[str]) -> bool:
    try:
        tables = [pd.read_csv(x).drop(columns=unstable, errors="ignore") for x in (first, second)]
        pd.testing.assert_frame_equal(*tables, rtol=1e-4, atol=tolerance, check_dtype=False)
    except AssertionError, FileNotFoundError:
        return False
    return True
