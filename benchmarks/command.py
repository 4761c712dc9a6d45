"""Measure the time and the peak memory of the ``gaomix`` command, on 48 kHz stereo."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np

from benchmarks.speech import load_speakers, mix_speakers
from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike
from gaomix.audio.reading import open_audio
from gaomix.audio.writing import open_wav_writer
from gaomix.digest import compute_file_digest
from gaomix.files.outputs import write_stream
from gaomix.separators.base import OutputStream
from gaomix.study.datasets.trials import Speech

_RATE = 48_000
_CLIP_SECONDS = 10  # of each recording in a batch
# A child inherits its parent's peak memory, so a small process stands in between.
_MEASURE = (
    "import os, subprocess as s, sys; child = s.Popen(sys.argv[1:], stdout=s.DEVNULL); "
    "_, status, use = os.wait4(child.pid, 0); print(use.ru_maxrss); sys.exit(status != 0)"
)


def measure_command(label: str, *arguments: PathLike) -> tuple[float, float]:
    """Print and return the seconds and the peak megabytes of one ``gaomix`` command."""
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "gaomix", *arguments]
    megabytes = int(subprocess.check_output(command)) / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    seconds = time.perf_counter() - start
    print(f"gaomix {label}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)
    return seconds, megabytes


def build_conversation(speech: list[Speech], seconds: int = 120) -> Floats:
    """Alternate turns of 2 to 9 s, which overlap or pause by up to a second, over faint noise."""
    rng = np.random.default_rng(0)
    signals = [mix_speakers([speaker], seconds, _RATE) for speaker in speech]
    conversation = 0.001 * rng.standard_normal(seconds * _RATE, np.float32)
    start, turn_index = 0, 0
    while start < len(conversation):
        turn = slice(start, start + round(rng.uniform(2, 9) * _RATE))
        conversation[turn] += signals[turn_index % len(signals)][turn]
        start, turn_index = turn.stop + round(rng.uniform(-1, 1) * _RATE), turn_index + 1
    return conversation


def write_recording(path: Path, signal: Floats, seconds: int, offset_seconds: int = 0) -> Path:
    """Write ``signal`` as stereo, repeated to last ``seconds``."""
    block = np.tile(np.roll(signal, -offset_seconds * _RATE), (2, 1))
    with open_wav_writer(path, _RATE, 2) as write:
        for start in range(0, seconds * _RATE, block.shape[1]):
            write(block[:, : seconds * _RATE - start])
    return path


class _CopyingSeparator:
    """Gives two speakers and a background at almost no cost."""

    def separate_blocks(self, blocks: Iterable[Floats], sr: int) -> Generator[Floats]:
        return (np.stack([block] * 3) for block in blocks)


def measure_file_seconds(path: Path) -> float:
    """Return the time of all but the separation: reading, writing and the digests."""
    with tempfile.TemporaryDirectory() as directory, open_audio(path) as file:
        start = time.perf_counter()
        compute_file_digest(path)
        stream = OutputStream(_CopyingSeparator(), file.read_blocks(), file.sr, file.seconds, False)
        write_stream(stream, Path(directory), ["a", "b"], file.sr, file.channels)
        for output_path in Path(directory).iterdir():
            compute_file_digest(output_path)
        return time.perf_counter() - start


def measure_length(conversation: Floats, seconds: int, *options: PathLike) -> tuple[float, float]:
    """Return the time and the peak memory for one recording, and print the share of its files."""
    label = f"separate{' --method hmm' * bool(options)}, {seconds} s"
    with tempfile.TemporaryDirectory() as directory:
        path = write_recording(Path(directory, "input.wav"), conversation, seconds)
        with tempfile.TemporaryDirectory() as output:
            result = measure_command(label, "separate", path, *options, "-qo", output)
        print(f"  reading and writing: {measure_file_seconds(path) / result[0]:.1%}")
    return result


def measure_batch(conversation: Floats, count: int) -> None:
    """Compare ``count`` short recordings with the same audio as one recording."""
    long_seconds, _ = measure_length(conversation, count * _CLIP_SECONDS)
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as output:
        for index in range(count):
            path = Path(inputs, f"{index}.wav")
            write_recording(path, conversation, _CLIP_SECONDS, index * _CLIP_SECONDS)
        label = f"separate, {count} × {_CLIP_SECONDS} s"
        batch_seconds, _ = measure_command(label, "separate", inputs, "-qo", output)
    print(f"  time against one recording: {batch_seconds / long_seconds:.2f}×")


def main() -> None:
    """Print one line for each measurement."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, nargs="+", default=[6, 360], help="to separate")
    parser.add_argument("--hmm-seconds", type=int, nargs="*", default=[6, 360], help="by the HMM")
    parser.add_argument("--batch-size", type=int, default=10, help="recordings of 10 s")
    args, speech = parser.parse_args(), load_speakers()
    conversation = build_conversation(speech)
    measure_command("--help", "--help")
    with tempfile.TemporaryDirectory() as directory:
        models = [Path(directory, f"{name}.npz") for name in "ab"]
        for speaker, model, seconds in zip(speech, models, (10, 300), strict=True):
            signal = mix_speakers([speaker], 60, _RATE)
            path = write_recording(Path(directory, "input.wav"), signal, seconds)
            measure_command(f"train, {seconds} s", "train", path, "-qo", model)
        for seconds in args.hmm_seconds:
            measure_length(conversation, seconds, "--method", "hmm", *models)
    peaks = [measure_length(conversation, seconds)[1] for seconds in args.seconds]
    if len(peaks) > 1:
        print(f"  peak memory against {args.seconds[-2]} s: {peaks[-1] / peaks[-2] - 1:+.1%}")
    measure_batch(conversation, args.batch_size)


if __name__ == "__main__":
    main()
