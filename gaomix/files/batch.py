"""Find the recordings of a batch, and give each an output directory of its own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gaomix.audio.discovery import list_audio_files
from gaomix.errors import InputError
from gaomix.files.naming import fold_file_name
from gaomix.files.summary import read_summary


@dataclass
class _Recording:
    """A file, and how much of its absolute path names its output directory."""

    path: Path
    parts: tuple[str, ...]
    depth: int
    keeps_suffix: bool = False

    def get_output_name(self) -> Path:
        *parents, name = self.parts[-self.depth :]
        return Path(*parents, name if self.keeps_suffix else Path(name).stem)


def plan_batch(
    inputs: Sequence[Path], output_directory: Path
) -> tuple[dict[Path, Path], list[Path]]:
    """Return each recording's output directory, and the input directories without a recording.

    An output directory is the recording's path below its input directory, without the extension.
    Where two would coincide, they get their parent directories, or else their extensions.
    """

    @cache
    def list_output_names(directory: Path) -> set[str]:
        return set(summary["sha256"]) if (summary := read_summary(directory)) else set()

    recordings: dict[Path, _Recording] = {}
    empty_directories = []
    for given in inputs:
        paths, root = [given], given.parent
        if given.is_dir():
            root = given
            paths = [x for x in list_audio_files(root) if x.name not in list_output_names(x.parent)]
            empty_directories += [] if paths else [given]
        for path in paths:
            relative = path.relative_to(root)
            parts = (root.resolve() / relative).parts[1:]
            recordings.setdefault(path.resolve(), _Recording(path, parts, len(relative.parts)))
    _resolve_collisions(list(recordings.values()))
    plan = {x.path: output_directory / x.get_output_name() for x in recordings.values()}
    # A run protects its own input, and knows nothing of the other recordings.
    input_directories = {
        parent: x for x in plan for parent in (x.resolve().parent, x.parent.resolve())
    }
    for path, directory in plan.items():
        if other := input_directories.get(directory.resolve()):
            raise InputError(
                f"{other} is an input, and lies where the outputs of {path} go; choose another -o"
            )
    return plan, empty_directories


def _resolve_collisions(recordings: Sequence[_Recording]) -> None:
    """Lengthen the output names that coincide, until none do or none can be lengthened."""
    has_changed = True
    while has_changed:
        has_changed, groups = False, defaultdict(list)
        for recording in recordings:
            groups[fold_file_name(str(recording.get_output_name()))].append(recording)
        for group in (group for group in groups.values() if len(group) > 1):
            has_one_parent = len({x.parts[:-1] for x in group}) == 1
            for recording in group:
                if has_one_parent and not recording.keeps_suffix:
                    recording.keeps_suffix = has_changed = True
                elif not has_one_parent and recording.depth < len(recording.parts):
                    recording.depth += 1
                    has_changed = True
