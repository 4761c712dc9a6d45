"""``gaomix evaluate``."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from gaomix.cli.errors import escape_text
from gaomix.files.evaluation import evaluate
from gaomix.scoring.diarization import RATE_NAMES, DiarizationEvaluation, DiarizationScore
from gaomix.scoring.separation import METRIC_NAMES, Evaluation

_AUDIO_HEADER = ["Reference", "Estimate", "SI-SDR (dB)", "SI-SDRi (dB)", "SDR (dB)", "STOI"]
_LABEL_HEADER = ["Recording", "DER (%)", "Miss (%)", "False alarm (%)", "Confusion (%)"]
_LABEL_HEADER += ["Reference speakers", "Estimated speakers"]


def run_command(args: Namespace) -> int:
    """Print the scores as a table or as JSON."""
    evaluation = evaluate(args.references, args.estimates, mixture=args.mixture)
    if args.json:
        print(json.dumps(_build_document(evaluation), indent=2, allow_nan=False))
    elif isinstance(evaluation, Evaluation):
        print(_format_audio_scores(evaluation))
    else:
        print(_format_label_scores(evaluation))
    return 0


def _build_document(evaluation: Evaluation | DiarizationEvaluation) -> dict[str, Any]:
    def replace_nan(scores: Mapping[str, Any]) -> dict[str, Any]:
        return {x: None if isinstance(y, float) and math.isnan(y) else y for x, y in scores.items()}

    def convert_score(score: DiarizationScore) -> dict[str, Any]:
        return replace_nan({name: getattr(score, name) for name in RATE_NAMES} | vars(score))

    if isinstance(evaluation, Evaluation):
        speakers = [replace_nan(score._asdict()) for score in evaluation.speakers]
        return vars(evaluation) | {"speakers": speakers, "mean": replace_nan(evaluation.mean)}
    recordings = {name: convert_score(score) for name, score in evaluation.recordings.items()}
    return vars(evaluation) | {"recordings": recordings, "total": convert_score(evaluation.total)}


def _format_audio_scores(evaluation: Evaluation) -> str:
    def format_row(reference: str, estimate: str | None, *scores: float) -> list[str]:
        pairs = zip(METRIC_NAMES, scores, strict=True)
        return [
            reference,
            estimate or "",
            *(_format_score(y, 3 if x == "stoi" else 2) for x, y in pairs),
        ]

    rows = [_AUDIO_HEADER, *(format_row(*score) for score in evaluation.speakers)]
    rows.append(format_row("Mean", None, *evaluation.mean.values()))
    return _format_table(rows, evaluation.notes, text_column_count=2)


def _format_label_scores(evaluation: DiarizationEvaluation) -> str:
    def format_row(name: str, score: DiarizationScore) -> list[str]:
        rates = [_format_score(100 * getattr(score, rate), 1) for rate in RATE_NAMES]
        return [
            name,
            *rates,
            str(score.reference_speaker_count),
            str(score.estimated_speaker_count),
        ]

    total = evaluation.total
    rows = [format_row(*item) for item in [*evaluation.recordings.items(), ("Total", total)]]
    counts = f"Correct speaker counts: {total.correct_count} of {total.recording_count}"
    return _format_table([_LABEL_HEADER, *rows], [counts, *evaluation.notes], text_column_count=1)


def _format_score(score: float, decimal_count: int) -> str:
    return "n/a" if math.isnan(score) else f"{score:z.{decimal_count}f}"


def _format_table(rows: Sequence[list[str]], notes: Sequence[str], text_column_count: int) -> str:
    """Align the first ``text_column_count`` columns to the left, and the others to the right."""
    rows = [list(map(escape_text, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if index < text_column_count else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    return "\n".join([*lines, *map(escape_text, notes)])
