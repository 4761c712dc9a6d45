"""What makes `gaomix_core` fast: containers, threads, compiled loops and fitted functions.

The mathematics is stated in `gaomix_core`. A compiled loop takes its parameters, its input vectors
and its output vectors, and returns whether a magnitude was negative.
"""

import hashlib
import math
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache, partial, reduce, wraps
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from numba.extending import overload
from numpy.typing import ArrayLike, NDArray
lazy from scipy import special

Floats = NDArray[np.floating[Any]]

# Arguments


def _is_container(value: Any) -> bool:
    """Tell whether ``value`` has a mask or labels, which NumPy's ufuncs would keep."""
    if isinstance(value, np.ndarray):
        return type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray)
    return hasattr(value, "__array_ufunc__")


def keep_containers[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run a function of plain arrays on containers. A ufunc aligns them and joins their masks."""

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        containers = [x for x in (*args, *kwargs.values()) if _is_container(x)]
        if not containers:
            return function(*args, **kwargs)
        zeros = reduce(np.add, [np.isnan(x) * np.int8(0) for x in containers])

        def unwrap(x: Any) -> Any:  # a masked element may hold anything, such as -999
            return np.asarray(np.ma.filled(zeros + x, 1)) if _is_container(x) else x

        plain: Any = function
        result = plain(*map(unwrap, args), **{name: unwrap(x) for name, x in kwargs.items()})
        return tuple(zeros + x for x in result) if isinstance(result, tuple) else zeros + result

    return wrapper


def keep_stacked_containers(function: Callable[..., Floats]) -> Callable[..., Floats]:
    """Apply `keep_containers` to the rows of the function's one argument, ``magnitudes``."""

    @wraps(function)
    def wrapper(magnitudes: Any) -> Any:
        is_stack = isinstance(magnitudes, list | tuple | np.ma.MaskedArray)
        if is_stack and any(map(_is_container, magnitudes)):
            return keep_containers(lambda *rows: function(np.broadcast_arrays(*rows)))(*magnitudes)
        return function(magnitudes)

    return wrapper


def to_float_arrays(**named: ArrayLike) -> list[Floats]:
    """Convert to arrays of one float type. As in NumPy, a Python number adopts that type."""
    arrays = {name: np.asarray(value) for name, value in named.items()}
    for name, array in arrays.items():
        if array.dtype.kind == "c":
            raise TypeError(f"{name} is complex: take the magnitude first, with np.abs")
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name} must hold real numbers; got dtype {array.dtype}")
    common = np.result_type(
        *(v if type(v) in (int, float) else arrays[name] for name, v in named.items())
    )
    dtype = np.float32 if common in (np.float16, np.float32) else np.float64
    return [array.astype(dtype, copy=False) for array in arrays.values()]


def validate_non_negative(*arrays: Floats) -> None:
    for array in arrays:
        if (array < 0).any():
            raise ValueError(
                f"magnitudes cannot be negative; got {np.nanmin(array):g}. "
                "If these are decibels, pass 10 ** (dB / 20)"
            )


def apply_user_function(function: Any, a: Floats, b: Floats) -> Floats:
    """Call an estimator on writable arrays of one shape, and check the shape of its result."""
    a, b = map(np.array, np.broadcast_arrays(a, b))
    result = np.asarray(function(a, b))
    if result.shape != a.shape:
        raise ValueError(f"estimator returns shape {result.shape} for inputs of shape {a.shape}")
    return result[()]


# Broadcasting and threads

_FLOAT_TYPES = np.dtype(np.float32), np.dtype(np.float64)
_CORE_COUNT, _MIN_THREAD_BYTES = min(os.process_cpu_count() or 1, 8), 1_000_000
_pool = ThreadPoolExecutor(_CORE_COUNT)


def _is_plain(x: Any) -> bool:
    return type(x) is np.ndarray and x.dtype in _FLOAT_TYPES and x.flags.carray and x.size > 0


def apply_pairwise(loop: Any, parameter: Any, a: Any, b: Any) -> Floats:
    """Apply a loop with one parameter to two magnitudes of any type."""
    if _is_plain(a) and _is_plain(b) and (a.shape, a.dtype) == (b.shape, b.dtype):
        out = np.empty_like(a)  # the usual case, without the iterator's 10 µs
        if _run_in_threads(loop, (parameter,), (a.ravel(), b.ravel(), out.ravel())):
            validate_non_negative(a, b)
        return out[()]
    return apply_loop(loop, to_float_arrays(a=a, b=b), (parameter,))


def apply_loop(
    loop: Any, arrays: Any, parameters: Any = (), *, output_count: int = 1, cost: int = 1
) -> Any:
    """Run a loop over broadcast float arrays in memory order. ``cost`` is its time per element,
    relative to the optimum's."""
    access: Any = [["readonly", "contig", "aligned"]] * len(arrays)
    access += [["writeonly", "allocate", "contig"]] * output_count
    flags: Any = ["external_loop", "buffered", "grow_inner", "zerosize_ok"]
    with np.nditer([*arrays, *[None] * output_count], flags, access, buffersize=16384) as chunks:
        for chunk in chunks:
            if _run_in_threads(loop, parameters, chunk, cost):
                validate_non_negative(*arrays)
        outputs = tuple(x[()] for x in chunks.operands[len(arrays) :])
    return outputs if output_count > 1 else outputs[0]


def _run_in_threads(loop: Any, parameters: Any, vectors: Sequence[Floats], cost: int = 1) -> bool:
    """Run a loop on equal slices. The caller runs each slice that no thread has started."""
    count = min(_CORE_COUNT, cost * vectors[0].nbytes // _MIN_THREAD_BYTES)
    if count < 2:  # waking a thread would take longer
        return loop(*parameters, *vectors)
    slices = zip(*(np.array_split(x, count) for x in vectors), strict=True)
    first, *others = (partial(loop, *parameters, *x) for x in slices)
    try:
        futures = [_pool.submit(task) for task in others]
    except RuntimeError:  # the interpreter is shutting down, or allows no further thread
        return loop(*parameters, *vectors)
    has_negative = first()
    for future, task in zip(futures, others, strict=True):
        has_negative |= task() if future.cancel() else future.result()
    return has_negative


# Compilation

_OPTIONS: Any = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


class _ChecksumCache(caching.FunctionCache):
    """A cache of one file per signature. A stale, damaged or unwritable file is a cache miss.

    numba's own cache raises on a truncated file or a full disk, and executes corrupted code.
    """

    def __init__(self, function: Callable[..., Any], source_digest: str) -> None:
        super().__init__(function)
        self._prefix = f"{function.__module__}.{function.__name__}"
        self._stamp = repr((self._impl.locator.get_source_stamp(), source_digest)).encode()

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        key = repr((self._index_key(signature, codegen), numba.__version__, sys.version))
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._prefix}-{digest}.nbc")

    def _add_checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._stamp + payload).digest() + payload

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(OSError):
            content = self._get_path(sig, target_context.codegen()).read_bytes()
            if content == self._add_checksum(payload := content[32:]):
                return self._impl.rebuild(target_context, pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            content = self._add_checksum(serialize.dumps(self._impl.reduce(data)))
            with suppress(OSError):
                self._get_path(sig, data.codegen).write_bytes(content)


def jit_cached(function: Callable[..., Any], source_digest: str = "", **options: Any) -> Any:
    """Compile with numba. A change of the function's file or ``source_digest`` recompiles."""
    compiled = numba.njit(**_OPTIONS | options)(function)
    with suppress(RuntimeError):  # neither the install nor the home directory is writable
        compiled._cache = _ChecksumCache(function, source_digest)
    return compiled


_jit_inline = numba.njit(**_OPTIONS | {"forceinline": True, "no_cpython_wrapper": True})


@_jit_inline
def _evaluate_polynomial(coefficients: Any, x: Any) -> Any:
    """Apply Horner's rule, highest power first. A tuple is unrolled, so the caller vectorizes."""
    total = coefficients[0]
    for n in range(1, len(coefficients)):
        total = total * x + coefficients[n]
    return total


@_jit_inline
def _sort_pair(a: Any, b: Any) -> Any:
    """Return the minimum and the maximum. The maximum is NaN if either value is."""
    low, high = (a, b) if a < b else (b, a)
    return low, (high if low == low else low)


# The three estimators

#: The codes of `kernel`. The last one gives the standard deviation of ``|y|``.
MIXMAX, QUADRATIC, OPTIMUM, DEVIATION = range(4)

# With r = min/max, optimum = max · (1 + r² h). Each table holds the numerator and denominator of
# h, highest power first, from tools/fit_kernel.py: in 1 - r² for float32, in its square root for
# float64. A rational function follows the logarithmic kink at a = b with no branch or logarithm.
# fmt: off
_FIT32 = [[2.045077753842973, 12.03791771771299, 5.568140270568961, 0.27323926901018625],
          [11.22071215103877, 46.932256522335365, 20.541814682394023, 1.0]]
_FIT64 = [[73.04879668083288, 6363.578378915079, 36489.28584974153, 55096.28835248944,
           34313.42054928657, 9103.86640844371, 945.5647629265208, 32.91053160391314,
           0.2732395447351219],
          [3488.8575804927896, 44116.74219496252, 151982.5202508386, 207015.23574280392,
           126149.28332462713, 33338.127015125225, 3460.735650779641, 120.44571233458224, 1.0]]
# fmt: on


def kernel(code: int, a: float, b: float) -> float:
    """Apply the estimator numbered ``code`` to two scalars, unchecked, inside numba code."""
    raise TypeError("kernel runs only inside numba-compiled functions")


@overload(kernel, jit_options=_OPTIONS | {"forceinline": True})
def _specialize_kernel(code: Any, a: Any, b: Any) -> Callable[..., Any]:
    is_single = a == numba.float32
    real = np.float32 if is_single else np.float64
    fit, one, two = np.array(_FIT32 if is_single else _FIT64, real), real(1), real(2)
    top, bottom = map(tuple, fit if is_single else fit[:, ::2])
    odd_top, odd_bottom = map(tuple, fit[:, 1::2])  # of √x: no sum waits for the root

    def implementation(code: Any, a: Any, b: Any) -> Any:
        low, high = (a, b) if a < b else (b, a)
        if code == MIXMAX:
            return high if low == low else low
        ratio = one if low == high else low / high
        square = ratio * ratio
        if code == QUADRATIC:
            return high * np.sqrt(one + square)
        x = (one - ratio) * (one + ratio)
        numerator, denominator = _evaluate_polynomial(top, x), _evaluate_polynomial(bottom, x)
        if not is_single:
            numerator += _evaluate_polynomial(odd_top, x) * np.sqrt(x)
            denominator += _evaluate_polynomial(odd_bottom, x) * np.sqrt(x)
        excess = numerator / denominator
        if code == OPTIMUM:
            return high * (one + square * excess)
        # Sharing no product with the optimum keeps its fused rounding the same in every caller.
        return low * np.sqrt(one - two * excess - (ratio * excess) ** 2)

    return implementation


@jit_cached
def fill_estimates(code: int, a: Floats, b: Floats, out: Floats) -> bool:
    """Apply `kernel`."""
    half = len(out) // 2
    c, d, rest = a[half:], b[half:], out[half:]
    has_negative = (a[-1] < 0) | (b[-1] < 0)
    out[-1] = kernel(code, a[-1], b[-1])
    for n in range(half):  # two independent halves hide each other's divisions
        p, q, r, s = a[n], b[n], c[n], d[n]
        has_negative |= ((p if p < q else q) < 0) | ((r if r < s else s) < 0)
        out[n], rest[n] = kernel(code, p, q), kernel(code, r, s)
    return has_negative


# Gains, phases and series. The C library's functions do not vectorize; Taylor series do.

_EXP2 = tuple(math.log(2) ** n / math.factorial(n) for n in range(13, -1, -1))  # on ±1/2
_LOG2 = tuple(2 / math.log(2) / n for n in range(19, 0, -2))  # by artanh, from 1/√2 to √2
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1))  # on ±π/2
_OCTAVES_PER_DB = math.log2(10) / 20
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves an integer, biased as an exponent, in the low bits
_PI_HIGH, _PI_LOW = 3.1415926534682512, 1.2154201013012384e-10  # 33 bits of π, and the remainder
_MAX_PHASE = 2.0**20  # up to it, a multiple of _PI_HIGH is exact
_BLOCK_SIZE = 512  # elements whose partial sums stay in the first-level cache


@_jit_inline
def _compute_exp2(x: float) -> float:
    """Return ``2 ** x`` for x within ±1023, and 0 at -1023."""
    rounded = np.float64(x + _ROUNDER)
    power_of_two = np.int64(rounded.view(np.int64) << 52).view(np.float64)
    return power_of_two * _evaluate_polynomial(_EXP2, x - (rounded - _ROUNDER))


@_jit_inline
def _compute_log2(x: float) -> float:
    """Return the binary logarithm of a positive normal number."""
    exponent = np.float64(x * 2**0.5).view(np.int64) >> 52  # biased
    mantissa = x / np.int64(exponent << 52).view(np.float64)
    z = (mantissa - 1) / (mantissa + 1)
    return np.int32(exponent - 1023) + z * _evaluate_polynomial(_LOG2, z * z)


@jit_cached
def fill_gains(ssr_db: Floats, total_power: Floats, g1: Floats, g2: Floats) -> bool:
    """Compute the weaker gain relative to the stronger, so that nothing overflows."""
    for n in range(len(g1)):
        exponent = -abs(ssr_db[n]) * _OCTAVES_PER_DB
        weaker = _compute_exp2(-1023.0 if exponent < -1023 else exponent)
        stronger = np.sqrt(total_power[n] / (1 + weaker * weaker))
        weaker *= stronger
        g1[n], g2[n] = (weaker, stronger) if ssr_db[n] < 0 else (stronger, weaker)
    return False


@_jit_inline
def _add_phasors(a: float, b: float, cosine: float) -> float:
    """Return ``|y|`` from the cosine of half the phase, without overflow or cancellation."""
    low, high = _sort_pair(a, b)
    gap = 0.0 if low == high else 1.0 if high == np.inf else (high - low) / high
    return high * np.sqrt(gap * gap + 4 * (1 - gap) * cosine * cosine)


@jit_cached
def fill_magnitudes(a: Floats, b: Floats, phase: Floats, out: Floats) -> bool:
    """Compute ``|y|``. The cosine is the sine of the distance to the nearest odd multiple of π."""
    has_negative = has_large_phase = False
    for n in range(len(out)):
        has_negative |= (a[n] < 0) | (b[n] < 0)
        has_large_phase |= abs(phase[n]) > _MAX_PHASE
        multiple = 2 * np.floor(phase[n] * (0.5 / np.pi)) + 1
        angle = 0.5 * (phase[n] - multiple * _PI_HIGH - multiple * _PI_LOW)
        out[n] = _add_phasors(a[n], b[n], angle * _evaluate_polynomial(_SINE, angle * angle))
    for n in range(len(out) if has_large_phase else 0):
        out[n] = _add_phasors(a[n], b[n], math.cos(phase[n] / 2))
    return has_negative


def sum_series(coefficients: Floats, a: ArrayLike, b: ArrayLike, *, is_in_beta: bool) -> Floats:
    """Return ``a + b`` times a polynomial in β², or M times one in r². The constant comes first."""
    groups = np.append(coefficients, [0] * (-len(coefficients) % 4)).reshape(-1, 4)
    return apply_pairwise(_fill_series, (groups, is_in_beta), a, b)


@jit_cached
def _fill_series(series: tuple[Floats, bool], a: Floats, b: Floats, out: Floats) -> bool:
    (groups, is_in_beta), has_negative, real = series, False, out.dtype.type
    x, scales = np.empty(_BLOCK_SIZE, out.dtype), np.empty(_BLOCK_SIZE, out.dtype)
    for start in range(0, len(out), _BLOCK_SIZE):
        p, q, totals = a[start:], b[start:], out[start : start + _BLOCK_SIZE]
        for n in range(len(totals)):
            has_negative |= (p[n] < 0) | (q[n] < 0)
            low, high = _sort_pair(p[n], q[n])
            scales[n] = scale = low + high if is_in_beta else high
            ratio = real(0.5 if is_in_beta else 1) if low == high else low / scale
            x[n] = real(4) * ratio * (real(1) - ratio) if is_in_beta else ratio * ratio
            totals[n] = 0
        for k in range(len(groups) - 1, -1, -1):  # four steps of Horner's rule a pass
            c0, c1 = real(groups[k, 0]), real(groups[k, 1])
            c2, c3 = real(groups[k, 2]), real(groups[k, 3])
            for n in range(len(totals)):
                totals[n] = (((totals[n] * x[n] + c3) * x[n] + c2) * x[n] + c1) * x[n] + c0
        for n in range(len(totals)):
            totals[n] *= scales[n]
    return has_negative


# The power mean, a function of r, as polynomial pieces in q = r / (1 - r)

_MAX_2F1_ORDER = 40
_MIN_TABULATED_SIZE = 1000  # fewer values are evaluated directly
_PIECE_SHIFT, _COEFFICIENT_COUNT = 50, 10  # q's top 14 bits number its piece: four per octave
_FIRST_BITS, _STOP_BITS = np.array([2.0**-56, 2.0**48]).view(np.int64).tolist()


def compute_power_mean(a: Floats, b: Floats, p: Floats, exponent: Any = 1) -> Floats:
    """Return the power mean to the ``exponent``; for many values at one ``p``, from a table."""
    if (p < 0).any():
        raise ValueError(f"p must not be negative; got {np.nanmin(p)}")
    if p.ndim == 0 and np.broadcast(a, b).size >= _MIN_TABULATED_SIZE:
        parameters = _fit_pieces(float(p)), float(exponent)
        return apply_loop(_fill_from_pieces, (a, b), parameters, cost=2)
    high, low = apply_pairwise(fill_estimates, MIXMAX, a, b), np.minimum(a, b)
    ratio = np.divide(low, high, out=np.ones_like(high, float), where=low != high, dtype=float)
    return (high * _compute_unit_mean(ratio, p.astype(float)).astype(p.dtype)) ** exponent


@lru_cache(64)
def _fit_pieces(p: float) -> Floats:
    """Interpolate at Chebyshev points. The pieces shrink toward a singularity at r = 0 or 1."""
    numbers = np.arange(_FIRST_BITS >> _PIECE_SHIFT, (_STOP_BITS >> _PIECE_SHIFT) + 1)
    edges = (numbers << _PIECE_SHIFT).view(float)
    nodes = np.polynomial.chebyshev.chebpts1(_COEFFICIENT_COUNT)
    q = edges[:-1] + np.outer((nodes + 1) / 2, np.diff(edges))
    return np.linalg.solve(np.vander(nodes), _compute_unit_mean(q / (1 + q), p) - 1).T.copy()


@jit_cached
def _fill_from_pieces(pieces: Floats, exponent: float, a: Floats, b: Floats, out: Floats) -> bool:
    has_negative = has_extreme = False
    limit = 2.0 ** (1000 / max(exponent, 1.0))  # beyond it, the power could overflow
    for n in range(len(out)):
        has_negative |= (a[n] < 0) | (b[n] < 0)
        low, high = _sort_pair(np.float64(a[n]), np.float64(b[n]))
        bits = np.float64(abs(low / (high - low))).view(np.int64) & (2**63 - 1)  # NaN is largest
        bits = min(max(bits, _FIRST_BITS), _STOP_BITS - 1) - _FIRST_BITS
        x = (bits & (2**_PIECE_SHIFT - 1)) * 2.0 ** (1 - _PIECE_SHIFT) - 1
        index = np.uint64(bits >> _PIECE_SHIFT)
        total = pieces[index, 0]
        for k in range(1, _COEFFICIENT_COUNT):
            total = total * x + pieces[index, k]
        out[n] = mean = high * (1 + total)
        has_extreme |= not (out[n] < limit and (mean * limit > 1 or mean == 0))
    if has_extreme:
        for n in range(len(out)):
            out[n] **= exponent
    elif exponent != 1:
        at_zero = 0.0**exponent
        for n in range(len(out)):
            power = _compute_exp2(exponent * _compute_log2(np.float64(out[n])))
            out[n] = power if out[n] else at_zero
    return has_negative


def _compute_unit_mean(ratio: Floats, p: Any) -> Floats:
    """Return the power mean of 1 and ``ratio``, by 2F1 or at a high order by the midpoint rule."""
    # Near 1, SciPy's complex 2F1 is 50 times faster, but cancels where p is nearly an integer.
    order = np.minimum(p, _MAX_2F1_ORDER)
    order = np.where(abs(order - order.round()) < 5e-10, order.round(), order)
    x, half, is_near_one = ratio**2, -order / 2, ratio > 0.94
    mean = special.hyp2f1(half, half, 1, x * ~is_near_one)
    mean += special.hyp2f1(half, half, 1, x * is_near_one + 0j).real - 1
    mean **= 1 / np.where(order, order, 1)
    if not np.any(p > _MAX_2F1_ORDER):
        return mean
    # (|y| / (a + b))^p cannot overflow, and is negligible beyond the half phase `width`.
    beta_squared, order = 4 * ratio / (1 + ratio) ** 2, np.clip(p, _MAX_2F1_ORDER, 1e30)
    width, total = np.minimum(np.pi / 2, 14 / np.sqrt(order * beta_squared + 1)), 0
    for node in (np.arange(32) + 0.5) / 32:
        total += np.exp(order / 2 * np.log1p(-beta_squared * np.sin(width * node) ** 2)) / 32
    integral = (1 + ratio) * (total * width / (np.pi / 2)) ** (1 / order)
    return np.where(p > _MAX_2F1_ORDER, integral, mean)


# Three or more speakers

_GAUSS_COUNT = 12  # nodes on each side of the kink
_KLUYVER_COUNT, _KLUYVER_STEP, _TABLE_STEP = 256, 1.8 * np.pi, 1 / 32
_compute_gauss_rule = cache(np.polynomial.legendre.leggauss)


def average_over_phase(a: Floats, b: Floats, c: Floats) -> Floats:
    """Return the mean of ``optimum(a, |b + c exp(iφ)|)``, by Gauss-Legendre quadrature."""
    return apply_loop(_fill_phase_averages, (a, b, c), _compute_gauss_rule(_GAUSS_COUNT), cost=40)


@jit_cached
def _fill_phase_averages(
    nodes: Floats, weights: Floats, a: Floats, b: Floats, c: Floats, out: Floats
) -> bool:
    """Integrate over the half phase, on each side of the kink where the two arguments are equal."""
    has_negative, (angles, terms) = False, np.empty((2, 2 * _GAUSS_COUNT))
    for n in range(len(out)):
        has_negative |= (a[n] < 0) | (b[n] < 0) | (c[n] < 0)
        low, high = _sort_pair(np.float64(a[n]), np.float64(b[n]))
        middle, high = _sort_pair(high, np.float64(c[n]))
        low, middle = _sort_pair(low, middle)
        if low == 0 or not high < np.inf:
            out[n] = kernel(OPTIMUM, high, middle)
            continue
        gap, product = ((middle - low) / high) ** 2, 4 * (middle / high) * (low / high)
        kink = math.asin(np.sqrt((1 - gap) / product)) if gap + product > 1 else np.pi / 2
        for k in range(_GAUSS_COUNT):
            angles[k] = kink * (0.5 + 0.5 * nodes[k])
            angles[k + _GAUSS_COUNT] = kink + (np.pi / 2 - kink) * (0.5 + 0.5 * nodes[k])
        for k in range(len(terms) if kink < np.pi / 2 else _GAUSS_COUNT):
            sine = angles[k] * _evaluate_polynomial(_SINE, angles[k] * angles[k])
            terms[k] = kernel(OPTIMUM, 1.0, np.sqrt(gap + product * sine * sine))
        below = above = 0.0
        for k in range(_GAUSS_COUNT):
            below += weights[k] * terms[k]
            above += weights[k] * terms[k + _GAUSS_COUNT] if kink < np.pi / 2 else 0.0
        out[n] = high * ((kink * below + (np.pi / 2 - kink) * above) / np.pi)
    return has_negative


def integrate_kluyver(magnitudes: Floats) -> Floats:
    """Return Kluyver's integral along the first axis. Up to three nonzero values have less work."""
    validate_non_negative(magnitudes)
    rows = np.sort(magnitudes.reshape(len(magnitudes), -1).T.astype(float, order="C"))  # NaN last
    has_four = (rows[:, -4] > 0) & np.isfinite(rows[:, -1])
    means = np.empty(len(rows), magnitudes.dtype)
    means[has_four] = _sum_kluyver(rows[has_four], *_compute_kluyver_tables())
    if not has_four.all():
        means[~has_four] = average_over_phase(*rows[~has_four, -3:].T)
    return means.reshape(magnitudes.shape[1:])[()]


@cache
def _compute_kluyver_tables() -> tuple[Floats, Floats, Floats]:
    """Return nodes and weights for magnitudes that sum to 1, and J0 as cubic pieces.

    The integrand is then band-limited, so the midpoint rule is exact for any step under 2π. A
    smooth taper ends the oscillating tail.
    """
    nodes = (np.arange(_KLUYVER_COUNT) + 0.5) * _KLUYVER_STEP
    weights = _KLUYVER_STEP / nodes**2 * special.erfc(14 * (nodes / nodes[-1] - 0.75)) / 2
    z = np.arange(0, nodes[-1] + 1, _TABLE_STEP)
    value, slope = special.j0(z), -special.j1(z) * _TABLE_STEP
    rise, ends = np.diff(value), slope[:-1] + slope[1:]
    pieces = [value[:-1], slope[:-1], 3 * rise - ends - slope[:-1], ends - 2 * rise]
    return nodes / _TABLE_STEP, weights, np.stack(pieces, axis=1)


@jit_cached
def _sum_kluyver(rows: Floats, nodes: Floats, weights: Floats, pieces: Floats) -> Floats:
    """Integrate for each row of magnitudes. The sum over ``1 / t²`` alone has a closed form."""
    means, product = np.empty(len(rows)), np.empty(len(nodes))
    for n in range(len(rows)):
        total, integral = 0.0, np.pi**2 / (2 * _KLUYVER_STEP)
        for magnitude in rows[n]:
            total += magnitude
        for k in range(len(nodes)):
            product[k] = weights[k]
        for magnitude in rows[n]:
            for k in range(len(nodes)):
                position = magnitude / total * nodes[k]
                u, piece = position - np.uint32(position), pieces[np.uint32(position)]
                product[k] *= piece[0] + u * (piece[1] + u * (piece[2] + u * piece[3]))
        for term in product:
            integral -= term
        means[n] = total * integral
    return means
