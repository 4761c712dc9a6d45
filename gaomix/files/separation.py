"""Separate a file into a directory. A recording of any length is processed as a stream."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from gaomix.api import Options, SpeakerCount
from gaomix.audio.atomic import PathLike, Stage, stage_files
from gaomix.audio.labels import SpeakerSegment, format_audacity_labels
from gaomix.audio.reading import count_tracks, open_audio
from gaomix.audio.writing import validate_flac_format
from gaomix.digest import compute_file_digest
from gaomix.errors import InputError, SetupError
from gaomix.files.directory import OutputDirectory
from gaomix.files.enrollment import (
    Enrollment,
    PaddedSeparator,
    SpeakerSources,
    collect_enrollments,
    enroll_speakers,
)
from gaomix.files.manifest import (
    FORMAT_VERSION,
    Label,
    SeparatedFiles,
    Summary,
    convert_to_json,
    get_audio_names,
    get_versions,
)
from gaomix.files.naming import (
    AUDIO_FORMATS,
    BACKGROUND_NAME,
    LABELS_NAME,
    RTTM_NAME,
    SUMMARY_NAME,
    name_audio_file,
    name_speakers,
)
from gaomix.files.outputs import write_routed_outputs, write_stream
from gaomix.files.routing import route_given_ranges
from gaomix.files.transcripts import Additions
from gaomix.separators.base import OutputStream, Separator
from gaomix.separators.hmm.decoder import Tuning
from gaomix.separators.hmm.estimator import Estimator
from gaomix.separators.neural.separator import MAX_SPEAKER_COUNT
from gaomix.speaker_model import TalkerModel


def separate_file(
    path: PathLike,
    output_directory: PathLike,
    *models: TalkerModel | PathLike | Enrollment,
    speakers: SpeakerSources | None = None,
    labels: PathLike | Sequence[PathLike] | None = None,
    track: int | None = None,
    format: str = "wav",
    speaker_count: SpeakerCount | None = None,
    method: str | None = None,
    ssr_db: float | None = None,
    estimator: str | Estimator | None = None,
    tuning: Tuning | None = None,
    transcribe: bool = False,
    recognizer: PathLike | None = None,
    language: str | None = None,
    export: str | Iterable[str] = (),
    force: bool = False,
    progress: bool | None = None,
) -> SeparatedFiles:
    """Write each speaker, the background, the labels and a summary into ``output_directory``.

    Known speakers come first, in this order. ``models`` are models or model files, whose names
    name the outputs. ``speakers`` maps a name to a model, a model file, an audio file, a
    directory, a time range of this recording (``"0:05-0:20"`` or ``(5, 20)``), or a list of
    files and ranges. ``labels`` is an Audacity label file or RTTM, or a list of them. Speech in
    a time range or a label goes to that name. Anybody else follows as ``speaker-N``.

    ``track`` selects one of several audio tracks, from 1. ``format`` is "wav" or "flac".
    ``transcribe`` also writes transcripts, with the Whisper model whose hub name or directory is
    ``recognizer``, in ``language`` or else the detected one; either of those implies it.
    ``export`` lists "textgrid" and "eaf".

    A finished run of the same input and options is kept, with its corrections, and gets any
    transcript or export that it lacks. Any other existing output is an error. ``force`` separates
    again in both cases, and keeps a file that gaomix did not write, or that you have changed, with
    the suffix ``.bak``. The other options are those of `separate`.
    """
    path, options = Path(path), Options(speaker_count, method, ssr_db, estimator, tuning)
    if format not in AUDIO_FORMATS:
        raise InputError(f'format must be "wav" or "flac"; got {format!r}')
    additions = Additions.parse(transcribe, recognizer, language, export)
    enrollments = collect_enrollments(models, speakers, labels, path.stem)
    inputs = [path, *(x for y in enrollments for x in (*y.paths, *y.label_paths))]
    directory = OutputDirectory(Path(output_directory), inputs=inputs, force=force)
    own_labels_path = (directory.path / LABELS_NAME).resolve()
    if directory.summary and own_labels_path in (x.resolve() for x in inputs):
        raise InputError(
            f"{directory.path / LABELS_NAME} is an input, and is never replaced; "
            "apply it with `gaomix correct`, or choose another -o"
        )
    recording_track = _select_recording_track(path, track, enrollments)

    def build_separator(stage: Stage) -> Separator:
        try:
            learned = enroll_speakers(
                enrollments,
                path,
                method=options.select_method(),
                recording_track=recording_track,
                track=track,
                progress=progress,
            )
            known = [x for x in learned if x is not None]
            separator = options.build_separator(known, str(stage.scratch_directory))
        except InputError as error:
            raise SetupError(error) from error
        indices = [index for index, x in enumerate(learned) if x is None]
        return PaddedSeparator(separator, indices) if indices else separator

    with open_audio(path, track=recording_track) as file:
        if format == "flac":
            validate_flac_format(file.sr, file.channels, str(path))
        job = _describe_job(path, enrollments, options, track, format)
        is_separating = force or not _is_finished(directory, job, callable(estimator))
        additions.prepare(directory, is_separating=is_separating)
        if is_separating:
            names = _name_possible_outputs(directory, enrollments, options, format)
            with stage_files(directory.path) as stage:
                blocks = file.read_blocks()
                stream = OutputStream(
                    build_separator(stage), blocks, file.sr, file.seconds, progress
                )
                audio = write_stream(stream, stage.scratch_directory, names, file.sr, file.channels)
                directory.commit(stage, _finish_outputs(stage, job | audio, stream, enrollments))
    for speaker in directory.summary["speakers"][: len(enrollments) * is_separating]:
        if speaker["is_silent"]:
            message = f"{speaker['name']} matches no speaker, so its output is silent"
            warnings.warn(message, stacklevel=2)
    additions.write(directory, progress)
    return directory.build_result()


def _select_recording_track(
    path: Path, track: int | None, enrollments: Sequence[Enrollment]
) -> int | None:
    """``track`` may be meant for an enrollment file, where the recording has only one."""
    audio_paths = (x for y in enrollments if not y.model for x in y.paths)
    if track is not None and count_tracks(path) == 1:
        return None if any(count_tracks(x) > 1 for x in audio_paths) else track
    return track


def _name_possible_outputs(
    directory: OutputDirectory, enrollments: Sequence[Enrollment], options: Options, format: str
) -> list[str]:
    """Return the names of as many speakers as there may be, and check all their files early."""
    match options.speaker_count:
        case int(maximum) | (_, int(maximum)) if maximum <= MAX_SPEAKER_COUNT:
            other_count = max(0, maximum - sum(not x.ranges for x in enrollments))
        case _:
            other_count = MAX_SPEAKER_COUNT * (options.select_method() == "neural")
    names = name_speakers([x.name for x in enrollments], other_count)
    file_names = [name_audio_file(name, format) for name in [*names, BACKGROUND_NAME]]
    directory.validate_targets([*file_names, RTTM_NAME, LABELS_NAME, SUMMARY_NAME])
    return names


def _describe_job(
    path: Path, enrollments: Sequence[Enrollment], options: Options, track: int | None, format: str
) -> Summary:
    """Return the part of the summary that determines the outputs."""
    speakers = [
        {"name": x.name, "time_ranges": x.ranges, "sources_sha256": x.sources_digest}
        for x in enrollments
    ]
    settings = {"method": options.select_method(), "track": track, "format": format}
    return {
        "format_version": FORMAT_VERSION,
        "versions": get_versions(),
        "input": {"path": str(path), "sha256": compute_file_digest(path)},
        "options": convert_to_json(vars(options) | settings | {"speakers": speakers}),
    }


def _is_finished(directory: OutputDirectory, job: Summary, has_function: bool) -> bool:
    """Tell whether the directory's run is to be kept. Refuse one that ``job`` may not replace."""
    if not (summary := directory.summary):
        return False
    if summary["input"]["sha256"] != job["input"]["sha256"]:
        cause = "another input"
    elif has_function or not _has_same_options(summary["options"], job["options"]):
        cause = "a run with other options"
    else:
        return _is_worth_keeping(directory, job["versions"]["gaomix"])
    raise InputError(
        f"{directory.path / SUMMARY_NAME} already exists, from {cause}; "
        "add --force to replace those outputs"
    )


def _has_same_options(earlier: Summary, options: Summary) -> bool:
    speakers = options["speakers"]
    if any(x["sources_sha256"] is None for x in earlier["speakers"]):  # from format 1
        speakers = [x | {"sources_sha256": None} for x in speakers]
    return earlier == options | {"speakers": speakers}


def _is_worth_keeping(directory: OutputDirectory, version: str) -> bool:
    """Keep a run that holds the user's work, or that is complete and from this release."""
    summary, has_edited_labels = directory.summary, directory.is_edited(LABELS_NAME)
    earlier_version = summary["versions"]["gaomix"]
    audio_names = get_audio_names(summary).values()
    has_edits = has_edited_labels or any(map(directory.is_edited, summary["sha256"]))
    if not (summary["is_corrected"] or has_edits):
        has_labels = (directory.path / LABELS_NAME).exists()
        is_complete = has_labels and all(map(directory.find_output, audio_names))
        return is_complete and earlier_version == version
    for name in audio_names:
        directory.require_output(name)
    if earlier_version != version:
        message = f"{directory.path} is from gaomix {earlier_version}, and is kept for your edits"
        warnings.warn(f"{message}; --force separates again", stacklevel=4)
    if has_edited_labels:
        message = f"{directory.path / LABELS_NAME} has edits that `gaomix correct` would apply"
        warnings.warn(message, stacklevel=4)
    return True


def _finish_outputs(
    stage: Stage, summary: Summary, stream: OutputStream, enrollments: Sequence[Enrollment]
) -> Summary:
    """Obey the given time ranges, move the audio to its final files, and write the labels."""
    names, seconds = [speaker["name"] for speaker in summary["speakers"]], summary["seconds"]
    turns = [
        Label(float(x.start), float(x.end), names[x.speaker], round(float(x.confidence), 3))
        for x in stream.turns
    ]
    ranges = [
        Label(round(start, 3), round(min(end, seconds), 3), name)
        for name, enrollment in zip(names, enrollments, strict=False)
        for start, end in enrollment.ranges
    ]
    ranges = [x for x in ranges if x.start < x.end]
    routing = route_given_ranges(names, turns, ranges, len(enrollments))
    summary = write_routed_outputs(
        summary,
        routing,
        stage.scratch_directory.joinpath,
        lambda name, path: (stage.scratch_directory / name).rename(path),
        stage.directory,
        summary["options"]["format"],
    )
    segments = [SpeakerSegment(x.start, x.end, x.speaker) for x in routing.labels]
    (stage.directory / LABELS_NAME).write_text(
        format_audacity_labels(segments), "utf-8", newline="\n"
    )
    if (ssr_db := summary["options"]["ssr_db"]) is not None:
        summary["ssr_db"] = float(ssr_db)
    return summary | {"is_corrected": False, "exports": [], "transcript": None, "sha256": {}}
