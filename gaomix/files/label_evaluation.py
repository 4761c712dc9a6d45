"""Score speaker labels that are given as files or directories."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from gaomix.audio.discovery import SUFFIXES, list_files
from gaomix.audio.labels import SpeakerSegment, find_recording, read_label_file
from gaomix.errors import InputError
from gaomix.scoring.diarization import DiarizationEvaluation, score_diarization

_RTTM_SUFFIXES = (".rttm",)
_LABEL_SUFFIXES = (*_RTTM_SUFFIXES, ".txt", ".tsv", ".csv")  # of a file that is named explicitly


class _Labels(NamedTuple):
    path: Path
    segments: list[SpeakerSegment[str]]


def is_label_evaluation(references: Sequence[Path], estimates: Sequence[Path]) -> bool:
    """Tell whether the paths stand for speaker labels, rather than for separated audio."""
    for paths in (references, estimates):
        if paths and all(x.suffix.lower() in _LABEL_SUFFIXES and not x.is_dir() for x in paths):
            return True
    if not all(paths and all(x.is_dir() for x in paths) for paths in (references, estimates)):
        return False
    if not any(list_files(x, _RTTM_SUFFIXES) for x in references):
        return False
    # Audio with an RTTM of the same name is a labelled recording, and not one speaker's source.
    audio_paths = [y for x in references for y in list_files(x, SUFFIXES, recursive=False)]
    has_sources = any(not x.with_suffix(".rttm").exists() for x in audio_paths)
    return not (has_sources and any(list_files(x, SUFFIXES, recursive=False) for x in estimates))


def evaluate_labels(references: Sequence[Path], estimates: Sequence[Path]) -> DiarizationEvaluation:
    """Score each reference recording against the estimate for the recording of that name."""
    estimate_paths = _list_label_files(estimates, "estimates")
    expected = _read_recordings(_list_label_files(references, "references", estimate_paths))
    actual = _read_recordings(estimate_paths)
    if not expected:
        raise InputError(f"the references in {references[0]} hold no labelled time ranges")
    matches = {name: find_recording(actual, name) for name in expected}
    # A name that matches exactly is not also another name's approximate match.
    matches = {x: None if y != x and y in expected else y for x, y in matches.items()}
    notes = []
    if actual and not any(matches.values()):
        if len(expected) > 1 or len(actual) > 1:
            raise InputError(
                f"no recording is in both the references ({', '.join(expected):.80}) and the "
                f"estimates ({', '.join(actual):.80}); the second field of an RTTM line names it"
            )
        matches = dict(zip(expected, actual, strict=True))
        notes += [f"The estimate for {y} is scored against {x}" for x, y in matches.items()]
    notes += [
        f"{x} has no estimate, so all its speech is missed" for x in matches if not matches[x]
    ]
    notes += [
        f"{x} has no reference, and is not scored" for x in actual if x not in matches.values()
    ]
    scores = {
        name: score_diarization(expected[name].segments, actual[match].segments if match else [])
        for name, match in matches.items()
    }
    return DiarizationEvaluation(scores, notes)


def _list_label_files(
    inputs: Sequence[Path], role: str, excluded_paths: Collection[Path] = ()
) -> list[Path]:
    """Expand each directory to its own RTTM files, or else to those of its subdirectories."""
    paths: dict[Path, Path] = {}
    excluded = {path.resolve() for path in excluded_paths}
    for given in inputs:
        found = [given]
        if given.is_dir():
            found = list_files(given, _RTTM_SUFFIXES, recursive=False)
            found = found or list_files(given, _RTTM_SUFFIXES)
            found = [x for x in found if x.resolve() not in excluded] or found
        if not found or found[0].suffix.lower() in SUFFIXES:
            raise InputError(
                f"labels are scored against labels, and {given} in the {role} has none"
            )
        paths |= {path.resolve(): path for path in found}
    if not paths:
        raise InputError(f"labels are scored against labels, so the {role} must be RTTM files")
    return list(paths.values())


def _read_recordings(paths: Sequence[Path]) -> dict[str, _Labels]:
    """Return the labels by recording. Audacity labels take the name of their file."""
    recordings: dict[str, _Labels] = {}
    for path in paths:
        for name, segments in read_label_file(path).items():
            if (name := name or path.stem) in recordings:
                raise InputError(
                    f"{recordings[name].path} and {path} both label the recording {name}; "
                    "give only one of them"
                )
            recordings[name] = _Labels(path, segments)
    return recordings
