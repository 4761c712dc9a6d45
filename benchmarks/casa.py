"""Time CASA on one core. Notebook 15 measures its quality."""

from functools import partial

from benchmarks.speech import load_speakers, mix_speakers
from benchmarks.timing import measure_milliseconds
from gaomix.parallel import limit_blas_threads
from gaomix.separators.base import run_separator
from gaomix.study.baselines.casa import CasaSeparator


def main() -> None:
    """Print its speed relative to real time, on a short and a long mixture."""
    speech = load_speakers()
    for seconds, sr in ((3, 8000), (60, 48000)):
        call = partial(run_separator, CasaSeparator(), mix_speakers(speech, seconds, sr), sr)
        with limit_blas_threads():
            (milliseconds,) = measure_milliseconds([call], 3)
        print(f"CASA, {seconds} s at {sr} Hz: {1000 * seconds / milliseconds:.0f} x real time")


if __name__ == "__main__":
    main()
