"""Separate a file into a directory. A recording of any length is processed as a stream."""

import dataclasses
import warnings
from collections.abc import Sequence
from pathlib import Path

from gaomix.api import Options, compute_model_digest
from gaomix.audio.atomic import PathLike, validate_outputs
from gaomix.audio.reading import open_audio
from gaomix.audio.writing import validate_flac_format
from gaomix.digest import compute_file_digest
from gaomix.errors import InputError
from gaomix.files.enrollment import (
    Enrollment,
    SpeakerSources,
    collect_enrollments,
    train_enrollments,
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
from gaomix.files.outputs import write_outputs
from gaomix.files.reruns import EarlierRun
from gaomix.files.staging import stage_files
from gaomix.files.summary import (
    SeparatedFiles,
    Summary,
    build_result,
    convert_to_json,
    get_versions,
    write_summary,
)
from gaomix.separators.hmm.decoder import Tuning
from gaomix.separators.hmm.estimator import Estimator
from gaomix.separators.neural.clustering import MAX_SPEAKER_COUNT
from gaomix.separators.neural.linking import has_further_outputs
from gaomix.speaker_model import TalkerModel


def separate_file(
    path: PathLike,
    output_directory: PathLike,
    *models: TalkerModel | PathLike | Enrollment,
    speakers: SpeakerSources | None = None,
    labels: PathLike | None = None,
    track: int | None = None,
    format: str = "wav",
    speaker_count: int | None = None,
    method: str | None = None,
    ssr_db: float | None = None,
    estimator: str | Estimator | None = None,
    tuning: Tuning | None = None,
    force: bool = False,
    progress: bool | None = None,
) -> SeparatedFiles:
    """Write each speaker, the background, the labels and a summary into ``output_directory``.

    Known speakers come first, in this order. ``models`` are models or model files, whose names
    name the outputs. ``speakers`` maps a name to a model, a model file, an audio file, a
    directory, a time range of this recording (``"0:05-0:20"`` or ``(5, 20)``), or a list of
    files and ranges. ``labels`` is an Audacity label file or RTTM, with names and time ranges.

    ``track`` selects one of several audio tracks, from 1. ``format`` is "wav" or "flac". Complete
    outputs of the same input and options are returned as they are, and any other existing output
    is an error; ``force`` replaces both. The other options are those of `separate`.
    """
    path, directory = Path(path), Path(output_directory)
    options = Options(speaker_count, method, ssr_db, estimator, tuning)
    if format not in AUDIO_FORMATS:
        raise InputError(f'format must be "wav" or "flac"; got {format!r}')
    enrollments = collect_enrollments(models, speakers, labels, path.stem)
    inputs = [path, *(x for enrollment in enrollments for x in enrollment.paths)]
    inputs += [x.labels_path for x in enrollments if x.labels_path]
    # The number of speakers is known only at the end, so every possible name is checked first.
    other_count = MAX_SPEAKER_COUNT * has_further_outputs(len(enrollments), speaker_count)
    names = name_speakers([x.name for x in enrollments], other_count)
    file_names = [name_audio_file(name, format) for name in [*names, BACKGROUND_NAME]]
    file_names += [RTTM_NAME, LABELS_NAME, SUMMARY_NAME]
    validate_outputs([directory / x for x in file_names], inputs, force=True)

    with open_audio(path, track=track) as file:
        if format == "flac":
            validate_flac_format(file.sr, file.channels, str(path))
        enrollments = train_enrollments(enrollments, path, track=track, progress=progress)
        job = _describe_job(path, enrollments, options, track, format)
        earlier = EarlierRun(directory)
        if not force:
            earlier.validate_job(job, is_comparable=not callable(estimator))
            if earlier.summary and earlier.is_complete():
                return dataclasses.replace(build_result(directory, earlier.summary), skipped=True)
        replaceable = file_names if force else earlier.list_unchanged_names()
        new_paths = [directory / x for x in file_names if x not in replaceable]
        validate_outputs(new_paths, inputs, force=False)

        with stage_files(directory) as stage:
            trained_models = [x.model for x in enrollments if x.model]
            separator = options.build_separator(trained_models, str(stage.directory))
            summary = job | write_outputs(file, separator, stage.directory, names, format, progress)
            summary |= {} if ssr_db is None else {"ssr_db": float(ssr_db)}
            write_summary(stage.directory, summary)
            result = build_result(directory, summary)
            validate_outputs(new_paths, inputs, force=False)  # none has appeared in the meantime
            output_names = [x.name for x in result.paths]
            surplus_names = earlier.find_surplus(replaceable, output_names, inputs)
            stage.publish(output_names, surplus_names)

    for speaker in summary["speakers"][: len(enrollments)]:
        if speaker["is_silent"]:
            message = f"{speaker['name']} matches no speaker, so its output is silent"
            warnings.warn(message, stacklevel=2)
    return dataclasses.replace(result, removed_paths=[directory / x for x in surplus_names])


def _describe_job(
    path: Path, enrollments: Sequence[Enrollment], options: Options, track: int | None, format: str
) -> Summary:
    """Return the part of the summary that determines the outputs."""
    speakers = [
        {"name": x.name, "time_ranges": x.ranges, "model_sha256": compute_model_digest(x.model)}
        for x in enrollments
        if x.model
    ]
    settings = {"method": options.select_method(), "track": track, "format": format}
    return {
        "versions": get_versions(),
        "input": {"path": str(path), "sha256": compute_file_digest(path)},
        "options": convert_to_json(vars(options) | settings | {"speakers": speakers}),
    }
