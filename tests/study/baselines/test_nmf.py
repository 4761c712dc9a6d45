import numpy as np

from gaomix.study.baselines.nmf import fit_activations
from tests.signals import compute_ratio_db


def test_pruning_keeps_the_result_of_the_plain_updates():
    rng = np.random.default_rng(0)
    atoms = rng.dirichlet([0.3] * 60, 400).astype("f4")
    observed = (rng.random((8, 5)) @ atoms[:5] + 0.01 * rng.random((8, 60))).astype("f4")
    observed[3] = 0
    expected = np.ones((8, 400))
    for _ in range(100):  # Lee and Seung's update for the KL divergence
        expected *= observed / (expected @ atoms + 1e-9) @ atoms.T
    activations = fit_activations(observed, atoms)
    assert np.count_nonzero(activations.any(axis=0)) < 200
    assert compute_ratio_db([expected @ atoms, (activations - expected) @ atoms]) > 25
    assert fit_activations(0 * observed, atoms).max() < 1e-9
