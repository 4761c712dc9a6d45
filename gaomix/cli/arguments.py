"""The arguments of the ``gaomix`` command."""

import argparse
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import gaomix
from gaomix.cli.errors import escape_text
from gaomix.transcription import DEFAULT_RECOGNIZER


class _StoreOnce(argparse.Action):
    """Stores one value, and refuses a second one, which argparse would silently prefer."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, *_: object
    ) -> None:
        given = vars(args).setdefault("_given_options", {})
        if self.option_strings and given.setdefault(self.dest, value) != value:
            raise argparse.ArgumentError(self, "takes one value, and is given twice")
        setattr(args, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {escape_text(message)} (see {self.prog} --help)\n")


def _parse_speaker_count(text: str) -> int | tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, or a range such as 2-4")
    return (int(match[1]), int(match[2])) if match[2] else int(match[1])


def _parse_decibels(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a finite number of dB")


def _parse_speaker(text: str) -> tuple[str, str]:
    name, _, source = text.partition("=")
    if not (name.strip() and source):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not NAME=SOURCE, such as alice=0:05-0:20 or bob=bob.wav"
        )
    return name.strip(), os.path.expanduser(source)  # not every shell expands "~" after "="


class _VersionAction(argparse.Action):
    """Reads the package's metadata only when asked, since that would double the start-up time."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> NoReturn:
        print(f"gaomix {gaomix.__version__}")
        parser.exit()


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """Parse a command line, in which files and options may come in any order."""
    parser = _Parser(prog="gaomix", description="Separate the speakers of a recording.")
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="show the version")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, add_arguments in _COMMANDS.items():
        description = add_arguments.__doc__
        add_arguments(commands.add_parser(name, help=description, description=description))
    args, remaining = parser.parse_known_args(arguments)
    if remaining:
        own_arguments = [*arguments]
        own_arguments.remove(args.command)
        namespace = argparse.Namespace(command=args.command)
        return commands.choices[args.command].parse_intermixed_args(own_arguments, namespace)
    return args


def _add_separate_arguments(parser: argparse.ArgumentParser) -> None:
    """Write each speaker's audio, the background, and who spoke when."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="audio or video files, directories, and models from `gaomix train`",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIRECTORY",
        help="gets one file's outputs, or a subdirectory for each recording of a batch",
    )
    parser.add_argument(
        "--speaker",
        type=_parse_speaker,
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help="name a speaker by a time range (0:05-0:20), an audio file or a model; repeatable",
    )
    parser.add_argument(
        "--labels",
        type=Path,
        action="append",
        metavar="FILE",
        help="name the speakers by Audacity labels or RTTM, which are obeyed; repeatable",
    )
    parser.add_argument(
        "--speaker-count",
        type=_parse_speaker_count,
        metavar="N",
        help="the number of speakers, 1 to 20, or a range such as 2-4 (default: count them); "
        "if it equals the number of names, anybody else goes to the background",
    )
    parser.add_argument(
        "--format",
        choices=["wav", "flac"],
        default="wav",
        help="32-bit float WAV (the default) or 24-bit FLAC; neither clips",
    )
    parser.add_argument(
        "--method",
        choices=["neural", "hmm"],
        help="default: neural, unless an option of the HMM is given",
    )
    _add_common_arguments(parser)
    _add_text_arguments(parser)
    hmm = parser.add_argument_group("options of the HMM, which needs two models")
    hmm.add_argument(
        "--ssr-db",
        type=_parse_decibels,
        help="the level of the first speaker over the second (default: estimate it)",
    )
    hmm.add_argument(
        "--estimator",
        choices=["optimum", "quadratic", "mixmax"],
        help="of the mixture's magnitude (default: optimum)",
    )


def _add_correct_arguments(parser: argparse.ArgumentParser) -> None:
    """Apply an edited labels.txt to the audio and the other outputs of a finished run."""
    parser.add_argument("directories", nargs="+", type=Path, metavar="DIRECTORY")
    _add_common_arguments(parser, has_track=False)
    _add_text_arguments(parser)


def _add_text_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("transcripts and exports, also for a finished run")
    group.add_argument(
        "--transcribe",
        action="store_true",
        help="write transcript.txt, .srt, .vtt and .json; needs the recognition extra",
    )
    group.add_argument(
        "--recognizer",
        metavar="MODEL",
        help=f"a Whisper model's hub name or directory (default: {DEFAULT_RECOGNIZER})",
    )
    group.add_argument("--language", help="such as de or German (default: detect it)")
    group.add_argument(
        "--export",
        action="append",
        default=[],
        metavar="FORMATS",
        help="textgrid (Praat), eaf (ELAN), or textgrid,eaf; repeatable",
    )


def _add_train_arguments(parser: argparse.ArgumentParser) -> None:
    """Learn a speaker from 5 s or more of their speech, so that outputs get their name."""
    parser.add_argument("inputs", nargs="+", type=Path, metavar="FILE_OR_DIRECTORY")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.npz")
    parser.add_argument("--seed", type=int, default=0, help="for the clustering (default: 0)")
    _add_common_arguments(parser)


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    """Score separated speech (SI-SDR, SDR, STOI), or speaker labels in RTTM (DER)."""
    for option, content in (("--references", "the true sources"), ("--estimates", "the outputs")):
        parser.add_argument(
            option,
            nargs="+",
            action="extend",
            type=Path,
            required=True,
            metavar="PATH",
            help=f"{content}: audio or RTTM files, or directories; repeatable",
        )
    parser.add_argument(
        "--mixture",
        type=Path,
        metavar="FILE",
        help="the baseline of the improvement (default: the sum of the references)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def _add_common_arguments(parser: argparse.ArgumentParser, *, has_track: bool = True) -> None:
    if has_track:
        parser.add_argument(
            "--track", type=int, metavar="N", help="which of a file's audio tracks to read, from 1"
        )
    parser.add_argument("-f", "--force", action="store_true", help="replace earlier output")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


_COMMANDS = {
    "separate": _add_separate_arguments,
    "correct": _add_correct_arguments,
    "train": _add_train_arguments,
    "evaluate": _add_evaluate_arguments,
}
