"""The arguments of the ``gaomix`` command."""

import argparse
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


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
        from importlib.metadata import version

        print(f"gaomix {version('gaomix')}")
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
        "--labels", type=Path, metavar="FILE", help="name the speakers by Audacity labels or RTTM"
    )
    parser.add_argument(
        "--speaker-count",
        type=int,
        metavar="N",
        help="the number of speakers, 1 to 8 (default: count them)",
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


def _add_train_arguments(parser: argparse.ArgumentParser) -> None:
    """Learn a speaker from 5 s or more of their speech, so that outputs get their name."""
    parser.add_argument("inputs", nargs="+", type=Path, metavar="FILE_OR_DIRECTORY")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.npz")
    parser.add_argument("--seed", type=int, default=0, help="for the clustering (default: 0)")
    _add_common_arguments(parser)


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    """Score separated speech by SI-SDR, its improvement, SDR and STOI."""
    for option, content in (("--references", "the true sources"), ("--estimates", "the outputs")):
        parser.add_argument(
            option,
            nargs="+",
            type=Path,
            required=True,
            metavar="PATH",
            help=f"{content}: a directory, or files",
        )
    parser.add_argument(
        "--mixture",
        type=Path,
        metavar="FILE",
        help="the baseline of the improvement (default: the sum of the references)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def _add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--track", type=int, metavar="N", help="which of a file's audio tracks to read, from 1"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace earlier output")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


_COMMANDS = {
    "separate": _add_separate_arguments,
    "train": _add_train_arguments,
    "evaluate": _add_evaluate_arguments,
}
