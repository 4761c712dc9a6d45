"""The ``gaomix`` command: its errors and exit status. It imports little, to start fast."""

import importlib
import sys
import warnings
from collections.abc import Sequence

from gaomix.cli.arguments import parse_arguments
from gaomix.cli.errors import EXPECTED_ERRORS, report_error, report_warning
from gaomix.cli.interrupts import install_interrupt_handler


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if arguments is None:  # as a process of its own
        install_interrupt_handler()
        warnings.showwarning = report_warning
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    args = parse_arguments(sys.argv[1:] if arguments is None else arguments)
    try:
        return importlib.import_module(f"gaomix.cli.{args.command}").run_command(args)
    except EXPECTED_ERRORS as error:
        report_error(error)
        return 1
