"""The mixture estimators of Kapoor (2011), chapters 4 and 5: arrays in, arrays out.

``a = g1 |x1|`` and ``b = g2 |x2|`` are linear DFT magnitudes after gain, and ``|y|`` is the
magnitude of their sum. ``M = max(a, b)``, ``r = min(a, b) / M`` and ``β² = 4ab / (a + b)²``.
Every expectation is over a uniform phase difference φ. An SSR is the power of source 1 over that
of source 2, in dB.

Arguments broadcast as in NumPy. float32 stays float32, integers become float64, and NaN
propagates. Masked arrays keep their masks, and pandas objects are aligned. A negative magnitude
raises ValueError, and a complex one raises TypeError. `gaomix_kernels` has the loops.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import gaomix_kernels as kernels
from gaomix_kernels import Floats, apply_loop, apply_pairwise, keep_containers, to_float_arrays
from gaomix_kernels import kernel as kernel

Estimator = Callable[[Any, Any], Any]


@keep_containers
def gains(
    ssr_db: ArrayLike, *, mixture_power: ArrayLike = 2.0, source_power: ArrayLike = 1.0
) -> tuple[Floats, Floats]:
    """Return the gains ``(g1, g2)`` that mix two equally strong sources at an SSR (Eq. 5.6)::

        g1 = (g_y / G_o) √(θ / (1 + θ)),   g2 = (g_y / G_o) √(1 / (1 + θ)),   θ = 10^(SSR / 10)

    ``mixture_power`` is g_y² and ``source_power`` G_o². Their default ratio is 2, as in Eq. 5.22.

    >>> np.round(gains([0, 20]), 3).tolist()
    [[1.0, 1.407], [1.0, 0.141]]
    """
    ssr, mixture, source = to_float_arrays(
        ssr_db=ssr_db, mixture_power=mixture_power, source_power=source_power
    )
    if (mixture < 0).any() or (source <= 0).any():
        raise ValueError("mixture_power must not be negative, and source_power must be positive")
    return apply_loop(kernels.fill_gains, (ssr, mixture / source), output_count=2)


@keep_containers
def mixture_magnitude(a: ArrayLike, b: ArrayLike, phase: ArrayLike) -> Floats:
    """Return the exact ``|y| = √(a² + b² + 2ab cos φ)`` at a phase in radians (Eq. 5.8).

    >>> mixture_magnitude(3, 4, [0, np.pi / 2, np.pi]).round(6)
    array([7., 5., 1.])
    """
    return apply_loop(kernels.fill_magnitudes, to_float_arrays(a=a, b=b, phase=phase))


@keep_containers
def mixmax(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return ``max(a, b) = exp E log|y|`` (Eq. 5.10), the best estimate on a logarithmic scale.

    >>> float(mixmax(3, 4))
    4.0
    """
    return apply_pairwise(kernels.fill_estimates, kernels.MIXMAX, a, b)


@keep_containers
def quadratic(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return ``√(a² + b²) = √(E|y|²)`` (Eq. 5.11), the best estimate on the scale of power.

    >>> float(quadratic(3, 4))
    5.0
    """
    return apply_pairwise(kernels.fill_estimates, kernels.QUADRATIC, a, b)


@keep_containers
def optimum(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return the best estimate of the magnitude itself (Eqs. 5.12, 5.19 and 5.21)::

        E|y| = (a + b) / π · ∫ √(1 - β² sin²φ) dφ,   φ from 0 to π

    It is exactly ``a`` where ``b`` is zero, and ``4a/π`` where the two are equal. The relative
    error is under 1e-13 in float64 and 2e-6 in float32.

    >>> optimum(10, [0, 10, 100]).round(4)
    array([ 10.    ,  12.7324, 100.2502])
    """
    return apply_pairwise(kernels.fill_estimates, kernels.OPTIMUM, a, b)


#: The estimators by name. A name's position is its ``code`` in `kernel`.
ESTIMATORS: frozendict[str, Estimator] = frozendict(
    mixmax=mixmax, quadratic=quadratic, optimum=optimum
)


def estimator_code(name: str) -> int:
    """Return the number by which `kernel` knows the estimator called ``name``."""
    if name not in list(ESTIMATORS):
        raise ValueError(f"estimator must be one of {', '.join(ESTIMATORS)}; got {name!r}")
    return list(ESTIMATORS).index(name)


def get_estimator(estimator: str | Estimator) -> Estimator:
    """Return the function that a name stands for. A callable ``f(a, b)`` stands for itself."""
    return estimator if callable(estimator) else [*ESTIMATORS.values()][estimator_code(estimator)]


@keep_containers
def estimate(
    x1: ArrayLike, x2: ArrayLike, ssr_db: ArrayLike, *, estimator: str | Estimator = "optimum"
) -> Floats:
    """Return ``f(g1 |x1|, g2 |x2|)``: gain adaptation is scaling (Eq. 5.21 by default).

    ``estimator`` is f: a name in `ESTIMATORS`, or any NumPy function of two magnitudes.

    >>> estimate(10, 20, ssr_db=5).round(4).item(), estimate(3, 4, 0, estimator=np.add).item()
    (16.7803, 7.0)
    """
    x1, x2, ssr = to_float_arrays(x1=x1, x2=x2, ssr_db=ssr_db)
    function, (g1, g2) = get_estimator(estimator), gains(ssr)
    if function not in ESTIMATORS.values():
        kernels.validate_non_negative(x1, x2)
        return kernels.apply_user_function(function, g1 * x1, g2 * x2)
    return function(g1 * x1, g2 * x2)


@keep_containers
def expected_error(a: ArrayLike, b: ArrayLike, guess: ArrayLike) -> Floats:
    """Return the variance of ``|y|`` plus the squared bias of a guess (Figs. 5.1 to 5.6)::

        E(|y| - guess)² = (a² + b² - optimum²) + (guess - optimum)²

    >>> expected_error(10, 10, [mixmax(10, 10), optimum(10, 10)]).round(3)
    array([45.352, 37.886])
    """
    a, b, guess = to_float_arrays(a=a, b=b, guess=guess)
    squared_bias = (guess - optimum(a, b)) ** 2
    return apply_pairwise(kernels.fill_estimates, kernels.DEVIATION, a, b) ** 2 + squared_bias


@keep_containers
def series(a: ArrayLike, b: ArrayLike, terms: int) -> Floats:
    """Return the optimum by the thesis' series (Eq. 5.20), cut ``terms`` terms after the 1::

        (a + b) · 2F1(-1/2, 1/2; 1; β²) = (a + b) (1 - β²/4 - 3β⁴/64 - …)

    >>> float(series(10, 10, terms=1))
    15.0
    """
    return kernels.sum_series(_expand_2f1(-0.5, 0.5, terms), a, b, is_in_beta=True)


@keep_containers
def gauss_kummer(a: ArrayLike, b: ArrayLike, terms: int) -> Floats:
    """Return the optimum by a series that converges faster, cut like `series`::

        M · 2F1(-1/2, -1/2; 1; r²) = M (1 + r²/4 + r⁴/64 + …)

    >>> float(gauss_kummer(10, 10, terms=1))
    12.5
    """
    return kernels.sum_series(_expand_2f1(-0.5, -0.5, terms), a, b, is_in_beta=False)


def _expand_2f1(first: float, second: float, terms: int) -> Floats:
    """Return the coefficients of ``2F1(first, second; 1; x)``, from x⁰ to the power ``terms``."""
    if operator.index(terms) < 0:
        raise ValueError(f"terms must not be negative; got {terms}")
    return np.cumprod([1.0, *((first + n) * (second + n) / (n + 1) ** 2 for n in range(terms))])


@keep_containers
def power_mean(a: ArrayLike, b: ArrayLike, p: ArrayLike) -> Floats:
    """Return ``(E|y|^p)^(1/p) = M · 2F1(-p/2, -p/2; 1; r²)^(1/p)``, for p ≥ 0.

    It is MixMax at p = 0, the optimum at 1, Quadratic at 2, and ``a + b`` at infinity. The relative
    error is under 1e-9 in float64, for p of 0.01 or more.

    >>> power_mean(10, 10, [0, 1, 2]).round(4)
    array([10.    , 12.7324, 14.1421])
    """
    return kernels.compute_power_mean(*to_float_arrays(a=a, b=b, p=p))


@keep_containers
def moment(a: ArrayLike, b: ArrayLike, p: ArrayLike) -> Floats:
    """Return ``E|y|^p = M^p · 2F1(-p/2, -p/2; 1; r²)``, for p ≥ 0.

    >>> moment(3, 4, p=2).round(9).item()
    25.0
    """
    a, b, p = to_float_arrays(a=a, b=b, p=p)
    return kernels.compute_power_mean(a, b, p, exponent=p)


@kernels.keep_stacked_containers
def optimum_many(magnitudes: ArrayLike) -> Floats:
    """Return ``E|y|`` for any number of speakers, who lie along the first axis::

        three:  E optimum(a, |b + c exp(iφ)|)
        more:   ∫ (1 - ∏ J0(aᵢ t)) / t² dt,   t from 0 to ∞ (Kluyver's random walk)

    The relative error is under 1e-6. With at most two nonzero speakers it is exactly `optimum`.

    >>> optimum_many([1, 1, 1]).round(6).item()
    1.574597
    """
    (values,) = to_float_arrays(magnitudes=magnitudes)
    if values.ndim == 0 or len(values) == 0:
        raise ValueError(f"magnitudes needs speakers on its first axis; got shape {values.shape}")
    if len(values) <= 2:
        return optimum(values[0], values[1] if len(values) == 2 else 0)
    if len(values) == 3:
        return kernels.average_over_phase(*values)
    return kernels.integrate_kluyver(values)
