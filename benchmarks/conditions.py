"""Score the neural separator on mixtures simulated from a corpus, or on two-channel calls.

The score is the improvement in SI-SDR; a missing output gains 0 dB. Without models, outputs are
scored under their best permutation, and with models in their order.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.recordings import (
    CONDITIONS,
    Recording,
    load_speakers,
    read_calls,
    simulate_recordings,
)
from gaomix.scoring.metrics import align_estimates, compute_si_sdr_improvement
from gaomix.separators.base import run_separator
from gaomix.separators.neural.enrollment import embed_speech
from gaomix.separators.neural.separator import NeuralSeparator

MODES = ("count given", "count unknown", "named")


def score_recording(recording: Recording, mode: str) -> tuple[float, bool]:
    """Return the improvement in dB, and whether the number of outputs is right."""
    references = recording.sources
    assert references is not None
    enrollments = [embed_speech([x.enrollment]) for x in recording.speakers if mode == "named"]
    separator = NeuralSeparator(enrollments, len(references) if mode == "count given" else None)
    outputs = run_separator(separator, recording.mixture, recording.sr).sources
    estimates = outputs[: len(references)] if enrollments else align_estimates(outputs, references)
    score = compute_si_sdr_improvement(estimates, references, recording.mixture)
    return score, len(outputs) == len(references)


def format_cell(recordings: list[Recording], mode: str) -> str:
    """Return the mean score, and without a count also the worst and the share of right counts."""
    scores, is_right = np.transpose([score_recording(x, mode) for x in recordings])
    details = f" | {scores.min():.1f} dB | {is_right.sum():.0f} of {len(scores)}"
    return f"{scores.mean():.1f} dB" + details * (mode == "count unknown")


def main() -> None:
    """Print a table row for each condition."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="with a subdirectory for each speaker")
    parser.add_argument("--calls", action="store_true", help="it holds two-channel calls instead")
    parser.add_argument("--half", choices=["test", "calibration", "all"], default="test")
    parser.add_argument("--mixtures", type=int, default=12, help="a quarter as many long ones")
    arguments = parser.parse_args()
    print("| | Count given | Count unknown | Its worst | Count right | Named |")
    if arguments.calls:
        calls = list(read_calls(arguments.directory))
        print("| calls |", " | ".join(format_cell(calls, mode) for mode in MODES[:2]), "| |")
        return
    speakers = load_speakers(arguments.directory, arguments.half)
    for kind, condition in CONDITIONS.items():
        count = arguments.mixtures // 4 if condition.seconds > 20 else arguments.mixtures
        recordings = list(simulate_recordings(speakers, kind, count))
        if recordings and condition.speaker_count > 1:
            cells = " | ".join(format_cell(recordings, mode) for mode in MODES)
            print(f"| {kind}, {condition.seconds} s | {cells} |", flush=True)


if __name__ == "__main__":
    main()
