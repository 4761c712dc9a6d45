"""Time the core's public functions, each in turn with its peers or with an earlier release."""

import argparse
import importlib.util
import itertools
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import ellipe

import gaomix_core as core
from benchmarks.timing import measure_milliseconds
from gaomix.arrays import Floats

_ORDERS = itertools.count(0.7, 1e-4)
#: Each takes a core module and three arrays of magnitudes.
_CALLS: dict[str, Callable[[Any, Floats], object]] = {
    "mixmax": lambda core, x: core.mixmax(x[0], x[1]),
    "quadratic": lambda core, x: core.quadratic(x[0], x[1]),
    "optimum": lambda core, x: core.optimum(x[0], x[1]),
    "estimate": lambda core, x: core.estimate(x[0], x[1], 5),
    "expected_error": lambda core, x: core.expected_error(*x),
    "gains": lambda core, x: core.gains(x[0]),
    "mixture_magnitude": lambda core, x: core.mixture_magnitude(*x),
    "series, 10 terms": lambda core, x: core.series(x[0], x[1], 10),
    "gauss_kummer, 10 terms": lambda core, x: core.gauss_kummer(x[0], x[1], 10),
    "power_mean, p = 0.7": lambda core, x: core.power_mean(x[0], x[1], 0.7),
    "power_mean, a new p each call": lambda core, x: core.power_mean(x[0], x[1], next(_ORDERS)),
    "moment, p = 0.7": lambda core, x: core.moment(x[0], x[1], 0.7),
    "optimum_many, 3 speakers": lambda core, x: core.optimum_many(x),
}


def compute_with_scipy(a: Floats, b: Floats) -> Floats:
    """Eq. 5.21 as one would first write it."""
    return 2 / np.pi * (a + b) * ellipe(4 * a * b / (a + b) ** 2)


def load_module(path: Path) -> ModuleType:
    """Import a single-file core, such as release 0.6.0's, beside the present one."""
    spec = importlib.util.spec_from_file_location("baseline_core", path)
    if spec is None or spec.loader is None:
        raise SystemExit(f"{path} is not a Python file")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def print_peer_ratios(rng: np.random.Generator) -> None:
    """Time `optimum` beside SciPy's expression and two NumPy functions."""
    peers: dict[str, Callable[..., object]] = {
        "SciPy": compute_with_scipy,
        "np.hypot": np.hypot,
        "np.maximum": np.maximum,
    }
    for dtype, exponent in itertools.product((np.float64, np.float32), range(3, 8)):
        a, b = rng.rayleigh(size=(2, 10**exponent)).astype(dtype)
        ratios, round_count = [], int(np.clip(10 ** (7.5 - exponent), 5, 300))
        for name, peer in peers.items():
            calls = [partial(function, a, b) for function in (core.optimum, peer)]
            ours, theirs = measure_milliseconds(calls, round_count)
            ratios.append(f"{theirs / ours:.2f} x {name}")
        print(f"optimum, {a.dtype}, 1e{exponent}: {ours:.3f} ms; speed {', '.join(ratios)}")


def print_function_times(inputs: list[Floats], modules: list[ModuleType]) -> None:
    """Print each function's time on each input, and its speed relative to the other modules."""
    for name, call in _CALLS.items():
        cells = []
        for x in inputs:
            calls = [partial(call, module, x) for module in modules]
            (first,) = measure_milliseconds(calls[-1:], 1, warm_up=x is inputs[0])
            round_count = int(np.clip(500 / first, 1, 100))
            ours, *others = measure_milliseconds(calls, round_count, warm_up=x is inputs[0])
            ratios = "".join(f" ({other / ours:.1f} x)" for other in others)
            cells.append(f"{ours:.2f} ms{ratios} on {x.shape[1]} x {x.shape[2]}")
        print(f"{name}, {inputs[0].dtype}: {', '.join(cells)}")


def main() -> None:
    """Print the ratios of `optimum` to its peers, and then every function's times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="gaomix_core.py of release 0.6.0")
    parser.add_argument("--dtype", choices=["float64", "float32"], default="float64")
    parser.add_argument("--frames", type=int, nargs="+", default=[294, 15_000], help="of 257 bins")
    parser.add_argument("--no-peers", action="store_true", help="skip SciPy and NumPy")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    if not options.no_peers:
        print_peer_ratios(rng)
    inputs = [rng.rayleigh(size=(3, 257, n)).astype(options.dtype) for n in options.frames]
    print_function_times(inputs, [core, *map(load_module, filter(None, [options.baseline]))])


if __name__ == "__main__":
    main()
