"""Add a transcript and exports to a finished run."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike, stage_files
from gaomix.errors import InputError
from gaomix.files.directory import OutputDirectory
from gaomix.files.documents import parse_exports
from gaomix.files.manifest import Summary, get_audio_names, get_labels
from gaomix.files.naming import EXPORT_NAMES, RTTM_NAME, TRANSCRIPT_NAMES
from gaomix.files.outputs import open_output
from gaomix.transcription import DEFAULT_RECOGNIZER
lazy from gaomix.transcription.speakers import transcribe_speakers
lazy from gaomix.transcription.whisper import Recognizer, load_recognizer


@dataclass(frozen=True)
class Additions:
    """What a call asks for beside the audio and the labels. A run keeps what it already has."""

    transcribe: bool
    recognizer: str | None
    language: str | None
    exports: list[str]

    @classmethod
    def parse(
        cls,
        transcribe: bool,
        recognizer: PathLike | None,
        language: str | None,
        export: str | Iterable[str],
    ) -> Additions:
        """Validate the arguments of `separate_file`."""
        if not isinstance(recognizer, str | os.PathLike | None):
            raise InputError(f"recognizer must be a name or a directory; got {recognizer!r:.40}")
        if not isinstance(language, str | None):
            raise InputError(f'language must be a code such as "en"; got {language!r:.40}')
        is_implied = recognizer is not None or language is not None
        name = None if recognizer is None else os.fspath(recognizer)
        return cls(transcribe or is_implied, name, language, parse_exports(export))

    def prepare(self, directory: OutputDirectory, *, is_separating: bool) -> None:
        """Refuse, before any work, a missing recognizer or a file that is in the way."""
        summary = {} if is_separating else directory.summary
        names = [EXPORT_NAMES[x] for x in self.exports if x not in summary.get("exports", ())]
        if self._needs_transcript(summary):
            self.load_recognizer(summary)
            names += TRANSCRIPT_NAMES.values()
            names += [EXPORT_NAMES[x] for x in summary.get("exports", ())]
        directory.validate_targets(names)

    def write(self, directory: OutputDirectory, progress: bool | None) -> None:
        """Write what is asked for and missing."""
        summary = directory.summary
        exports = parse_exports([*summary["exports"], *self.exports])
        changes: Summary = {} if exports == summary["exports"] else {"exports": exports}
        if self._needs_transcript(summary):
            changes["transcript"] = self._transcribe_outputs(directory, progress)
        names = [RTTM_NAME, *(EXPORT_NAMES[x] for x in self.exports)]
        names += TRANSCRIPT_NAMES.values() if self.transcribe else []
        if changes or not all((directory.path / name).exists() for name in names):
            with stage_files(directory.path) as stage:
                directory.commit(stage, summary | changes)

    def load_recognizer(self, summary: Summary) -> Recognizer:
        """Return the recognizer for the run that ``summary`` describes, which may be empty."""
        settings = self._get_settings(summary)
        recognizer = load_recognizer(settings["recognizer"])
        recognizer.parse_language(settings["language"])
        return recognizer

    def _get_settings(self, summary: Summary) -> Summary:
        """An option that is not given keeps the value of the run's present transcript."""
        earlier = summary.get("transcript") or {}
        return {
            "recognizer": self.recognizer or earlier.get("recognizer", DEFAULT_RECOGNIZER),
            "language": self.language or earlier.get("language"),
        }

    def _needs_transcript(self, summary: Summary) -> bool:
        expected = self._get_settings(summary) | {"is_complete": True}
        earlier = summary.get("transcript") or {}
        return self.transcribe and any(earlier.get(x) != y for x, y in expected.items())

    def _transcribe_outputs(self, directory: OutputDirectory, progress: bool | None) -> Summary:
        summary, settings = directory.summary, self._get_settings(directory.summary)
        files = get_audio_names(summary)
        with ExitStack() as stack:
            paths = [directory.require_output(name) for name in files.values()]
            readers = [stack.enter_context(open_output(path)) for path in paths]

            def read_outputs(start: int, stop: int) -> Floats:
                return np.stack([read(start, stop) for read in readers])

            words, languages = transcribe_speakers(
                self.load_recognizer(summary),
                read_outputs,
                summary["sample_rate"],
                summary["seconds"],
                list(files),
                [(x.start, x.end, x.speaker) for x in get_labels(summary)],
                language=settings["language"],
                progress=progress,
            )
        records = [word._asdict() for word in words]
        return settings | {"languages": languages, "is_complete": True, "words": records}
