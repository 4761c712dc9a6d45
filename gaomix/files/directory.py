"""The owner of an output directory. Every job reads and changes the directory through it.

A file is replaced or deleted only if it has the bytes that the manifest says gaomix wrote.
"""

import dataclasses
import itertools
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gaomix.audio.atomic import Stage, find_existing_parent, recover_stages, validate_outputs
from gaomix.digest import compute_file_digest
from gaomix.errors import InputError
from gaomix.files.documents import write_documents
from gaomix.files.manifest import SeparatedFiles, Summary, build_result, read_summary
from gaomix.files.naming import LABELS_NAME, SUMMARY_NAME


class OutputDirectory:
    """A directory, which need not exist, and the ``summary`` of the run in it, if there is one.

    ``inputs`` are never replaced or deleted. Any other file that is in the way, and that gaomix
    did not write or the user has changed, is an error; with ``force`` it gets the suffix ``.bak``.
    """

    def __init__(self, path: Path, *, inputs: Sequence[Path] = (), force: bool = False) -> None:
        self.path, self._resolved, self._inputs, self._force = path, path.resolve(), inputs, force
        # Release 0.6.0 staged the files of a new directory in its parent.
        recover_stages(find_existing_parent(self._resolved / SUMMARY_NAME))
        self.summary = read_summary(path) or {}
        self._digest_cache: dict[tuple[object, ...], str] = {}
        self._changed_names: list[str] = []
        self._removed_paths: list[Path] = []
        self._backup_paths: list[Path] = []

    @property
    def _written_digests(self) -> dict[str, str]:
        return self.summary.get("sha256", {})

    def build_result(self) -> SeparatedFiles:
        """Return the outputs, and what has changed since the directory was opened."""
        return dataclasses.replace(
            build_result(self.path, self.summary),
            written_paths=[self.path / name for name in dict.fromkeys(self._changed_names)],
            removed_paths=self._removed_paths,
            backup_paths=self._backup_paths,
        )

    def compute_digest(self, name: str) -> str | None:
        """Return the digest of a file as it is now, or None if there is no such regular file."""
        if not (path := self._resolved / name).is_file():
            return None
        status = path.stat()
        key = (name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if key not in self._digest_cache:
            self._digest_cache[key] = compute_file_digest(path)
        return self._digest_cache[key]

    def is_unchanged(self, name: str) -> bool:
        """Tell whether an output has the digest that the manifest gives it."""
        return self.compute_digest(name) == self._written_digests.get(name, "")

    def is_edited(self, name: str) -> bool:
        """Tell whether an output exists with another digest than the manifest gives it."""
        return self.compute_digest(name) not in (None, self._written_digests.get(name))

    def find_output(self, name: str) -> Path | None:
        """Return the path of an unchanged output, which the user may have renamed."""
        renamed = (x.name for x in self._resolved.glob(f"*{Path(name).suffix}"))
        for candidate in itertools.chain([name], renamed):
            if self.compute_digest(candidate) == self._written_digests[name]:
                return self.path / candidate
        return None

    def require_output(self, name: str) -> Path:
        """Return the result of `find_output`, or refuse to go on without it."""
        if path := self.find_output(name):
            return path
        raise InputError(
            f"{self.path / name} is missing or has been changed; "
            "restore it, or separate again with --force"
        )

    def validate_targets(self, names: Iterable[str]) -> list[str]:
        """Refuse ``names`` that may not be written. Return those that need a backup first."""
        paths = {name: self.path / name for name in names}
        validate_outputs(list(paths.values()), self._inputs, force=True)
        foreign_names = [x for x in paths if (self._resolved / x).exists() and not self._owns(x)]
        if foreign_names and not self._force:
            name = foreign_names[0]
            cause = "has been changed" if name in self._written_digests else "is not an output"
            raise InputError(
                f"{paths[name]} already exists, and {cause}; "
                "move it, or add --force, which keeps it as a .bak file"
            )
        return foreign_names

    def commit(self, stage: Stage, summary: Summary) -> None:
        """Publish ``summary``, the files in ``stage`` and the documents that follow from it.

        ``summary["sha256"]`` must hold the digest of each output that is not staged. Documents
        whose content would be the same stay as they are, even if the user has edited them.
        """
        write_documents(stage.directory, summary)
        names = [x.name for x in build_result(self.path, summary).paths if x.name != SUMMARY_NAME]
        digests = {name: summary["sha256"].get(name) for name in names}
        new_names = []
        for name in filter(set(os.listdir(stage.directory)).__contains__, names):
            digest = compute_file_digest(stage.directory / name)
            if digest != digests[name] or not (self._resolved / name).exists():
                new_names.append(name)
            digests[name] = digest
        summary = summary | {"sha256": digests}
        if summary == self.summary and not new_names:
            return
        text = json.dumps(summary, indent=2, allow_nan=False) + "\n"
        (stage.directory / SUMMARY_NAME).write_text(text, newline="\n")
        new_names.append(SUMMARY_NAME)

        surplus_names = [x for x in sorted(self._written_digests.keys() - names) if self._owns(x)]
        if (read_summary(self.path) or {}) != self.summary:
            raise InputError(f"another run has changed {self.path} in the meantime; run again")
        for name in self.validate_targets(new_names):
            self._back_up_file(name)
        stage.publish(new_names, surplus_names)
        self.summary = json.loads(text)
        self._changed_names += new_names
        self._removed_paths += [self.path / name for name in surplus_names]

    def _owns(self, name: str) -> bool:
        """Tell whether deleting a file would lose nothing but what gaomix wrote."""
        if name == SUMMARY_NAME:
            return bool(self.summary)
        path = self._resolved / name
        if not self.summary or not path.is_file() or path.is_symlink():
            return False
        if name == LABELS_NAME and self.summary["is_corrected"]:
            return False
        is_input = any(x.exists() and path.samefile(x) for x in self._inputs)
        return not is_input and self.compute_digest(name) in self._written_digests.values()

    def _back_up_file(self, name: str) -> None:
        suffixes = itertools.chain([""], (f".{number}" for number in itertools.count(2)))
        paths = (self.path / f"{name}{suffix}.bak" for suffix in suffixes)
        self._backup_paths.append(next(x for x in paths if not os.path.lexists(x)))
        (self.path / name).rename(self._backup_paths[-1])
