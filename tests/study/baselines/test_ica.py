import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import FastICA

from gaomix import InputError
from gaomix.study.baselines import ica


@pytest.mark.parametrize(
    ("kind", "g"), [("laplace", ica.score_super_gaussian), ("uniform", ica.score_sub_gaussian)]
)
def test_ica_matches_scikit_learn(kind, g):
    mixing = np.array([[-0.3784, 0.8537], [0.8600, 0.5936]])
    x = mixing @ getattr(np.random.default_rng(0), kind)(size=(2, 20000))
    z, whitening = ica.whiten(x)
    assert_allclose(np.cov(z, bias=True), np.eye(2), atol=1e-10)
    peer = FastICA(algorithm="deflation", whiten=False, w_init=np.eye(2), tol=1e-12).fit(z.T)
    assert_allclose(abs(ica.fastica(z, np.eye(2))), abs(peer.components_), atol=1e-5)
    found = ica.bell_sejnowski(z, np.eye(2), g)
    assert ica.compute_amari_index(found @ peer.mixing_) < 0.02
    assert ica.compute_amari_index(found @ whitening @ mixing) < 0.03


def test_one_microphone_cannot_be_whitened():
    with pytest.raises(InputError, match="dependent"):
        ica.whiten(np.outer([1, 2], np.arange(99.0)))
