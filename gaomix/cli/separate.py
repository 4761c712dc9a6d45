"""``gaomix separate``: one call of `separate_file` for each recording."""

import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from gaomix.api import Options
from gaomix.cli.errors import EXPECTED_ERRORS, escape_text, report_error
from gaomix.cli.results import get_shared_options, print_result
from gaomix.errors import InputError, SetupError
from gaomix.files.batch import plan_batch
from gaomix.files.documents import parse_exports
from gaomix.files.enrollment import SpeakerSource, collect_enrollments, is_model_file
from gaomix.files.manifest import SeparatedFiles
from gaomix.files.separation import separate_file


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
    enrollments = collect_enrollments(model_paths, speakers, args.labels, inputs[0].stem)

    def separate_recording(path: Path, directory: Path) -> bool:
        """Print the recording's summary, and return whether it was skipped."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).* matches no speaker")  # the summary says so
            result = separate_file(
                path,
                directory,
                *enrollments,
                track=args.track,
                format=args.format,
                **vars(options),
                **get_shared_options(args),
            )
        print_result(result, _describe_result(path, result, model_paths, len(enrollments)))
        return result.skipped

    if len(inputs) == 1 and not inputs[0].is_dir():
        separate_recording(inputs[0], args.output)
        return 0

    if any(enrollment.ranges for enrollment in enrollments):
        raise InputError(
            "time ranges and --labels refer to one recording; "
            "for a batch, give each speaker an audio file or a model"
        )
    options.select_method()  # a bad option fails once
    parse_exports(args.export)
    errors: list[InputError] = []
    plan = plan_batch(inputs, args.output, errors.append)
    for scan_error in errors:
        report_error(scan_error)
    counts = {"separated": 0, "skipped": 0, "failed": len(errors)}
    for number, (path, directory) in enumerate(plan.items(), 1):
        print(escape_text(f"[{number}/{len(plan)}] {path}"))
        try:
            counts["skipped" if separate_recording(path, directory) else "separated"] += 1
        except SetupError:
            raise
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
    if result.background_path not in result.written_paths:
        return [f"Kept the separation in {directory}"]
    names = list(result.speaker_paths)
    unmatched = [
        model_paths[index] if index < len(model_paths) else speaker["name"]
        for index, speaker in enumerate(summary["speakers"][:enrolled_count])
        if speaker["is_silent"]
    ]
    count = len(names) - len(unmatched)
    found = (
        f"{count} speaker{'s' * (count != 1)}" if count or result.segments else "no speech found"
    )
    if unmatched and not count and summary["options"]["speaker_count"] == enrolled_count:
        found = "none of the named speakers found"  # the others are in the background
    heading = f"method: {summary['options']['method']}, {found}"
    if len(names) > 1 and count:
        lines = [f"SSR: {summary['ssr_db']:+z.1f} dB ({names[0]} over {names[1]}); {heading}"]
    else:
        lines = [heading.capitalize()]
    return lines + [f"{name} matches no speaker, so its output is silent" for name in unmatched]
