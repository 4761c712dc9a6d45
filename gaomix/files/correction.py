"""Apply an edited ``labels.txt`` to the outputs of a finished run."""

import shutil
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from gaomix.audio.atomic import PathLike, stage_files
from gaomix.audio.labels import read_labels
from gaomix.errors import InputError
from gaomix.files.directory import OutputDirectory
from gaomix.files.manifest import Label, SeparatedFiles, Summary, get_labels
from gaomix.files.naming import BACKGROUND_NAME, LABELS_NAME, SUMMARY_NAME, validate_distinct_names
from gaomix.files.outputs import write_routed_outputs
from gaomix.files.routing import Routing, route_edited_labels
from gaomix.files.time_ranges import validate_end_time
from gaomix.files.transcripts import Additions
from gaomix.transcription.words import Word

_MAX_SPEAKER_COUNT = 100  # more names than this are notes or text, and each would get a file
_MIN_WORD_SECONDS = 0.3


def correct(
    output_directory: PathLike,
    *,
    transcribe: bool = False,
    recognizer: PathLike | None = None,
    language: str | None = None,
    export: str | Iterable[str] = (),
    force: bool = False,
    progress: bool | None = None,
) -> SeparatedFiles:
    """Make the audio, RTTM, summary, transcript and exports agree with an edited ``labels.txt``.

    Speakers may be renamed or merged, and turns moved, split, deleted or added. A deleted turn
    goes to the background, and an added one comes from it. All outputs change, or none. Neither
    the recording nor a network is needed, and ``labels.txt`` stays as you saved it.

    An edited transcript or export that would change is an error; ``force`` keeps it as a ``.bak``
    file. The other options are those of `separate_file`, and apply after the correction.
    """
    additions = Additions.parse(transcribe, recognizer, language, export)
    directory = OutputDirectory(Path(output_directory), force=force)
    if not directory.summary:
        raise InputError(
            f"{directory.path} is not an output directory: it has no {SUMMARY_NAME} from gaomix"
        )
    additions.prepare(directory, is_separating=False)
    if not directory.is_unchanged(LABELS_NAME):
        _apply_labels(directory)
    additions.write(directory, progress)
    return directory.build_result()


def _apply_labels(directory: OutputDirectory) -> None:
    summary = directory.summary
    digests = summary["sha256"] | {LABELS_NAME: directory.compute_digest(LABELS_NAME)}
    names = [speaker["name"] for speaker in summary["speakers"]]
    labels = _read_edited_labels(directory.path / LABELS_NAME, summary)
    routing = route_edited_labels(names, get_labels(summary), labels)
    validate_distinct_names(routing.names)

    def reuse_file(old_name: str, path: Path) -> None:
        if old_name != path.name:
            shutil.copyfile(directory.require_output(old_name), path)

    with stage_files(directory.path) as stage:
        audio_format = summary["options"]["format"]
        corrected = write_routed_outputs(
            summary, routing, directory.require_output, reuse_file, stage.directory, audio_format
        )
        if summary["transcript"]:
            corrected["transcript"] = _route_transcript(summary["transcript"], routing)
        directory.commit(stage, corrected | {"is_corrected": True, "sha256": digests})


def _read_edited_labels(path: Path, summary: Summary) -> list[Label]:
    """Read the labels under the speakers' exact names. A label "background" counts as deleted."""
    exact_names = {_normalize_name(x["name"]): x["name"] for x in summary["speakers"]}
    last_end = max([summary["seconds"], *(x.end for x in get_labels(summary))])
    labels = []
    for start, end, text in read_labels(
        path, Path(summary["input"]["path"]).stem, allow_empty=True
    ):
        validate_end_time(end, summary["seconds"], f"a label in {path}", "the recording")
        name = exact_names.get(_normalize_name(text), text)
        start, end = round(start, 3), min(round(end, 3), last_end)
        if start < end and name.casefold() != BACKGROUND_NAME:
            labels.append(Label(start, end, name))
    if (count := len({label.speaker for label in labels})) > _MAX_SPEAKER_COUNT:
        raise InputError(f"{path} names {count} speakers; the limit is {_MAX_SPEAKER_COUNT}")
    return labels


def _normalize_name(name: str) -> str:
    """Return what is left of a name after it is written to a label file and read back."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _route_transcript(transcript: Summary, routing: Routing) -> Summary:
    """Move each word with its audio. A deleted turn's words wait in the background for its return.

    The transcript is incomplete if a turn comes from the background without any words.
    """
    words = [Word(**word) for word in transcript["words"]]
    deleted_times = [x.center for x in words if x.speaker == BACKGROUND_NAME]
    has_new_speech = any(
        move.end - move.start >= _MIN_WORD_SECONDS
        and not any(move.start <= time < move.end for time in deleted_times)
        for move in routing.moves
        if move.source == BACKGROUND_NAME
    )
    return transcript | {
        "is_complete": transcript["is_complete"] and not has_new_speech,
        "words": [
            x._replace(speaker=routing.find_target(x.speaker, x.center))._asdict() for x in words
        ],
    }
