"""Pack directories of speech, noise, music and room responses for the trainers.

Usage: python -m training.prepare_data DATA_DIRECTORY --speech CORPUS=DIRECTORY ...
           --noise DIRECTORY ... --music DIRECTORY ... --responses DIRECTORY ...

A corpus' directory holds one subdirectory per speaker, with audio files at any depth.
"""

import argparse
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from gaomix.arrays import Floats
from gaomix.audio.discovery import is_hidden, list_audio_files
from gaomix.audio.reading import read_audio
from gaomix.dsp.channels import extract_principal_component
from gaomix.dsp.levels import extract_speech, normalize_power
from gaomix.errors import InputError
from gaomix.parallel import map_in_threads
from training.data import RESPONSES_NAME, SAMPLE_RATE, SOUND_KINDS

RMS = 0.05
COMPRESSION_LEVEL = 0.924  # libsndfile's setting for Opus at 25 kbit/s
SOUND_FILE_SECONDS = 300
MIN_SOUND_SECONDS = 10  # more than one training clip, at any speed
MIN_SPEAKER_COUNT = 3  # the separator's largest head
RESPONSE_LENGTH = SAMPLE_RATE


def read_signals(paths: Iterable[Path]) -> Iterator[Floats]:
    """Yield each file as mono at unit power, except those that are silent."""
    for path in paths:
        channels = np.atleast_2d(read_audio(path, sr=SAMPLE_RATE).samples)
        if np.ptp(channels, axis=1).any():
            yield normalize_power(extract_principal_component(channels))


def join_signals(signals: Iterator[Floats], seconds: float) -> Floats:
    """Concatenate ``signals`` until they last at least ``seconds``, and leave the rest unread."""
    parts, length = [np.zeros(0, np.float32)], 0
    while length < seconds * SAMPLE_RATE and (signal := next(signals, None)) is not None:
        parts.append(signal)
        length += len(signal)
    return np.concatenate(parts)


def write_opus(path: Path, signal: Floats) -> None:
    """Write a signal of unit power at the level `RMS`."""
    samples = (RMS * signal).clip(-1, 1)
    soundfile.write(
        path, samples, SAMPLE_RATE, "OPUS", format="OGG", compression_level=COMPRESSION_LEVEL
    )


def pack_speakers(corpus: str, source: Path, directory: Path, max_seconds: float) -> int:
    """Write each speaker's utterances with long pauses cut, and return the number of speakers."""

    def pack_speaker(speaker: Path) -> bool:
        signals = read_signals(list_audio_files(speaker))
        utterances = (extract_speech(x, SAMPLE_RATE) for x in signals if len(x) > SAMPLE_RATE / 10)
        speech = join_signals(utterances, max_seconds)
        if len(speech):
            length = int(min(len(speech), max_seconds * SAMPLE_RATE))
            write_opus(directory / f"{corpus}_{speaker.name}.opus", speech[:length])
        return len(speech) > 0

    speakers = [x for x in sorted(source.iterdir()) if x.is_dir() and not is_hidden(x.name)]
    if not (speaker_count := sum(map_in_threads(pack_speaker, speakers))):
        raise InputError(f"{source} must hold one subdirectory of audio files per speaker")
    return speaker_count


def pack_sounds(kind: str, paths: Sequence[Path], directory: Path) -> None:
    """Join sounds into files of a few minutes, since a single one may be shorter than a clip."""
    signals, file_count, length = read_signals(paths), 0, 0
    while len(signal := join_signals(signals, SOUND_FILE_SECONDS)):
        write_opus(directory / f"{kind}_{file_count}.opus", signal)
        file_count, length = file_count + 1, length + len(signal)
    if (seconds := length / SAMPLE_RATE) < MIN_SOUND_SECONDS:
        raise InputError(f"--{kind} holds {seconds:.1f} s; training needs {MIN_SOUND_SECONDS} s")


def pack_responses(paths: Sequence[Path], directory: Path) -> None:
    """Write each channel as a response that starts at its peak, so that it delays no speech."""
    responses = []
    for path in paths:
        for channel in np.atleast_2d(read_audio(path, sr=SAMPLE_RATE).samples):
            if (response := channel[np.abs(channel).argmax() :][:RESPONSE_LENGTH])[0]:
                responses.append(
                    np.pad(response / response[0], (0, RESPONSE_LENGTH - len(response)))
                )
    if not responses:
        raise InputError("--responses holds no room responses")
    np.save(directory / RESPONSES_NAME, np.array(responses, np.float16))


def parse_corpus(text: str) -> tuple[str, Path]:
    """Parse CORPUS=DIRECTORY."""
    if not (match := re.fullmatch(r"([a-z0-9-]+)=(.+)", text)) or match[1] in SOUND_KINDS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not CORPUS=DIRECTORY, where CORPUS has only lowercase letters, digits "
            f"and hyphens, and is not {' or '.join(SOUND_KINDS)}"
        )
    return match[1], Path(match[2]).expanduser()


def prepare_data(arguments: argparse.Namespace) -> int:
    """Write the data directory, which appears only when whole. Return the number of speakers."""
    target = arguments.data_directory.resolve()
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{arguments.data_directory} is not empty")
    if len(dict(arguments.speech)) < len(arguments.speech):
        raise InputError("each directory in --speech needs a corpus name of its own")
    paths = {
        option: [path for x in getattr(arguments, option) for path in list_audio_files(x)]
        for option in (*SOUND_KINDS, "responses")
    }
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as temporary:
        (directory := Path(temporary, "data")).mkdir()
        pack_responses(paths["responses"], directory)
        for kind in SOUND_KINDS:
            pack_sounds(kind, paths[kind], directory)
        count = sum(
            pack_speakers(corpus, source, directory, arguments.max_seconds)
            for corpus, source in arguments.speech
        )
        if count < MIN_SPEAKER_COUNT:
            raise InputError(
                f"--speech holds {count} speaker(s); training needs {MIN_SPEAKER_COUNT}"
            )
        directory.replace(target)
    return count


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    for option in ("speech", *SOUND_KINDS, "responses"):
        parser.add_argument(
            f"--{option}",
            type=parse_corpus if option == "speech" else Path,
            metavar="CORPUS=DIRECTORY" if option == "speech" else "DIRECTORY",
            nargs="+",
            action="extend",
            required=True,
        )
    parser.add_argument("--max-seconds", type=float, default=math.inf, help="of each speaker")
    arguments = parser.parse_args(argv)
    try:
        print(f"{arguments.data_directory}: {prepare_data(arguments)} speakers")
    except (InputError, OSError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
