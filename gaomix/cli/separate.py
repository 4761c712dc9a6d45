"""``gaomix separate``: one call of `separate_file` for each recording."""

import math
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from gaomix.api import Options
from gaomix.cli.errors import EXPECTED_ERRORS, escape_text, report_error
from gaomix.errors import InputError
from gaomix.files.batch import plan_batch
from gaomix.files.enrollment import (
    Enrollment,
    SpeakerSource,
    collect_enrollments,
    is_model_file,
    train_enrollments,
)
from gaomix.files.separation import separate_file
from gaomix.files.summary import SeparatedFiles


def run_command(args: Namespace) -> int:
    """Separate one file into the output directory, or a batch into its subdirectories."""
    model_paths = [path for path in args.inputs if is_model_file(path)]
    inputs = [path for path in args.inputs if path not in model_paths]
    if not inputs:
        raise InputError(f"{model_paths[0]} is a model; name a recording to separate too")
    speakers: dict[str, list[SpeakerSource]] = {}
    for name, source in args.speaker:
        speakers.setdefault(name, []).append(source)
    options = Options(args.speaker_count, args.method, args.ssr_db, args.estimator)

    def separate_recording(path: Path, directory: Path, enrollments: Sequence[Enrollment]) -> bool:
        """Print the recording's summary, and return whether it was skipped."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).* matches no speaker")  # the summary says so
            result = separate_file(
                path,
                directory,
                *enrollments,
                track=args.track,
                format=args.format,
                force=args.force,
                progress=not args.quiet,
                **vars(options),
            )
        lines = _describe_result(path, result, model_paths, len(enrollments))
        print(*map(escape_text, lines), sep="\n")
        return result.skipped

    enrollments = collect_enrollments(model_paths, speakers, args.labels, inputs[0].stem)
    if len(inputs) == 1 and not inputs[0].is_dir():
        separate_recording(inputs[0], args.output, enrollments)
        return 0

    if any(enrollment.ranges for enrollment in enrollments):
        raise InputError(
            "time ranges and --labels refer to one recording; "
            "for a batch, give each speaker an audio file or a model"
        )
    plan, empty_directories = plan_batch(inputs, args.output)
    enrollments = train_enrollments(enrollments, inputs[0], track=None, progress=not args.quiet)
    options.build_separator([x.model for x in enrollments if x.model])  # a bad option fails once
    for directory in empty_directories:
        report_error(InputError(f"{directory} holds no audio files"))
    counts = {"separated": 0, "skipped": 0, "failed": len(empty_directories)}
    for number, (path, directory) in enumerate(plan.items(), 1):
        print(escape_text(f"[{number}/{len(plan)}] {path}"))
        try:
            is_skipped = separate_recording(path, directory, enrollments)
            counts["skipped" if is_skipped else "separated"] += 1
        except EXPECTED_ERRORS as error:
            report_error(error, path)
            counts["failed"] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return int(counts["failed"] > 0)


def _describe_result(
    path: Path, result: SeparatedFiles, model_paths: Sequence[Path], enrolled_count: int
) -> list[str]:
    directory, summary = result.summary_path.parent, result.summary
    if result.skipped:
        return [f"Skipped {path}: its outputs in {directory} are complete; --force redoes them"]
    names = list(result.speaker_paths)
    unmatched = [
        model_paths[index] if index < len(model_paths) else speaker["name"]
        for index, speaker in enumerate(summary["speakers"][:enrolled_count])
        if speaker["is_silent"]
    ]
    count = len(names) - len(unmatched)
    heading = f"method: {summary['options']['method']}, {count} speaker{'s' * (count != 1)}"
    if len(names) > 1:
        lines = [f"SSR: {summary['ssr_db']:+.1f} dB ({names[0]} over {names[1]}); {heading}"]
    else:
        lines = [heading.capitalize()]
    lines += [f"{name} matches no speaker, so its output is silent" for name in unmatched]
    if summary["gain"] != 1:
        gain_db = 20 * math.log10(summary["gain"])
        lines.append(f"All outputs have a gain of {gain_db:.2f} dB, so that FLAC does not clip")
    lines += [f"Removed {x}, an output of an earlier run" for x in result.removed_paths]
    return [*lines, f"Wrote to {directory}: {', '.join(x.name for x in result.paths)}"]
