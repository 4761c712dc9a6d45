from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

from gaomix.study.datasets.corpus import find_speakers, read_together, sample_pairs
from gaomix.study.spectra import average_dft, compute_spectrum
from gaomix.study.sweep import run_sweep
from gaomix_core import optimum

OPTIONS = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=1, **OPTIONS) as cluster:
        yield cluster


def test_dask_gives_the_same_numbers(cluster):
    def experiment(pair):
        a, b = abs(compute_spectrum(read_together(pair, 1, 8000), 8000))
        yield {"first": pair[0].name, "mean": average_dft(optimum(a, b))}

    pairs = sample_pairs(find_speakers(Path(__file__).parents[2] / "data/speech"), 8, seed=0)
    remote = run_sweep(experiment, pairs, scheduler=cluster.scheduler_address)
    assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_frame_equal(remote, run_sweep(experiment, pairs), check_exact=True)


def test_dask_gets_the_models_once_however_many_tasks_there_are(cluster):
    class Model:
        def __reduce__(self):
            pickled.append(1)
            return int, (7,)

    def count_pickles(item_count):
        pickled.clear()
        rows = run_sweep(lambda item: [{"x": model + item}], range(item_count), scheduler=address)
        assert list(rows.x) == list(range(7, 7 + item_count))
        return len(pickled)

    pickled, model = [], Model()
    address = cluster.scheduler_address
    assert count_pickles(30) == count_pickles(1) > 0
