"""The arguments and the schedule that the trainers share."""

import argparse
import itertools
import time
from collections.abc import Iterator
from pathlib import Path


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser of the data directory, the checkpoint and the length of the run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("checkpoint", type=Path)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("seconds", type=float, nargs="?", help="wall-clock time of the steps")
    length.add_argument("--step-count", type=int, help="in place of seconds, for a repeatable run")
    return parser


def iterate_steps(arguments: argparse.Namespace) -> Iterator[tuple[int, float]]:
    """Yield each step's index, and the fraction of the run that is done before it."""
    yield 0, 0
    start_time = time.monotonic()  # The first step loads the device's libraries.
    for step_index in itertools.count(1):
        if arguments.step_count:
            progress = step_index / arguments.step_count
        else:
            progress = (time.monotonic() - start_time) / arguments.seconds
        if progress >= 1:
            return
        yield step_index, progress


def compute_rate_factor(
    step_index: int, progress: float, warmup_step_count: int, decay_fraction: float
) -> float:
    """Return the learning rate over its peak: a linear rise, a plateau and a linear decay to 0."""
    return min(1, (step_index + 1) / warmup_step_count, (1 - progress) / decay_fraction)
