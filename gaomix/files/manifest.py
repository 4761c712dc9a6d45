"""``summary.json``, the manifest: what a run was given, what it found and which files it wrote.

Format 1, of release 0.6.0, has no ``format_version``. `read_summary` migrates it in memory.
"""

import dataclasses
import json
import math
import platform
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
lazy from importlib.metadata import version

import numpy as np

from gaomix.audio.labels import SpeakerSegment
from gaomix.digest import compute_file_digest
from gaomix.errors import InputError
from gaomix.files.naming import (
    BACKGROUND_NAME,
    EXPORT_NAMES,
    LABELS_NAME,
    RTTM_NAME,
    SUMMARY_NAME,
    TRANSCRIPT_NAMES,
)

type Summary = dict[str, Any]

FORMAT_VERSION = 2
_PACKAGES = ("gaomix", "av", "numba", "numpy", "scipy")


class Label(NamedTuple):
    """An item of a summary's ``segments``. Format 1 has no ``confidence``."""

    start: float
    end: float
    speaker: str
    confidence: float | None = None


@dataclasses.dataclass(frozen=True)
class SeparatedFiles:
    """The outputs of one recording.

    ``speaker_paths`` maps each speaker's name to their audio file, in output order. ``segments``
    are ``(start, end, speaker)`` in seconds, by start time, where ``speaker`` is such a name.
    ``summary`` is the content of ``summary_path``. ``transcript_paths`` and ``export_paths`` map
    formats, such as "srt" and "eaf", to files. ``written_paths`` are what this call wrote,
    ``removed_paths`` are an earlier run's surplus outputs, and ``backup_paths`` are the new names
    of your own files that ``force`` moved out of the way.
    """

    speaker_paths: dict[str, Path]
    background_path: Path
    rttm_path: Path
    labels_path: Path
    summary_path: Path
    segments: list[SpeakerSegment[str]] = dataclasses.field(repr=False)
    summary: Summary = dataclasses.field(repr=False)
    transcript_paths: dict[str, Path]
    export_paths: dict[str, Path]
    written_paths: Sequence[Path] = ()
    removed_paths: Sequence[Path] = ()
    backup_paths: Sequence[Path] = ()

    @property
    def skipped(self) -> bool:
        """Whether an earlier call had written all this."""
        return not self.written_paths

    @property
    def paths(self) -> list[Path]:
        """All output files."""
        text_paths = [self.rttm_path, self.labels_path]
        text_paths += [*self.transcript_paths.values(), *self.export_paths.values()]
        return [*self.speaker_paths.values(), self.background_path, *text_paths, self.summary_path]


def build_result(directory: Path, summary: Summary) -> SeparatedFiles:
    """Return the outputs in ``directory`` that ``summary`` describes."""
    return SeparatedFiles(
        {speaker["name"]: directory / speaker["file"] for speaker in summary["speakers"]},
        directory / summary["background_file"],
        directory / RTTM_NAME,
        directory / LABELS_NAME,
        directory / SUMMARY_NAME,
        [SpeakerSegment(x.start, x.end, x.speaker) for x in get_labels(summary)],
        summary,
        {x: directory / name for x, name in TRANSCRIPT_NAMES.items() if summary["transcript"]},
        {x: directory / EXPORT_NAMES[x] for x in summary["exports"]},
    )


def get_labels(summary: Summary) -> list[Label]:
    """Return the summary's segments."""
    return [Label(**segment) for segment in summary["segments"]]


def get_audio_names(summary: Summary) -> dict[str, str]:
    """Return the file name of each speaker, and last that of the background."""
    names = {speaker["name"]: speaker["file"] for speaker in summary["speakers"]}
    return names | {BACKGROUND_NAME: summary["background_file"]}


def get_versions() -> dict[str, str]:
    """Return the versions of the software that determines the outputs."""
    versions = {name: version(name) for name in _PACKAGES}
    return versions | {"python": platform.python_version()}


def measure_speech(segments: Sequence[Label]) -> dict[str, float]:
    """Return the time in which anyone speaks, and the share of it in which several do."""
    events = sorted([(x.start, 1) for x in segments] + [(x.end, -1) for x in segments])
    times, steps = np.reshape(events, (-1, 2)).T
    durations, speaker_counts = np.diff(times), np.cumsum(steps)[:-1]
    speech, overlap = (float(durations[speaker_counts >= count].sum()) for count in (1, 2))
    return {
        "speech_seconds": round(speech, 3),
        "overlap_seconds": round(overlap, 3),
        "overlap_share": round(overlap / (speech or math.inf), 4),
    }


def convert_to_json(value: Any) -> Any:
    """Return ``value`` as JSON would read it back. A function becomes its name."""

    def convert_object(item: Any) -> Any:
        if callable(item):
            return f"<function {getattr(item, '__name__', type(item).__name__)}>"
        if isinstance(item, np.generic):
            return item.item()
        return vars(item) if dataclasses.is_dataclass(item) else repr(item)

    return json.loads(json.dumps(value, default=convert_object))


def read_summary(directory: Path) -> Summary | None:
    """Return the summary in ``directory``, or None if it has none that gaomix wrote."""
    if (summary := load_summary(directory)) is None:
        return None
    try:
        if "format_version" not in summary:
            summary = _migrate_format_1(summary)
        is_newer = summary["format_version"] > FORMAT_VERSION
        if not is_newer:
            output_names = {x.name for x in build_result(directory, summary).paths}
            file_names = {*summary["sha256"], *get_audio_names(summary).values(), SUMMARY_NAME}
            # The comparison also refuses a file name that leads out of the directory.
            is_valid = file_names == output_names == {*summary["sha256"], SUMMARY_NAME}
            return summary if is_valid and "sha256" in summary["input"] else None
    except LookupError, TypeError, AttributeError:
        return None
    raise InputError(
        f"{directory / SUMMARY_NAME} has format {summary['format_version']}, "
        f"newer than this release's {FORMAT_VERSION}: upgrade gaomix"
    )


def load_summary(directory: Path) -> Summary | None:
    """Return a summary of any format, with no check but of the keys that all formats have."""
    path = directory.resolve() / SUMMARY_NAME
    try:
        summary = json.loads(path.read_bytes()) if path.is_file() else {}
        is_valid = summary["versions"]["gaomix"] and summary["sha256"].keys()
        is_valid = is_valid and summary["options"] and Path(summary["input"]["path"])
    except OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return None
    return summary if is_valid else None


def _migrate_format_1(summary: Summary) -> Summary:
    """Format 1 identifies a named speaker by a trained HMM, so their sources are unknown."""
    speakers = [
        {"name": x["name"], "time_ranges": x["time_ranges"], "sources_sha256": None}
        for x in summary["options"]["speakers"]
    ]
    return summary | {
        "format_version": FORMAT_VERSION,
        "options": summary["options"] | {"speakers": speakers},
        "segments": [label._asdict() for label in get_labels(summary)],
        "is_corrected": False,
        "exports": [],
        "transcript": None,
    }


def exclude_outputs(paths: Iterable[Path]) -> list[Path]:
    """Leave out the files that a summary beside them lists, by name or, if renamed, by digest."""
    load_cached = cache(load_summary)

    def is_output(path: Path) -> bool:
        if (summary := load_cached(path.parent)) is None:
            return False
        digests = summary["sha256"]
        return path.name in digests or (
            path.is_file() and compute_file_digest(path) in digests.values()
        )

    return [path for path in paths if not is_output(path)]
