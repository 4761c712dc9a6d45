import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyannote.database.util import load_rttm

import gaomix
from gaomix.files.manifest import convert_to_json
from tests.files.outputs import read_files, read_outputs


@pytest.fixture
def clip(tmp_path, monkeypatch, sources):
    monkeypatch.chdir(tmp_path)
    gaomix.write_wav("a.wav", sources[0, :6000], 8000)
    return sources[0, :6000]


def test_the_labels_agree_in_every_format(clip, sources):
    mixture = np.pad(sources[0], (0, 8000)) + np.pad(sources[1], (8000, 0))
    gaomix.write_wav("my talk.wav", mixture, 8000)
    result = gaomix.separate_file("my talk.wav", "out")
    assert set(result.paths) == set(Path("out").iterdir())
    expected = [(x, y, f"speaker-{n + 1}") for x, y, n in gaomix.separate(mixture, 8000).segments]
    assert result.segments == expected
    rows = [line.split("\t") for line in result.labels_path.read_text().splitlines()]
    assert [(float(start), float(end), name) for start, end, name in rows] == expected

    annotation, summary = load_rttm(result.rttm_path)["my_talk"], result.summary
    assert json.loads(result.summary_path.read_text()) == summary
    assert {x["name"]: x["seconds"] for x in summary["speakers"]} == pytest.approx(
        dict(annotation.chart())
    )
    share = annotation.get_overlap().duration() / annotation.get_timeline().duration()
    assert summary["overlap_share"] == pytest.approx(share, abs=1e-4)
    assert share == pytest.approx(3 / 5, abs=0.15)


def test_flac_does_not_clip_and_replaces_the_wav_outputs(talk):
    talk *= 100
    gaomix.separate_file("talk.wav", "out")
    result = gaomix.separate_file("talk.wav", "out", format="flac", force=True)
    assert set(result.paths) == set(Path("out").iterdir())
    assert result.summary["gain"] == pytest.approx(1 / np.abs(talk).max())
    assert_allclose(list(read_outputs(result).values()), result.summary["gain"] * talk, atol=3e-7)


def test_equal_runs_give_equal_bytes(talk):
    for directory in ("a", "b"):
        gaomix.separate_file("talk.wav", directory, export="eaf,textgrid")
    assert read_files("a") == read_files("b")


def test_silence_gives_empty_labels_and_a_warning_for_each_model(clip, pair):
    gaomix.write_wav("a.wav", 0 * clip, 8000)
    with pytest.warns(UserWarning, match="speaker-1 matches no speaker"):
        result = gaomix.separate_file("a.wav", "out", pair[0])
    assert (result.rttm_path.read_text(), result.summary["overlap_share"]) == ("", 0)
    assert result.summary["ssr_db"] is None


def test_any_option_fits_in_the_summary():
    options = [np.hypot, lambda a, b: a, np.int64(2), gaomix.decoder.Tuning(5, 48)]
    expected = ["<function hypot>", "<function <lambda>>", 2, {"sharpness": 5, "candidates": 48}]
    assert convert_to_json(options) == expected
