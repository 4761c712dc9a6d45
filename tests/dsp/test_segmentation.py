import itertools

import numpy as np
import pytest

from gaomix.dsp.segmentation import decode_segments_viterbi


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_segments_match_a_search_of_all_paths(seed):
    costs = np.random.default_rng(seed).random((7, 3))
    paths = np.array(list(itertools.product(range(3), repeat=7)))
    totals = costs[np.arange(7), paths].sum(axis=1) + 0.3 * np.count_nonzero(np.diff(paths), axis=1)
    expected = [0, *np.flatnonzero(np.diff(paths[totals.argmin()])) + 1]
    assert [segment.start for segment in decode_segments_viterbi(costs, 0.3)] == expected
