"""The notebooks with other parameters. `make figures` runs their defaults, each in a kernel."""

import contextlib
import math
import re
import shutil
import tempfile
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from gaomix.study.runner.__main__ import main
from gaomix.study.runner.cells import has_tag

ROOT = Path(__file__).parents[2]
SEPARATION = (
    "minutes=1 max_speakers=2 mixtures=1 ssrs_db=[4] sharpnesses=[6] training_seconds=[12] sr=16000"
)
RUNS = {  # the parameters, then a table and the values that one of its columns must show
    "00_overview": ("corpora=['none']", "claims", "corpus", {"Bundled speech"}),
    "01_theory_curves": ("x1=4 ssrs_db=[-3] draws=500", "theory_curves", "ssr_db", {-3}),
    "02_ssr_error": ("ssr_db=6 errors_db=[1] widest_db=0.01", "ssr_error_shift", "error_db", {1}),
    "04_window_study": ("pairs=2 lengths_ms=[20,40]", "window_errors", "length_ms", {20, 40}),
    "05_real_speech": ("pairs=4 seconds=1 window=Hann sr=16000", "speech_corpus", "segments", {94}),
    "06_separation": (SEPARATION, "separation_quality", "ssr_db", {4}),
    "07_estimator_family": (
        "pairs=3 phase_bins=4",
        "phase_histograms",
        "degrees",
        {-135, -45, 45, 135},
    ),
    "08_many_talkers": ("max_speakers=3 groups=1", "many_talkers_speech", "speakers", {2, 3}),
    "11_thesis_to_today": (
        "minutes=1 max_speakers=2 mixtures=1 conditions=['room']",
        "methods_quality",
        "condition",
        {"room"},
    ),
    "12_your_estimator": (
        "pairs=2 max_speakers=2 mixtures=1",
        "tutorial_separation",
        "estimator",
        {"mixmax", "quadratic", "optimum", "cubic_norm"},
    ),
    "13_feature_domains": (
        "max_speakers=2 mixtures=1 states=8 sr=11025",
        "domains_grid",
        "count",
        {1},
    ),
    "15_casa": ("max_speakers=2 mixtures=2 seconds=1 minutes=0.5", "casa_quality", "count", {2}),
    "09_ica": ("samples=200 repeats=2 pairs=1", "ica_signals", "time", {n / 50 for n in range(50)}),
}


def run_notebook(name, parameters, output_directory, *options):
    arguments = [name, "--parameters", parameters, "--output-directory", output_directory, *options]
    with contextlib.chdir(ROOT):
        main(["notebook", *map(str, arguments)])


@pytest.mark.parametrize("name", RUNS)
def test_a_notebook_obeys_other_parameters(name, tmp_path, without_kernel):
    parameters, table, column, values = RUNS[name]
    run_notebook(name, parameters, tmp_path)
    assert set(pd.read_csv(tmp_path / f"results/{table}.csv")[column]) == values
    assert not list(tmp_path.glob("**/*.tex"))
    rendered = nbformat.read(tmp_path / f"notebooks/rendered/{name}.ipynb", 4)
    assert "**Finding" not in rendered.cells[0].source


@pytest.mark.parametrize(
    ("few", "verdict"), [(1, "does not hold"), (3, "holds in part"), (40, "holds")]
)
def test_a_verdict_and_its_sentence_follow_the_parameters(tmp_path, few, verdict, without_kernel):
    run_notebook("03_series_truncation", f"few={few}", tmp_path)
    claim = pd.read_csv(tmp_path / "results/claims_03.csv").set_index("key").loc["few_terms"]
    terms = [(math.comb(2 * n, n) / 4**n) ** 2 / (2 * n - 1) for n in range(1, few + 1)]
    assert claim.verdict == verdict
    assert (
        f"n = {few} the series is off by up to {(1 - sum(terms)) * math.pi / 2 - 1:.1%}"
        in claim.measured
    )


def test_two_speakers_an_added_estimator_and_a_long_temporary_directory(tmp_path, monkeypatch):
    for name, speaker in (("o'brien", "allison"), ("$a_b%", "carlo")):
        shutil.copytree(ROOT / "data/speech" / speaker, tmp_path / "corpus" / name)
    (tmp_path / "mine.py").write_text("import numpy as np\nmy_norm = np.hypot\n")
    (temporary_directory := tmp_path / ("x" * 120)).mkdir()
    recording = f"o'brien/{min((ROOT / 'data/speech/allison').iterdir()).name}"
    options = ["--corpus", tmp_path / "corpus", "--estimators", tmp_path / "mine.py"]
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    monkeypatch.setattr(tempfile, "tempdir", None)
    run_notebook("05_real_speech", f"first={recording} pairs=2", tmp_path, *options, "--paper")
    errors = pd.read_csv(tmp_path / "results/speech_one_pair.csv")
    assert list(errors.my_norm) == pytest.approx(list(errors.quadratic), rel=1e-6)
    assert f"{recording} and \\$a\\_b\\%/" in (tmp_path / "results/speech_corpus.tex").read_text()
    claims = pd.read_csv(tmp_path / "results/claims_05.csv")
    assert set(claims.verdict) == {"inconclusive"}
    assert "% (too few speakers for an interval) below" in claims.measured[0]


def test_a_recording_is_not_mixed_with_itself(tmp_path, without_kernel):
    recording = f"allison/{min((ROOT / 'data/speech/allison').iterdir()).name}"
    with pytest.raises(SystemExit, match="would be mixed with itself"):
        run_notebook("05_real_speech", f"first={recording} second={recording}", tmp_path)


def test_a_paper_gets_column_wide_pdfs_and_captions(tmp_path, without_kernel):
    run_notebook("02_ssr_error", "", tmp_path, "--paper")
    pdf = (tmp_path / "figures/fig_5_14_ssr_error.pdf").read_bytes()
    width_points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
    assert width_points / 72 * 25.4 == pytest.approx(86, abs=0.2)
    assert b"/FontFile2" in pdf and b"/Subtype /Image" not in pdf
    caption = (tmp_path / "figures/fig_5_14_ssr_error.tex").read_text()
    assert (
        caption.startswith(r"\caption{An error in the SSR")
        and "(a)~The optimum, $|x_1|$" in caption
    )


def test_an_invalid_parameter_names_its_cell_and_writes_nothing(tmp_path):
    with pytest.raises(SystemExit, match=r"05_real_speech.ipynb, cell 4: window must be one of"):
        run_notebook("05_real_speech", "window=Square", tmp_path)
    assert not list(tmp_path.iterdir())


def test_notebooks_are_stored_clean_and_rendered_from_the_same_cells():
    rendered = list(ROOT.glob("notebooks/rendered/*.ipynb"))
    assert sum(path.stat().st_size for path in rendered) < 10e6
    assert len(rendered) == len(list(ROOT.glob("notebooks/*.ipynb")))
    for path in rendered:
        source = nbformat.read(ROOT / "notebooks" / path.name, 4).cells
        assert not any(cell.get("outputs") for cell in source)
        cells = nbformat.read(path, 4).cells
        assert "**Question.**" in source[0].source and "**Finding" in source[0].source
        code = [[x.source for x in y if x.cell_type == "code"] for y in (cells, source)]
        assert code[0] == code[1]
        assert not any(has_tag(cell, "live") for cell in cells)
        assert not [
            o for cell in cells for o in cell.get("outputs", []) if o.output_type == "stream"
        ]
