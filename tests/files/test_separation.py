import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from pyannote.database.util import load_rttm

import gaomix
from gaomix.files.summary import convert_to_json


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


def test_flac_does_not_clip_and_replaces_the_wav_outputs(clip):
    gaomix.write_wav("a.wav", 100 * clip, 8000)
    gaomix.separate_file("a.wav", "out")
    result = gaomix.separate_file("a.wav", "out", format="flac", force=True)
    assert set(result.paths) == set(Path("out").iterdir())
    total = sum(soundfile.read(path)[0] for path in Path("out").glob("*.flac"))
    assert_allclose(total, result.summary["gain"] * 100 * clip, atol=1e-5)


def test_a_rerun_skips_only_complete_outputs_of_the_same_job(clip):
    first = gaomix.separate_file("a.wav", "out")
    second = gaomix.separate_file(Path("a.wav").rename("b.wav"), "out")
    assert (first.skipped, second.skipped, second.segments) == (False, True, first.segments)
    first.background_path.unlink()
    assert not gaomix.separate_file("b.wav", "out").skipped
    assert first.background_path.exists()
    with pytest.raises(gaomix.InputError, match="other options"):
        gaomix.separate_file("b.wav", "out", format="flac")
    gaomix.write_wav("b.wav", -clip, 8000)
    with pytest.raises(gaomix.InputError, match="another input"):
        gaomix.separate_file("b.wav", "out")


def test_a_rerun_keeps_edited_files(clip):
    result = gaomix.separate_file("a.wav", "out")
    result.labels_path.write_text("edited")
    assert gaomix.separate_file("a.wav", "out").skipped
    os.truncate(result.background_path, 100)
    with pytest.raises(gaomix.InputError, match="background.wav already exists"):
        gaomix.separate_file("a.wav", "out")
    result.background_path.unlink()
    with pytest.raises(gaomix.InputError, match="labels.txt already exists"):
        gaomix.separate_file("a.wav", "out")
    os.truncate("out/speaker-1.wav", 100)
    assert gaomix.separate_file("a.wav", "out", format="flac", force=True).removed_paths == []


@pytest.mark.parametrize("content", ["", "[]", '{"speakers": 1}'])
def test_a_foreign_summary_is_not_replaced(clip, content):
    Path("summary.json").write_text(content)
    with pytest.raises(gaomix.InputError, match="summary.json already exists"):
        gaomix.separate_file("a.wav", ".")


def test_an_earlier_output_that_is_now_the_input_is_kept(clip):
    gaomix.separate_file("a.wav", "out")
    result = gaomix.separate_file("out/speaker-1.wav", "out", format="flac", force=True)
    assert result.removed_paths == [Path("out/background.wav")]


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
