"""Time ``gaomix correct``, with its start-up, against the duration of a 48 kHz stereo recording."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import gaomix
from benchmarks.command import build_conversation, measure_command, write_recording
from benchmarks.speech import load_speakers
from gaomix.audio.labels import SpeakerSegment, format_audacity_labels
from gaomix.files.naming import AUDIO_FORMATS, LABELS_NAME

type Segments = list[SpeakerSegment[str]]


def build_edits(segments: Segments) -> dict[str, Segments]:
    """Return a typical edit, and one that changes every output."""
    first_name = segments[0].speaker
    return {
        "rename": [x._replace(speaker="Ann") if x.speaker == first_name else x for x in segments],
        "move and delete": [
            x._replace(speaker="Cy") if index % 3 == 0 else x
            for index, x in enumerate(segments[:-1])
        ],
    }


def main() -> None:
    """Print one line for each format and edit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--cache", type=Path, help="keeps the separations")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        root, conversation = args.cache or Path(directory), build_conversation(load_speakers())
        path = write_recording(root / "input.wav", conversation, args.seconds)
        for audio_format in AUDIO_FORMATS:
            result = gaomix.separate_file(
                path,
                root / audio_format,
                format=audio_format,
                speaker_count=2,
                export="textgrid,eaf",
            )
            for name, segments in build_edits(result.segments).items():
                copy = Path(shutil.copytree(root / audio_format, Path(directory, "copy")))
                (copy / LABELS_NAME).write_text(format_audacity_labels(segments))
                start = os.times()
                seconds, _ = measure_command(f"correct, {audio_format}, {name}", "correct", copy)
                cpu_seconds = sum(os.times()[2:4]) - sum(start[2:4])  # of child processes
                shares = (seconds / args.seconds, cpu_seconds / args.seconds)
                print(f"  of {args.seconds} s: {shares[0]:.2%} wall time, {shares[1]:.2%} CPU time")
                shutil.rmtree(copy)


if __name__ == "__main__":
    main()
