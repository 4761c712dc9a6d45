"""``gaomix correct``."""

from argparse import Namespace

from gaomix.cli.errors import EXPECTED_ERRORS, report_error
from gaomix.cli.results import get_shared_options, print_result
from gaomix.errors import SetupError
from gaomix.files.correction import correct


def run_command(args: Namespace) -> int:
    """Correct each directory. A failure does not stop the others."""
    status = 0
    for directory in args.directories:
        try:
            result = correct(directory, **get_shared_options(args))
        except SetupError:
            raise
        except EXPECTED_ERRORS as error:
            report_error(error)
            status = 1
            continue
        names = ", ".join(result.speaker_paths) or "none"
        unchanged = f"Nothing to change: the outputs agree with {result.labels_path}"
        print_result(result, [unchanged if result.skipped else f"Speakers: {names}"])
    return status
