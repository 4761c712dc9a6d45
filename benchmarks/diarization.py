"""Score who spoke when on real recordings: KIND_NAME audio files, each with its RTTM file.

A count is right if it lies between the number of speakers with 3 s of speech and the number of all.
"Lost" is the share of the energy in labelled speech that went to the background.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.recordings import Recording, read_recordings
from gaomix.arrays import Floats
from gaomix.audio.labels import read_labels
from gaomix.scoring.diarization import DiarizationScore, score_diarization
from gaomix.separators.base import OutputStream
from gaomix.separators.neural.separator import NeuralSeparator
from gaomix.separators.turns import Turn
from training.calibration.losses import FRAME_SECONDS, rasterize_turns


class Result(NamedTuple):
    """One recording's scores. ``frames`` has a confidence and a confusion flag for each label."""

    score: DiarizationScore
    lost_share: float
    frames: Floats
    seconds: float
    elapsed_seconds: float


def score_recording(recording: Recording, is_count_given: bool) -> Result:
    """Separate a recording, and compare the outputs with its reference."""
    mixture, sr = recording.mixture, recording.sr
    count = len({x.speaker for x in recording.turns}) if is_count_given else None
    seconds, start_time = len(mixture) / sr, time.perf_counter()
    stream = OutputStream(NeuralSeparator(speaker_count=count), [mixture[None]], sr, seconds, False)
    background = np.concatenate([block[-1, 0] for block in stream.read_blocks()])
    elapsed_seconds = time.perf_counter() - start_time
    is_speech = np.zeros(len(mixture), bool)
    for start, end, _ in recording.turns:
        is_speech[round(start * sr) : round(end * sr)] = True
    return Result(
        score_diarization(recording.turns, [x[:3] for x in stream.turns], seconds),
        float(np.square(background[is_speech]).sum() / np.square(mixture[is_speech]).sum()),
        find_confusion(recording, stream.turns),
        seconds,
        elapsed_seconds,
    )


def find_confusion(recording: Recording, turns: Sequence[Turn]) -> Floats:
    """Return (confidence, is confused) for each labelled frame, under the best mapping."""
    seconds = len(recording.mixture) / recording.sr
    reference, estimate = (rasterize_turns(x, seconds) for x in (recording.turns, turns))
    rows, columns = linear_sum_assignment(estimate.astype(int) @ reference.T, maximize=True)
    expected = np.zeros_like(estimate)
    expected[rows] = reference[columns]
    is_anyone_missed = reference.sum(axis=0) > (expected & estimate).sum(axis=0)
    speakers, frames = list(dict.fromkeys(x.speaker for x in turns)), [np.empty((0, 2))]
    for start, end, speaker, confidence in turns:
        span = slice(round(start / FRAME_SECONDS), round(end / FRAME_SECONDS))
        is_confused = ~expected[speakers.index(speaker), span] & is_anyone_missed[span]
        frames.append(np.column_stack([np.full(len(is_confused), confidence), is_confused]))
    return np.concatenate(frames)


def format_score(scores: Sequence[DiarizationScore]) -> str:
    """Pool the scores of several recordings into one line."""
    total = sum(scores, DiarizationScore())
    return (
        f"DER {total.der:.1%} (miss {total.miss:.1%}, false alarm {total.false_alarm:.1%}, "
        f"confusion {total.confusion:.1%}), {total.correct_count} of {len(scores)} counts right"
    )


def write_table(
    path: Path,
    results: dict[str, list[Result]],
    peer_scores: dict[str, list[DiarizationScore]],
    peer_name: str,
) -> None:
    """Write a row for each kind of recording, with cells as the manual prints them."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        parts = ["Missed", "False alarm", "Confusion", "Count right"]
        writer.writerow(["Recordings", "DER", *parts, f"{peer_name}'s DER", "Its count right"])
        for kind in sorted(results, key=lambda x: x == "all"):
            rows, peer = results[kind], sum(peer_scores[kind], DiarizationScore())
            own = sum((x.score for x in rows), DiarizationScore())
            title = f"{kind.capitalize()} ({sum(x.seconds for x in rows) / 60:.1f} min)"
            rates = [f"{x:.1%}" for x in (own.der, own.miss, own.false_alarm, own.confusion)]
            counts = [f"{x.correct_count} of {len(rows)}" for x in (own, peer)]
            writer.writerow([title, *rates, counts[0], f"{peer.der:.1%}", counts[1]])


def main() -> None:
    """Print the error rates by recording and by kind, then the confidence's use and the speed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--peer", type=Path, help="a directory with another system's NAME.rttm")
    parser.add_argument("--given-count", action="store_true")
    parser.add_argument("--table", type=Path, help="write the rates by kind as CSV; needs --peer")
    arguments = parser.parse_args()
    if arguments.table and not arguments.peer:
        parser.error("--table needs --peer")
    results, peer_scores = defaultdict(list), defaultdict(list)
    for recording in read_recordings(arguments.directory):
        result = score_recording(recording, arguments.given_count)
        print(f"{recording.name}: {format_score([result.score])}", flush=True)
        for kind in ("all", recording.kind):
            results[kind].append(result)
            if arguments.peer:
                turns = read_labels(arguments.peer / f"{recording.name}.rttm", recording.name)
                peer_scores[kind].append(score_diarization(recording.turns, turns, result.seconds))
    for kind, rows in results.items():
        lost_share = np.mean([x.lost_share for x in rows])
        print(f"{kind}: {format_score([x.score for x in rows])}, lost {lost_share:.1%}")
        if arguments.peer:
            print(f"{kind}, the peer: {format_score(peer_scores[kind])}")
    if arguments.table:
        write_table(arguments.table, results, peer_scores, arguments.peer.name.capitalize())
    confidences, is_confused = np.concatenate([x.frames for x in results["all"]]).T
    doubted = is_confused[confidences.argsort(kind="stable")[: len(confidences) // 10]]
    print(f"The least confident tenth holds {doubted.sum() / is_confused.sum():.0%} of confusion")
    seconds, elapsed_seconds = np.sum([x[3:] for x in results["all"]], axis=0)
    print(f"{seconds / elapsed_seconds:.1f} x real time")


if __name__ == "__main__":
    main()
