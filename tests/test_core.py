import mpmath as mp
import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import binom, ellipe

import gaomix_core as core

each_estimator = pytest.mark.parametrize("f", core.ESTIMATORS.values(), ids=list(core.ESTIMATORS))


def integrate_moment(a, b, p=1):
    """Eq. 5.12, for the power p."""
    with mp.workdps(17):
        a, b = mp.mpf(float(a)), mp.mpf(float(b))
        scale = 2 * mp.sqrt(a * b)
        knots = [0, *(mp.pi - mp.mpf(10) ** -k for k in (0, 2, 5)), mp.pi]
        return float(
            mp.quad(lambda phi: mp.hypot(a - b, scale * mp.cos(phi / 2)) ** p, knots) / mp.pi
        )


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-13), ("f4", 2e-6)])
def test_optimum_matches_quadrature_and_the_elliptic_integral(dtype, tolerance):
    rng = np.random.default_rng(0)
    b = np.concatenate([[0, 1, 1e-9], rng.random(15), 1 - np.logspace(-15, -1, 15)]).astype(dtype)
    assert_allclose(core.optimum(1, b), [integrate_moment(1, v) for v in b], rtol=tolerance)
    b = np.concatenate([rng.random(10**5), 1 - np.logspace(-16, 0, 10**5)]).astype(dtype)
    r = b.astype(float)
    exact = 2 / np.pi * (1 + r) * ellipe(1 - ((1 - r) / (1 + r)) ** 2)
    assert_allclose(core.optimum(b, 1), exact, rtol=tolerance)


@each_estimator
def test_estimators_scale_without_overflow(f):
    for scale in (1e-200, 1e-30, 1e30, 1e200):
        assert_allclose(f(3 * scale, [3 * scale, 4 * scale]), scale * f(3, [3, 4]), rtol=1e-14)
    assert_array_equal(f([0, 0, 7, 1e200], [0, 5, 0, 1e-200]), [0, 5, 7, 1e200])
    assert_array_equal(f([np.inf, np.inf], [1, np.inf]), np.inf)


@each_estimator
def test_estimators_behave_like_numpy_functions(f):
    a, b = np.random.default_rng(1).random((2, 300, 200))
    whole = f(a, b)
    assert_array_equal(f(b, a), whole)
    assert_array_equal(f(a.T, b.T), whole.T)
    assert_array_equal(f(a[::-2, ::3], np.asfortranarray(b)[::-2, ::3]), whole[::-2, ::3])
    assert_array_equal(f(a.astype(">f8"), b), whole)
    assert_array_equal(f(a[:, :1], b[0])[5], f(a[5, 0], b[0]))
    assert f(np.empty((0, 3)), 1).shape == (0, 3)
    assert isinstance(f(1, 2), np.float64)
    assert f(np.uint8([200]), np.uint8([250])) == f(200.0, 250.0)
    assert f(a.astype("f4"), 2.0).dtype == np.float32
    assert f(a.astype("f4"), b).dtype == np.float64
    assert np.isnan(f([np.nan, 1, np.nan, 0], [1, np.nan, 0, np.nan])).all()


@pytest.mark.parametrize(
    "f",
    [
        *core.ESTIMATORS.values(),
        lambda a, b: core.estimate(a, b, 3),
        lambda a, b: core.mixture_magnitude(a, b, 1),
        lambda a, b: core.expected_error(a, b, 1),
        lambda a, b: core.series(a, b, 2),
        lambda a, b: core.gauss_kummer(a, b, 2),
        lambda a, b: core.moment(a, b, 1.5),
        lambda a, b: core.optimum_many(np.stack([a, b, b])),
    ],
)
def test_every_function_keeps_the_conventions(f):
    good = np.float32([0, 1, 2])
    assert f(good, good).dtype == np.float32
    assert np.isfinite(f(good, good)).all()
    assert_array_equal(np.isnan(f(np.float32([0, np.nan, 2]), good)), [False, True, False])
    with pytest.raises(ValueError, match="decibels"):
        f(good, np.float32([np.nan, 1, -20]))
    with pytest.raises(TypeError, match="take the magnitude"):
        f(good * 1j, good)


def test_gains_have_the_ratio_and_the_power():
    ssr = np.linspace(-60, 60, 25)
    g1, g2 = core.gains(ssr, mixture_power=6, source_power=2)
    assert_allclose(20 * np.log10(g1 / g2), ssr, atol=1e-12)
    assert_allclose(g1**2 + g2**2, 3)
    assert core.gains(0) == (1, 1)
    assert_allclose(core.gains([np.inf, -4000]), [[2**0.5, 2**0.5 * 1e-200], [0, 2**0.5]])


def test_estimate_is_equation_5_21():
    theta, x1, x2 = 10**0.7, 10, 35
    alpha = 2 * theta**0.5 * x1 * x2 / (theta * x1**2 + x2**2)
    integral = 2 * ellipe(2 * alpha / (1 + alpha))
    expected = 2**0.5 / (np.pi * (1 + theta) ** 0.5) * (theta**0.5 * x1 + x2) * integral
    assert_allclose(core.estimate(x1, x2, 7), expected)
    with pytest.raises(ValueError, match="mixmax, quadratic, optimum"):
        core.estimate(1, 1, 0, estimator="best")


def test_magnitude_and_error_match_complex_arithmetic():
    phase = (np.arange(20000) + 0.5) * 2 * np.pi / 20000
    for a, b, guess in np.random.default_rng(2).random((10, 3)):
        y = abs(a + b * np.exp(1j * phase))
        assert_allclose(core.mixture_magnitude(a, b, phase), y)
        assert_allclose(core.expected_error(a, b, guess), np.mean((y - guess) ** 2), rtol=1e-7)
    assert_allclose(core.expected_error(1e200, 2, 1e200), 2)  # no cancellation


def test_series_match_the_printed_terms_and_converge():
    beta2 = 4 * 2 * 3 / 25
    assert_allclose(core.series(2, 3, 2), 5 * (1 - beta2 / 4 - (3 / 8) ** 2 * beta2**2 / 3))
    assert_allclose(core.gauss_kummer(1, 0.5, 3), 1 + 1 / 16 + 1 / 1024 + 1 / 16384)
    assert_allclose([core.series(1, 3, 200), core.gauss_kummer(1, 3, 20)], integrate_moment(1, 3))


@pytest.mark.parametrize("p", [0.1, 0.5, 1, 2, 3.5])
def test_moments_match_quadrature(p):
    b = [0, 0.3, 1.999, 2, 9]
    assert_allclose(core.moment(2, b, p), [integrate_moment(2, v, p) for v in b], rtol=1e-8)


def test_the_family_holds_the_three_estimators():
    b = np.linspace(0, 3, 31)
    for p, f in ((0, core.mixmax), (1e-6, core.mixmax), (1, core.optimum), (2, core.quadratic)):
        assert_allclose(core.power_mean(1, b, p), f(1, b), rtol=1e-6)


def test_many_speakers_match_the_known_constants():
    means = [core.optimum_many(np.ones(n)) for n in (1, 3, 4, 5)]
    assert_allclose(means, [1, 1.5745972376, 1.7990924798, 2.0081618454], atol=1e-7, rtol=0)
    assert_allclose(core.optimum_many(np.ones(400)), np.sqrt(np.pi * 400) / 2, rtol=1e-3)


def test_three_speakers_match_an_average_over_phase():
    rng, phase = np.random.default_rng(3), (np.arange(20000)[:, None] + 0.5) * np.pi / 20000
    a, b, c = np.hstack([10 ** rng.uniform(-4, 0, (3, 40)), [[1, 1], [1, 1e-9], [1e-3, 1e-9]]])
    expected = core.optimum(a, abs(b + c * np.exp(1j * phase))).mean(axis=0)
    for scale in (1, 1e-200, 1e200):
        assert_allclose(core.optimum_many(scale * np.stack([a, b, c])), scale * expected, rtol=1e-6)
    assert_array_equal(core.optimum_many([a, b]), core.optimum(a, b))
    assert_array_equal(core.optimum_many([a, 0 * a, b, 0 * a]), core.optimum(a, b))
    assert core.optimum_many(np.ones((3, 0, 2))).shape == (0, 2)


def test_any_function_is_an_estimator_and_the_registry_is_read_only():
    def compute_norm(a, b):
        return (a**1.5 + b**1.5) ** (1 / 1.5)

    assert core.estimate(10, 10, 0, estimator=compute_norm) == pytest.approx(10 * 2 ** (2 / 3))
    assert_allclose(*(core.estimate([3, 5], 4, 6, estimator=x) for x in (np.hypot, "quadratic")))
    with pytest.raises(ValueError, match="shape"):
        core.estimate([1, 2], 1, 0, estimator=lambda a, b: a.sum())
    with pytest.raises(TypeError):
        core.ESTIMATORS["mine"] = compute_norm


CONTAINER_FUNCTIONS = [
    *core.ESTIMATORS.values(),
    lambda a, b: core.estimate(a, 2, ssr_db=b),
    lambda a, b: core.estimate(a, b, 3, estimator=np.add),
    lambda a, b: core.gains(a, mixture_power=b)[0],
    lambda a, b: core.expected_error(a, 1, b),
    lambda a, b: core.mixture_magnitude(a, b, 1),
    lambda a, b: core.series(a, b, 3),
    lambda a, b: core.gauss_kummer(a, b, 3),
    lambda a, b: core.moment(a, 1, b),
    lambda a, b: core.optimum_many([a, b, b]),
]


@pytest.mark.parametrize("function", CONTAINER_FUNCTIONS)
def test_masks_are_kept(function):
    a = np.ma.masked_array(np.float32([3, 1e20, -999, 1]), [0, 1, 1, 0])
    result = function(a, np.ma.masked_array(np.float32([4, 4, 4, 4]), [0, 0, 0, 1]))
    assert list(result.mask) == [False, True, True, True]
    assert result.dtype == np.float32
    assert result.mean() == pytest.approx(function(3, 4), rel=1e-5)


@pytest.mark.parametrize("function", CONTAINER_FUNCTIONS)
def test_series_are_aligned_as_by_a_ufunc(function):
    a, b = pd.Series({"x": 3.0, "y": 1, "z": 2}), pd.Series({"y": 2.0, "x": 4})
    expected = pd.Series([function(3, 4), function(1, 2), np.nan], np.hypot(a, b).index)
    pd.testing.assert_series_equal(function(a, b), expected)


@pytest.mark.parametrize("p", [39, 41, 100, 2000, 1e6])
@pytest.mark.parametrize("b", [0, 1e-3, 0.1, 2, 3])
def test_power_means_of_high_order_match_mpmath(b, p):
    def compute_power(phase):
        return (abs(3 + b * mp.expj(phase)) / (3 + b)) ** p

    mean = mp.quad(compute_power, [0, 0.003, 0.03, 0.3, 1, mp.pi]) / mp.pi
    assert core.power_mean(b, 3, p) == pytest.approx(float((3 + b) * mean ** (1 / p)), rel=1e-10)
    assert core.power_mean(b, 3, np.inf) == pytest.approx(3 + b, rel=1e-15)


def test_threads_give_the_same_values_and_see_every_negative_element():
    a, b = np.random.default_rng(0).rayleigh(size=(2, 300_003))
    parts = [
        core.optimum(x, y) for x, y in zip(*(np.array_split(z, 9) for z in (a, b)), strict=True)
    ]
    assert_allclose(core.optimum(a, b), np.concatenate(parts), rtol=1e-15)
    b[-1] = -1
    with pytest.raises(ValueError, match="negative"):
        core.optimum(a, b)


@pytest.mark.parametrize("p", [1e-4, 0.3, 1, 1 + 1e-15, 1 + 1e-9, 2, 7.3, 40, 41, 300])
def test_tabulated_power_means_match_mpmath(p):
    b = np.concatenate([[0, 1], np.logspace(-18, -0.1, 9), 1 - np.logspace(-15, -0.5, 9)])
    expected = [float(mp.hyp2f1(-p / 2, -p / 2, 1, x**2) ** (1 / mp.mpf(p))) for x in b]
    assert_allclose(core.power_mean(1, b, p), expected, rtol=1e-9)
    assert_allclose(core.power_mean(3, np.tile(3 * b, 60), p)[:20] / 3, expected, rtol=1e-9)


def test_tabulated_power_means_keep_the_conventions():
    a, b = np.tile([[0, 7, np.inf, np.inf, np.nan, 0], [0, 0, 1, np.inf, 0, np.nan]], 200)
    assert_array_equal(core.power_mean(a, b, 0.7), core.mixmax(a, b))
    a, b = np.random.default_rng(4).rayleigh(size=(2, 40, 50))
    assert_array_equal(core.power_mean(a.T, b.T, 0), np.maximum(a, b).T)
    assert_allclose(core.power_mean(a, b, np.inf), a + b, rtol=1e-13)
    assert_allclose(core.moment(a, b, 4), a**4 + 4 * (a * b) ** 2 + b**4, rtol=1e-12)
    assert core.moment(a.astype("f4"), 1, 0.7).dtype == np.float32
    with pytest.raises(ValueError, match="decibels"):
        core.power_mean(a, b - 0.5, 0.7)


def test_gains_and_magnitudes_are_accurate_over_their_whole_range():
    ssr = np.linspace(-3000, 3000, 1001)
    expected = [np.sqrt(2 / (1 + 10 ** (x / 10))) for x in (-ssr, ssr)]
    assert_allclose(core.gains(ssr), expected, rtol=1e-12)
    assert np.isnan(core.gains(np.nan)).all()
    for limit in (10, 1e6, 1e20):
        phase = np.append(np.linspace(-limit, limit, 1001), [np.pi, -3 * np.pi])
        assert_allclose(core.mixture_magnitude(1, 1, phase), 2 * abs(np.cos(phase / 2)), 1e-10)
    assert core.mixture_magnitude(1 + 2**-40, 1, np.pi) == pytest.approx(2**-40, 1e-7, 0)
    assert_array_equal(core.mixture_magnitude([np.inf, 0], [1, 0], 1), [np.inf, 0])


@pytest.mark.parametrize("terms", range(10))
def test_series_match_their_binomial_coefficients(terms):
    r, n = np.linspace(0, 1, 1100), np.arange(terms + 1)[:, None]
    thesis_terms = binom(0.5, n) * binom(-0.5, n) * (4 * r / (1 + r) ** 2) ** n
    assert_allclose(core.series(r, 1, terms), (1 + r) * thesis_terms.sum(0), rtol=1e-14)
    kummer_terms = binom(0.5, n) ** 2 * r ** (2 * n)
    assert_allclose(core.gauss_kummer(1, r, terms), kummer_terms.sum(0), rtol=1e-14)


def test_the_phase_average_agrees_with_kluyvers_integral():
    b, c = np.random.default_rng(5).random((2, 300))
    a = np.concatenate([(b + c)[:100], b[100:200], np.ones(100)])  # two kinks, and the general case
    three = core.optimum_many([a, b, c])
    assert_allclose(three, core.optimum_many([a, b, c, 0 * a + 1e-12]), rtol=1e-6)
    assert_allclose(three, core.optimum_many([c, 0 * a, a, b]), rtol=1e-14)
    assert_array_equal(core.optimum_many([a, 0 * a, b]), core.optimum(a, b))


def test_the_scalar_kernel_runs_in_a_compiled_function():
    apply_kernel = numba.njit(lambda code, a, b: core.kernel(code, a, b))
    for name, function in core.ESTIMATORS.items():
        assert apply_kernel(core.estimator_code(name), 3.0, 4.0) == pytest.approx(function(3, 4))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("p", [0, 0.01, 0.7, 3.5, 60, np.inf, np.nan])
@pytest.mark.parametrize("decades", [4, 80, 305])
def test_tabulated_moments_are_powers_of_the_power_mean(p, decades):
    a = np.append(0, np.logspace(-decades, decades, 1200))
    assert_allclose(core.moment(a, a / 3, p), core.power_mean(a, a / 3, p) ** p, rtol=1e-12)
