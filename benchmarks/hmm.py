"""Measure the HMM's quality and speed beside NMF, for searches of several widths."""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np

import gaomix
from benchmarks.speech import BUNDLED_CORPUS
from gaomix.decoder import Tuning
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.scoring.metrics import compute_si_sdr_improvement
from gaomix.separators.base import Separator, run_separator
from gaomix.separators.hmm.separator import HmmSeparator
from gaomix.study.baselines.nmf import NmfSeparator, train_dictionary
from gaomix.study.datasets.trials import draw_speech, make_trials


def main() -> None:
    """Print one line for each method."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=BUNDLED_CORPUS)
    speech = draw_speech(parser.parse_args().corpus, 8, minutes=10, seed=0)
    hmms = {x.speaker.name: gaomix.train(x.training, NARROWBAND_RATE).hmm for x in speech}
    dictionaries = {x.speaker.name: train_dictionary(x.training) for x in speech}

    rows: dict[str, list[list[float]]] = {}
    for trial, ssr_db in itertools.product(make_trials(speech, "test", 15), (-6, 0, 6)):
        separators: dict[str, Separator] = {
            f"HMM, {count} candidates": HmmSeparator(
                *trial.select_pair(hmms), tuning=Tuning(candidates=count)
            )
            for count in (48, 96, 256)
        }
        separators["NMF"] = NmfSeparator(trial.select_pair(dictionaries))
        sources = trial.apply_gains(ssr_db)
        for name, separator in separators.items():
            start = time.perf_counter()
            result = run_separator(separator, sources.sum(axis=0), NARROWBAND_RATE)
            seconds = time.perf_counter() - start
            improvement = compute_si_sdr_improvement(result.sources, sources)
            rows.setdefault(name, []).append([improvement, abs(result.ssr_db - ssr_db), seconds])
        time.sleep(0.2)  # BLAS threads spin after NMF, and would slow the next call
    for name, table in rows.items():
        improvement, ssr_error, _ = np.mean(table, axis=0)
        speed = np.median(np.divide(rows["NMF"], table)[:, 2])
        print(
            f"{name}: SI-SDRi {improvement:.1f} dB, SSR error {ssr_error:.1f} dB, "
            f"{speed:.1f} x NMF's speed"
        )


if __name__ == "__main__":
    main()
