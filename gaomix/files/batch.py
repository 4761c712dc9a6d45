"""Find the recordings of a batch, and give each an output directory of its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gaomix.audio.discovery import list_audio_files
from gaomix.errors import InputError
from gaomix.files.manifest import exclude_outputs, load_summary
from gaomix.files.naming import escape_file_name, fold_file_name


@dataclass
class _Recording:
    """A file, and how much of its absolute path names its output directory."""

    path: Path
    parts: tuple[str, ...]
    depth: int
    keeps_suffix: bool = False

    def get_path_parts(self) -> list[str]:
        *parents, name = self.parts[-self.depth :]
        return [*parents, name if self.keeps_suffix else Path(name).stem]

    def get_output_name(self) -> Path:
        return Path(*map(escape_file_name, self.get_path_parts()))


def plan_batch(
    inputs: Sequence[Path], output_directory: Path, on_error: Callable[[InputError], None]
) -> dict[Path, Path]:
    """Return each recording's output directory. ``on_error`` gets each input that is left out.

    An output directory is the recording's path below its input directory, without the extension.
    Where two would coincide, they get their parent directories, or else their extensions.
    """
    recordings: dict[Path, _Recording] = {}
    for given in inputs:
        paths, root = [given], given.parent
        if given.is_dir():
            paths, root = _scan_directory(given, output_directory, on_error), given
        for path in paths:
            relative = path.relative_to(root)
            parts = (root.resolve() / relative).parts[1:]
            recordings.setdefault(path.resolve(), _Recording(path, parts, len(relative.parts)))
    _resolve_collisions(list(recordings.values()))
    # A run protects its own input, and knows nothing of the other recordings.
    input_directories = {
        parent: x.path
        for x in recordings.values()
        for parent in (x.path.resolve().parent, x.path.parent.resolve())
    }
    plan, claimants = {}, dict[str, Path]()
    for recording in recordings.values():
        path, directory = recording.path, _find_directory(recording, output_directory)
        if other := input_directories.get(directory.resolve()):
            cause = f"{other} is an input, and lies where its outputs go; choose another -o"
        elif (other := claimants.setdefault(fold_file_name(str(directory)), path)) != path:
            cause = f"{other} has the same output directory; rename one of them"
        else:
            plan[path] = directory
            continue
        on_error(InputError(f"{path} is left out: {cause}"))
    return plan


def _scan_directory(
    directory: Path, output_directory: Path, on_error: Callable[[InputError], None]
) -> list[Path]:
    """List the audio files, without outputs or anything else in this batch's output directories."""
    errors: list[InputError] = []
    output_root = output_directory.resolve()

    def is_among_outputs(path: Path) -> bool:
        parent = path.parent.resolve()
        if not (output_root in parent.parents and (summary := load_summary(parent))):
            return False
        source = Path(summary["input"]["path"])
        is_batch_output = parent.name in map(escape_file_name, (source.stem, source.name))
        return is_batch_output and parent != directory.resolve()

    paths = exclude_outputs(list_audio_files(directory, on_error=errors.append))
    paths = [path for path in paths if not is_among_outputs(path)]
    for error in errors or ([] if paths else [InputError(f"{directory} holds no audio files")]):
        on_error(error)
    return paths


def _find_directory(recording: _Recording, output_directory: Path) -> Path:
    """Release 0.6.0 did not escape the names of output directories; its outputs stay in use."""
    unescaped = output_directory.joinpath(*recording.get_path_parts())
    is_in_use = ".." not in recording.get_path_parts() and load_summary(unescaped)
    return unescaped if is_in_use else output_directory / recording.get_output_name()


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
