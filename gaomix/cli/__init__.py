"""The ``gaomix`` command: its errors and exit status. It imports little, to start fast."""

import importlib
import sys
import warnings
from collections.abc import Sequence

from gaomix.cli.arguments import parse_arguments
from gaomix.cli.errors import EXPECTED_ERRORS, report_error, report_warning
from gaomix.cli.interrupts import install_interrupt_handler
from gaomix.cli.streams import guard_standard_streams


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    output_errors = []
    if arguments is None:  # as a process of its own
        install_interrupt_handler()
        warnings.showwarning = report_warning
        output_errors = guard_standard_streams()
    args = parse_arguments(sys.argv[1:] if arguments is None else arguments)
    try:
        status = importlib.import_module(f"gaomix.cli.{args.command}").run_command(args)
        if output_errors and args.command == "evaluate":  # the other commands' results are files
            raise output_errors[0]
    except EXPECTED_ERRORS as error:
        report_error(error)
        return 1
    return status
