import numpy as np
from numpy.testing import assert_allclose

from gaomix.scoring.metrics import compute_si_sdr_improvement
from gaomix.separators.base import run_separator
from gaomix.separators.hmm.separator import HmmSeparator
from gaomix.separators.neural.separator import NeuralSeparator
from gaomix.study.baselines.nmf import NmfSeparator, train_dictionary
from gaomix.study.baselines.oracle import OracleSeparator


def test_every_method_implements_the_protocol(speech, sources, pair):
    mixture = sources.sum(axis=0)
    for separator, floor_db in [
        (NeuralSeparator([model.embedding for model in pair]), 8),
        (HmmSeparator(*(model.hmm for model in pair)), 5),
        (NmfSeparator([train_dictionary(speech[x].training) for x in ("allison", "carlo")]), 0),
        (OracleSeparator(sources), 10),
        (OracleSeparator(sources, is_binary=True), 10),
    ]:
        result = run_separator(separator, mixture, 8000)
        assert result.sources.dtype == np.float32
        assert_allclose(result.sources.sum(axis=0) + result.background, mixture, atol=1e-6)
        assert compute_si_sdr_improvement(result.sources, sources) > floor_db
