import numpy as np
import pytest
from numpy.testing import assert_allclose

from gaomix.dsp.chunking import Chunking

CHUNKING = Chunking(seconds=5, overlap_seconds=1, max_seconds=6.5)


@pytest.mark.parametrize("length", [1, 9, 10, 11, 50, 65, 66, 90, 91, 130, 131, 1000])
def test_any_blocks_are_joined_to_the_input(length):
    rng = np.random.default_rng(length)
    signal = rng.standard_normal((2, length))
    blocks = np.split(signal, np.sort(rng.integers(length, size=5)), axis=1)
    chunks = [chunk.copy() for chunk in CHUNKING.split(blocks, 10)]
    assert all(min(length, 38) <= chunk.shape[1] <= 65 for chunk in chunks)
    assert_allclose(np.hstack(list(CHUNKING.join(chunks, 10))), signal)


def test_the_cross_fade_is_linear():
    joined = np.hstack(list(CHUNKING.join([np.zeros(50), np.ones(50)], 10)))
    assert_allclose(joined, np.clip((np.arange(90) - 39.5) / 10, 0, 1), atol=1e-6)
