import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.separators.hmm import costs
from gaomix.separators.hmm.estimator import compile_estimator
from gaomix_core import ESTIMATORS, get_estimator

FUNCTIONS = [
    np.hypot,
    np.maximum,
    lambda a, b: (a**1.5 + b**1.5) ** (1 / 1.5),
    lambda a, b: a + b / 3,
]


@pytest.mark.parametrize("estimator", [*ESTIMATORS, *FUNCTIONS])
def test_compiled_costs_use_the_estimator(estimator):
    frames, a, b = np.random.default_rng(0).random((3, 7, 37), "f4")
    a[0, :5] = b[0, 3:8] = 0
    candidates, gains = np.tile(np.arange(7), (7, 1)), np.float32([[2, 0.5]] * 7)
    compiled, tables = compile_estimator(estimator), np.empty((2, 7, 7, 7), "f4")
    costs.compute_pair_costs(compiled, frames, (a, b), (candidates, candidates), gains, tables[0])
    costs.compute_all_pair_costs(compiled, frames, 2 * a, 0.5 * b, tables[1])
    table = np.sqrt(get_estimator(estimator)((2 * a[:, None]) ** 2, (0.5 * b) ** 2))
    assert_allclose(tables, [((frames[:, None, None] - table) ** 2).sum(axis=3)] * 2, rtol=1e-4)


def test_a_state_is_scored_beside_the_better_of_two_guesses():
    rng = np.random.default_rng(0)
    (frames, *estimates), states = rng.random((3, 4, 37), "f4"), rng.random((203, 37), "f4")
    prior, gain = rng.dirichlet([5] * 203).astype("f4"), rng.uniform(0.5, 2, 4).astype("f4")
    sums = np.maximum(1.05 * np.array(estimates)[:, :, None], gain[:, None, None] * states)
    beside_other, beside_own = ((sums - frames[:, None]) ** 2).sum(axis=3)
    distances = np.minimum(beside_other, 1.25 * beside_own)
    expected = np.log(prior) - 8 * distances / distances.min(axis=1, keepdims=True)
    assert_allclose(costs.score_states(frames, *estimates, states, prior, gain), expected, 1e-4)
