"""Time `gaomix.separate` beside another checkout's, in turn on each recording of a directory."""

import argparse
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from gaomix.audio.discovery import list_audio_files

# It runs in a checkout, whose package comes first on the path. The first call compiles.
_WORKER = """
import sys, time, gaomix
for path in sys.stdin:
    samples, sr = gaomix.read_audio(path.rstrip("\\n"), seconds=float(sys.argv[1]))
    gaomix.separate(samples[..., : 3 * sr], sr)
    start = time.perf_counter()
    gaomix.separate(samples, sr, progress=False)
    print(samples.shape[-1] / sr, time.perf_counter() - start, flush=True)
"""


def main() -> None:
    """Print both speeds, and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("baseline", type=Path, help="the root of the other checkout")
    parser.add_argument("--seconds", default="inf", help="of each recording")
    arguments = parser.parse_args()
    command, totals = [sys.executable, "-c", _WORKER, arguments.seconds], np.zeros((2, 2))
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        workers = [
            stack.enter_context(subprocess.Popen(command, 1, None, pipe, pipe, cwd=x, text=True))
            for x in (Path(__file__).parent.parent, arguments.baseline)
        ]
        for path in list_audio_files(arguments.directory):
            for worker, total in zip(workers, totals, strict=True):
                assert worker.stdin and worker.stdout
                print(path.resolve(), file=worker.stdin)
                total += np.array(worker.stdout.readline().split(), float)
    speed, baseline = totals[:, 0] / totals[:, 1]
    print(f"{speed:.1f} x real time, against {baseline:.1f}: {speed / baseline:.2f} times as fast")


if __name__ == "__main__":
    main()
