import itertools

import numpy as np
from numpy.testing import assert_allclose

from gaomix.separators.hmm.forward_backward import convert_to_likelihoods, run_forward_backward


def test_forward_backward_matches_a_sum_over_all_paths():
    rng = np.random.default_rng(0)
    likelihood = rng.uniform(0.2, 1, (3, 2, 3)).astype("f4")
    priors = tuple(rng.dirichlet([5] * n).astype("f4") for n in (4, 3))
    transitions = tuple(rng.dirichlet([5] * n, n).astype("f4") for n in (4, 3))
    candidates = np.array([[0, 2], [1, 3], [2, 3]]), np.tile(np.arange(3), (3, 1))
    expected, t = np.zeros((3, 2, 3)), np.arange(3)
    for path in itertools.product(np.ndindex(2, 3), repeat=3):
        slots = np.array(path).T
        weight = likelihood[t, *slots].prod()
        for k in (0, 1):
            states = candidates[k][t, slots[k]]
            weight *= priors[k][states[0]] * transitions[k][states[:-1], states[1:]].prod()
        expected[t, *slots] += weight
    expected /= expected[0].sum()
    posterior, transposed = np.empty_like(likelihood), tuple(x.T.copy() for x in transitions)
    first, second = run_forward_backward(
        likelihood, priors, transitions, transposed, candidates, posterior
    )
    assert_allclose(posterior, expected, rtol=1e-4)
    assert_allclose(first, expected.sum(axis=2), rtol=1e-4)
    assert_allclose(second, expected.sum(axis=1), rtol=1e-4)


def test_likelihoods_fall_exponentially_from_each_frames_best_cost():
    costs = np.random.default_rng(0).uniform(1, 6, (4, 9, 11)).astype("f4")
    exponents = np.maximum(7 * (1 - costs / costs.min(axis=(1, 2), keepdims=True)), -25)
    assert_allclose(convert_to_likelihoods(costs, 7.0), np.exp(exponents), rtol=0.01)
