"""``gaomix evaluate``."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from gaomix.cli.errors import escape_text
from gaomix.files.evaluation import evaluate
from gaomix.scoring.separation import METRIC_NAMES, Evaluation

_HEADER = ["Reference", "Estimate", "SI-SDR (dB)", "SI-SDRi (dB)", "SDR (dB)", "STOI"]


def run_command(args: Namespace) -> int:
    """Print the scores as a table or as JSON."""
    evaluation = evaluate(args.references, args.estimates, mixture=args.mixture)
    print(_format_json(evaluation) if args.json else _format_table(evaluation))
    return 0


def _format_json(evaluation: Evaluation) -> str:
    def replace_nan(scores: Mapping[str, Any]) -> dict[str, Any]:
        return {x: None if x in METRIC_NAMES and math.isnan(y) else y for x, y in scores.items()}

    speakers = [replace_nan(score._asdict()) for score in evaluation.speakers]
    document = vars(evaluation) | {"speakers": speakers, "mean": replace_nan(evaluation.mean)}
    return json.dumps(document, indent=2, allow_nan=False)


def _format_table(evaluation: Evaluation) -> str:
    def format_row(reference: str, estimate: str | None, *scores: float) -> list[str]:
        cells = [
            "n/a" if math.isnan(score) else f"{score:z.{3 if name == 'stoi' else 2}f}"
            for name, score in zip(METRIC_NAMES, scores, strict=True)
        ]
        return [escape_text(reference), escape_text(estimate or ""), *cells]

    rows = [_HEADER, *(format_row(*score) for score in evaluation.speakers)]
    rows.append(format_row("Mean", None, *evaluation.mean.values()))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if index < 2 else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    return "\n".join([*lines, *map(escape_text, evaluation.notes)])
