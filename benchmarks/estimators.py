"""Time the core's public functions. `optimum` runs in turn with its peers."""

import argparse
import importlib
import itertools
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import ellipe

import gaomix_core as core
from benchmarks.timing import measure_milliseconds
from gaomix.arrays import Floats


def compute_with_scipy(a: Floats, b: Floats) -> Floats:
    """Eq. 5.21 as one would first write it."""
    return 2 / np.pi * (a + b) * ellipe(4 * a * b / (a + b) ** 2)


def main() -> None:
    """Print the ratios, and then the other functions' times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="another gaomix_core.py, renamed, as a peer")
    peers: dict[str, Callable[..., object]] = {
        "SciPy": compute_with_scipy,
        "np.hypot": np.hypot,
        "np.maximum": np.maximum,
    }
    if baseline := parser.parse_args().baseline:
        sys.path.append(str(baseline.parent))
        peers["the baseline"] = importlib.import_module(baseline.stem).optimum
    rng = np.random.default_rng(0)
    for dtype, exponent in itertools.product((np.float64, np.float32), range(3, 8)):
        a, b = rng.rayleigh(size=(2, 10**exponent)).astype(dtype)
        ratios, round_count = [], int(np.clip(10 ** (7.5 - exponent), 5, 300))
        for name, peer in peers.items():
            calls = [partial(function, a, b) for function in (core.optimum, peer)]
            ours, theirs = measure_milliseconds(calls, round_count)
            ratios.append(f"{theirs / ours:.2f} x {name}")
        print(f"optimum, {a.dtype}, 1e{exponent}: {ours:.3f} ms; speed {', '.join(ratios)}")

    small, large = (rng.rayleigh(size=(3, 257, frames)) for frames in (294, 15_000))
    others: dict[str, Callable[[Floats], object]] = {
        "mixmax": lambda x: core.mixmax(x[0], x[1]),
        "quadratic": lambda x: core.quadratic(x[0], x[1]),
        "gains": lambda x: core.gains(x[0]),
        "estimate": lambda x: core.estimate(x[0], x[1], 5),
        "mixture_magnitude": lambda x: core.mixture_magnitude(*x),
        "expected_error": lambda x: core.expected_error(*x),
        "series, 10 terms": lambda x: core.series(x[0], x[1], 10),
        "gauss_kummer, 10 terms": lambda x: core.gauss_kummer(x[0], x[1], 10),
        "power_mean, p = 0.5": lambda x: core.power_mean(x[0], x[1], 0.5),
        "moment, p = 0.5": lambda x: core.moment(x[0], x[1], 0.5),
        "optimum_many, 3 speakers": core.optimum_many,
    }
    for name, call in others.items():
        (short,) = measure_milliseconds([partial(call, small)], 5)
        start = time.perf_counter()
        call(large)
        print(f"{name}: {short:.2f} ms small, {1000 * (time.perf_counter() - start):.0f} ms large")


if __name__ == "__main__":
    main()
