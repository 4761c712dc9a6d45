"""What ``separate`` and ``correct`` share: their options for text, and their report."""

import math
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from gaomix.cli.errors import escape_text
from gaomix.files.manifest import SeparatedFiles


def get_shared_options(args: Namespace) -> dict[str, Any]:
    """Return the keyword arguments that `separate_file` and `correct` both take."""
    names = ("transcribe", "recognizer", "language", "export", "force")
    return {name: getattr(args, name) for name in names} | {"progress": not args.quiet}


def print_result(result: SeparatedFiles, heading_lines: Iterable[str]) -> None:
    """Print ``heading_lines``, then each change to the output directory."""
    directory, summary, lines = result.summary_path.parent, result.summary, [*heading_lines]
    if summary["gain"] != 1 and result.background_path in result.written_paths:
        gain_db = 20 * math.log10(summary["gain"])
        lines.append(f"All outputs have a gain of {gain_db:.2f} dB, so that FLAC does not clip")
    lines += [f"Removed {x}, an output of an earlier run" for x in result.removed_paths]
    lines += [f"Kept your own file as {x}" for x in result.backup_paths]
    if result.written_paths:
        lines.append(f"Wrote to {directory}: {', '.join(x.name for x in result.written_paths)}")
    if summary["transcript"] and not summary["transcript"]["is_complete"]:
        lines.append("An added turn has no text yet; add --transcribe to recognize it")
    print(*map(escape_text, lines), sep="\n")
