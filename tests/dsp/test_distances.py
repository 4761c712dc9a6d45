import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from gaomix.dsp.distances import compute_squared_distances


def test_squared_distances_match_scipy():
    first, second = np.random.default_rng(0).standard_normal((2, 9, 21))
    assert_allclose(compute_squared_distances(first, second), cdist(first, second, "sqeuclidean"))
