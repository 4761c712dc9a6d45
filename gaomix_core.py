"""The mixture estimators of Kapoor (2011), chapters 4 and 5: arrays in, arrays out.

Conventions
-----------
``a = g1 |x1|`` and ``b = g2 |x2|`` are linear DFT magnitudes after gain, and ``|y|`` is the
magnitude of their sum. Every expectation is over a uniform phase difference. An SSR is the
power of source 1 over that of source 2, in dB.

Arguments broadcast as in NumPy. float32 stays float32, integers become float64, and NaN
propagates. Masked arrays keep their masks, and pandas objects are aligned. A negative magnitude
raises ValueError, and a complex one raises TypeError.
"""

import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce, wraps
from typing import Any, TypeGuard

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import ArrayLike, NDArray
from scipy import special

from gaomix_kernels import _OPTIONS, jit_cached

Floats = NDArray[np.floating[Any]]
Estimator = Callable[[Any, Any], Any]


def _is_container(value: Any) -> bool:
    """Tell whether ``value`` has a mask or labels, which NumPy's ufuncs would keep."""
    if isinstance(value, np.ndarray):
        return type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray)
    return hasattr(value, "__array_ufunc__")


def _keep_containers[**P, R](function: Callable[P, R]) -> Callable[P, R]:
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


@_keep_containers
def mixmax(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return the larger magnitude (Eq. 5.10), the best estimate of ``log |y|``.

    >>> float(mixmax(3, 4))
    4.0
    """
    return _apply(_MIXMAX, a, b)


@_keep_containers
def quadratic(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return ``sqrt(a² + b²)`` (Eq. 5.11), the best estimate of the power ``|y|²``.

    >>> float(quadratic(3, 4))
    5.0
    """
    return _apply(_QUADRATIC, a, b)


@_keep_containers
def optimum(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return ``E|y|`` (Eqs. 5.12 and 5.21), the best estimate of the magnitude itself.

    It is exactly ``a`` where ``b`` is zero, and ``4a/π`` where the two are equal. The relative
    error is under 1e-13 in float64 and 2e-6 in float32.

    >>> optimum(10, [0, 10, 100]).round(4)
    array([ 10.    ,  12.7324, 100.2502])
    """
    return _apply(_OPTIMUM, a, b)


#: The estimators by name. A name's position is its ``code`` in `kernel`.
ESTIMATORS: frozendict[str, Estimator] = frozendict(
    mixmax=mixmax, quadratic=quadratic, optimum=optimum
)
_MIXMAX, _QUADRATIC, _OPTIMUM, _SPREAD = range(4)


def estimator_code(name: str) -> int:
    """Return the number by which `kernel` knows the estimator called ``name``."""
    if name not in list(ESTIMATORS):
        raise ValueError(f"estimator must be one of {', '.join(ESTIMATORS)}; got {name!r}")
    return list(ESTIMATORS).index(name)


def get_estimator(estimator: str | Estimator) -> Estimator:
    """Return the function that a name stands for. A callable ``f(a, b)`` stands for itself."""
    if callable(estimator):
        return estimator
    return list(ESTIMATORS.values())[estimator_code(estimator)]


@_keep_containers
def gains(
    ssr_db: ArrayLike, *, mixture_power: ArrayLike = 2.0, source_power: ArrayLike = 1.0
) -> tuple[Floats, Floats]:
    """Return the gains ``(g1, g2)`` that mix two equally strong sources at an SSR (Eq. 5.6).

    ``mixture_power`` is the thesis' g_y² and ``source_power`` its G_o². Their ratio is
    ``g1² + g2²``, by default 2 as in Eq. 5.22.

    >>> np.round(gains([0, 20]), 3)
    array([[1.   , 1.407],
           [1.   , 0.141]])
    """
    ssr, mixture, source = _to_float_arrays(
        ssr_db=ssr_db, mixture_power=mixture_power, source_power=source_power
    )
    if (mixture < 0).any() or (source <= 0).any():
        raise ValueError("mixture_power must not be negative, and source_power must be positive")
    weaker = 10 ** (-abs(ssr) / 20)  # relative to the stronger source, so it cannot overflow
    stronger = np.sqrt(mixture / source / (1 + weaker**2))
    return stronger * np.where(ssr < 0, weaker, 1), stronger * np.where(ssr > 0, weaker, 1)


@_keep_containers
def estimate(
    x1: ArrayLike, x2: ArrayLike, ssr_db: ArrayLike, *, estimator: str | Estimator = "optimum"
) -> Floats:
    """Estimate ``|y|`` from the magnitudes before gain and their SSR (Eq. 5.21 by default).

    ``estimator`` is a name in `ESTIMATORS`, or any NumPy function of the magnitudes after gain.

    >>> estimate(10, 20, ssr_db=5).round(4).item()
    16.7803
    >>> estimate(10, 10, 0, estimator=lambda a, b: (a**1.5 + b**1.5) ** (1 / 1.5)).round(3).item()
    15.874
    """
    x1, x2, ssr = _to_float_arrays(x1=x1, x2=x2, ssr_db=ssr_db)
    g1, g2 = gains(ssr)
    function, a, b = get_estimator(estimator), g1 * x1, g2 * x2
    if function in ESTIMATORS.values():
        return function(a, b)
    _validate_non_negative(x1, x2)
    a, b = map(np.array, np.broadcast_arrays(a, b))
    result = np.asarray(function(a, b))
    if result.shape != a.shape:
        raise ValueError(f"estimator returns shape {result.shape} for inputs of shape {a.shape}")
    return result[()]


@_keep_containers
def mixture_magnitude(a: ArrayLike, b: ArrayLike, phase: ArrayLike) -> Floats:
    """Return the exact ``|y|`` at a phase difference in radians (Eq. 5.8).

    >>> mixture_magnitude(3, 4, [0, np.pi / 2, np.pi]).round(6)
    array([7., 5., 1.])
    """
    a, b, phase = _to_float_arrays(a=a, b=b, phase=phase)
    _validate_non_negative(a, b)
    return np.hypot(a - b, 2 * np.sqrt(a) * np.sqrt(b) * np.cos(phase / 2))


@_keep_containers
def expected_error(a: ArrayLike, b: ArrayLike, guess: ArrayLike) -> Floats:
    """Return ``E(|y| - guess)²``: the variance of ``|y|`` plus the squared bias of the guess.

    >>> expected_error(10, 10, [mixmax(10, 10), optimum(10, 10)]).round(3)
    array([45.352, 37.886])
    """
    a, b, guess = _to_float_arrays(a=a, b=b, guess=guess)
    return _apply(_SPREAD, a, b) ** 2 + (guess - optimum(a, b)) ** 2


@_keep_containers
def series(a: ArrayLike, b: ArrayLike, terms: int) -> Floats:
    """Return the optimum by the thesis' series (Eq. 5.20), cut ``terms`` terms after the 1.

    >>> float(series(10, 10, terms=1))
    15.0
    """
    high, ratio = _high_and_ratio(a, b)
    beta_squared = 4 * ratio / (1 + ratio) ** 2
    return high * (1 + ratio) * _hypergeometric(-0.5, 0.5, beta_squared, terms)


@_keep_containers
def gauss_kummer(a: ArrayLike, b: ArrayLike, terms: int) -> Floats:
    """Return the optimum by the faster series in ``(min/max)²``, cut like `series`.

    >>> float(gauss_kummer(10, 10, terms=1))
    12.5
    """
    high, ratio = _high_and_ratio(a, b)
    return high * _hypergeometric(-0.5, -0.5, ratio**2, terms)


@_keep_containers
def power_mean(a: ArrayLike, b: ArrayLike, p: ArrayLike) -> Floats:
    """Return ``(E|y|^p)^(1/p)`` for p ≥ 0: MixMax at 0, the optimum at 1, Quadratic at 2.

    It tends to ``a + b``, its value at ``p = inf``.

    >>> power_mean(10, 10, [0, 1, 2]).round(4)
    array([10.    , 12.7324, 14.1421])
    """
    a, b, p = _to_float_arrays(a=a, b=b, p=p)
    if (p < 0).any():
        raise ValueError(f"p must not be negative; got {np.nanmin(p)}")
    high, ratio = _high_and_ratio(a, b)
    order = np.minimum(p, 1e30, dtype=np.float64)  # the root magnifies rounding by 1/p
    low_order = np.minimum(order, _MAX_SERIES_ORDER)
    scaled = special.hyp2f1(-low_order / 2, -low_order / 2, 1, ratio**2)
    scaled = scaled ** (1 / np.where(p == 0, 1, low_order))
    if (order > low_order).any():
        integral = _integrate_power_mean(ratio, np.maximum(order, _MAX_SERIES_ORDER))
        scaled = np.where(order > low_order, integral, scaled)
    return high * scaled.astype(p.dtype)


@_keep_containers
def moment(a: ArrayLike, b: ArrayLike, p: ArrayLike) -> Floats:
    """Return ``E|y|^p`` for p ≥ 0.

    >>> moment(3, 4, p=2).round(9).item()
    25.0
    """
    a, b, p = _to_float_arrays(a=a, b=b, p=p)
    return power_mean(a, b, p) ** p


def optimum_many(magnitudes: ArrayLike) -> Floats:
    """Return ``E|y|`` for any number of speakers, who lie along the first axis.

    This is Kluyver's integral of ``(1 - ∏ J0(aᵢt)) / t²``, to a relative error under 1e-6. Where
    at most two speakers are above zero, it is exactly `optimum`.

    >>> optimum_many([1, 1, 1]).round(6).item()
    1.574597
    """
    if isinstance(magnitudes, list | tuple | np.ma.MaskedArray) and any(
        map(_is_container, magnitudes)
    ):
        return _keep_containers(lambda *x: optimum_many(np.broadcast_arrays(*x)))(*magnitudes)
    (values,) = _to_float_arrays(magnitudes=magnitudes)
    if values.ndim == 0 or len(values) == 0:
        raise ValueError(f"magnitudes needs speakers on its first axis; got shape {values.shape}")
    _validate_non_negative(values)
    if len(values) <= 2:
        return optimum(values[0], values[1] if len(values) == 2 else 0)
    rows = np.sort(values.reshape(len(values), -1).T.astype(np.float64, order="C"))  # NaN last
    result = optimum(rows[:, -1], rows[:, -2])
    crowded = (rows[:, -3] > 0) & np.isfinite(rows[:, -1])
    result[crowded] = _kluyver(rows[crowded], *_kluyver_tables())
    return result.astype(values.dtype).reshape(values.shape[1:])[()]


# Argument handling

_FLOAT_TYPES = np.dtype(np.float32), np.dtype(np.float64)


def _to_float_arrays(**named: ArrayLike) -> list[Floats]:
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


def _validate_non_negative(*arrays: Floats) -> None:
    for array in arrays:
        if (array < 0).any():
            raise ValueError(
                f"magnitudes cannot be negative; got {np.nanmin(array):g}. "
                "If these are decibels, pass 10 ** (dB / 20)"
            )


def _is_plain(x: Any) -> TypeGuard[Floats]:
    return type(x) is np.ndarray and x.dtype in _FLOAT_TYPES and x.flags.carray and x.size > 0


def _apply(code: int, a: ArrayLike, b: ArrayLike) -> Floats:
    """Run a kernel over broadcast arrays in memory order, checking signs in the same pass."""
    if _is_plain(a) and _is_plain(b) and (a.shape, a.dtype) == (b.shape, b.dtype):
        out = np.empty_like(a)  # the usual case, without the iterator's 10 µs
        if _run_in_threads(code, a.ravel(), b.ravel(), out.ravel()):
            _validate_non_negative(a, b)
        return out[()]
    a, b = _to_float_arrays(a=a, b=b)
    operands: Any = [a, b, None]
    access: Any = [["readonly", "contig", "aligned"]] * 2 + [["writeonly", "allocate", "contig"]]
    with np.nditer(
        operands,
        ["external_loop", "buffered", "grow_inner", "zerosize_ok"],
        access,
        buffersize=16384,
    ) as chunks:
        for chunk in chunks:
            if _run_in_threads(code, *chunk):
                _validate_non_negative(a, b)
        return chunks.operands[2][()]


_CORE_COUNT, _MIN_THREAD_BYTES = min(os.process_cpu_count() or 1, 8), 1_000_000
_pool = ThreadPoolExecutor(_CORE_COUNT)


def _run_in_threads(code: int, *arrays: Floats) -> bool:
    """Apply `_run` to equal slices. The caller runs each slice that no thread has started."""
    length, count = len(arrays[0]), min(_CORE_COUNT, arrays[0].nbytes // _MIN_THREAD_BYTES)
    if count < 2:  # waking a thread would take longer
        return _run(code, *arrays)
    step = -(-length // count)
    first, *others = ([x[start : start + step] for x in arrays] for start in range(0, length, step))
    try:
        futures = [_pool.submit(_run, code, *part) for part in others]
    except RuntimeError:  # the interpreter is shutting down, or allows no further thread
        return _run(code, *arrays)
    negative = _run(code, *first)
    for future, part in zip(futures, others, strict=True):
        negative |= _run(code, *part) if future.cancel() else future.result()
    return negative


_MAX_SERIES_ORDER = 40


def _integrate_power_mean(ratio: Floats, order: Floats) -> Floats:
    """Return `power_mean` of 1 and ``ratio`` at a high order, by the midpoint rule.

    ``(|y| / (a + b))^p`` cannot overflow, and is negligible beyond the half phase ``width``.
    """
    beta_squared = 4 * ratio / (1 + ratio.astype(np.float64)) ** 2
    width, total = np.minimum(np.pi / 2, 14 / np.sqrt(order * beta_squared + 1)), 0
    for node in (np.arange(32) + 0.5) / 32:
        total += np.exp(order / 2 * np.log1p(-beta_squared * np.sin(width * node) ** 2)) / 32
    return (1 + ratio) * (total * width / (np.pi / 2)) ** (1 / order)


def _high_and_ratio(a: ArrayLike, b: ArrayLike) -> tuple[Floats, Floats]:
    a, b = _to_float_arrays(a=a, b=b)
    high, low = mixmax(a, b), np.minimum(a, b)
    return high, np.divide(low, high, out=np.ones_like(high), where=low != high)


def _hypergeometric(first: float, second: float, x: Floats, terms: int) -> Floats:
    """Sum the series of 2F1(first, second; 1; x) up to the power ``terms``."""
    if operator.index(terms) < 0:
        raise ValueError(f"terms must not be negative; got {terms}")
    total = np.ones_like(x)
    for n in range(terms, 0, -1):
        total = 1 + (first + n - 1) * (second + n - 1) / n**2 * x * total
    return total


# Compiled kernels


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
def _kernel_for_type(code: Any, a: Any, b: Any) -> Callable[..., Any]:
    single = a == numba.float32
    real = np.float32 if single else np.float64
    top, bottom = map(tuple, np.array(_FIT32 if single else _FIT64, real))
    one, two, length = real(1), real(2), len(top)

    @numba.njit(forceinline=True, **_OPTIONS)
    def evaluate_polynomial(c: Any, x: Any) -> Any:
        if single:
            return ((c[0] * x + c[1]) * x + c[2]) * x + c[3]
        even, odd = c[0], c[1]  # of the powers of √x; neither sum waits for the root
        for n in range(2, length - 1, 2):
            even, odd = even * x + c[n], odd * x + c[n + 1]
        return even * x + c[length - 1] + odd * np.sqrt(x)

    def implementation(code: Any, a: Any, b: Any) -> Any:
        low, high = (a, b) if a < b else (b, a)
        if code == _MIXMAX:
            return high if low == low else low
        ratio = one if low == high else low / high
        square = ratio * ratio
        if code == _QUADRATIC:
            return high * np.sqrt(one + square)
        excess = evaluate_polynomial(top, one - square) / evaluate_polynomial(bottom, one - square)
        if code == _OPTIMUM:
            return high * (one + square * excess)
        return low * np.sqrt(one - excess * (two + square * excess))  # standard deviation of |y|

    return implementation


@jit_cached
def _run(code: int, a: Floats, b: Floats, out: Floats) -> bool:
    """Fill ``out`` and tell whether any input was negative."""
    half = len(out) // 2
    c, d, rest = a[half:], b[half:], out[half:]
    negative = (a[-1] < 0) | (b[-1] < 0)
    out[-1] = kernel(code, a[-1], b[-1])
    for n in range(half):  # two independent halves hide each other's divisions
        p, q, r, s = a[n], b[n], c[n], d[n]
        negative |= ((p if p < q else q) < 0) | ((r if r < s else s) < 0)
        out[n], rest[n] = kernel(code, p, q), kernel(code, r, s)
    return negative


_NODES, _NODE_STEP, _TABLE_STEP = 256, 1.8 * np.pi, 1 / 32


@cache
def _kluyver_tables() -> tuple[Floats, Floats, Floats]:
    """Return nodes and weights for magnitudes that sum to 1, and J0 as cubic pieces.

    The integrand is then band-limited, so the midpoint rule is exact for any step under 2π. A
    smooth taper ends the oscillating tail.
    """
    nodes = (np.arange(_NODES) + 0.5) * _NODE_STEP
    weights = _NODE_STEP / nodes**2 * special.erfc(14 * (nodes / nodes[-1] - 0.75)) / 2
    z = np.arange(0, nodes[-1] + 1, _TABLE_STEP)
    value, slope = special.j0(z), -special.j1(z) * _TABLE_STEP
    rise, ends = np.diff(value), slope[:-1] + slope[1:]
    pieces = [value[:-1], slope[:-1], 3 * rise - ends - slope[:-1], ends - 2 * rise]
    return nodes / _TABLE_STEP, weights, np.stack(pieces, axis=1)


@jit_cached
def _kluyver(rows: Floats, nodes: Floats, weights: Floats, pieces: Floats) -> Floats:
    """Integrate for each row of magnitudes. The sum over ``1 / t²`` alone has a closed form."""
    means, product = np.empty(len(rows)), np.empty(len(nodes))
    for n, row in enumerate(rows):
        total = row.sum()
        product[:] = weights
        for share in row / total:
            for k in range(len(nodes)):
                index = np.uint32(share * nodes[k])
                u, piece = share * nodes[k] - index, pieces[index]
                product[k] *= piece[0] + u * (piece[1] + u * (piece[2] + u * piece[3]))
        means[n] = total * (np.pi**2 / (2 * _NODE_STEP) - product.sum())
    return means
