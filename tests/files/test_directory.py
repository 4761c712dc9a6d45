import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import gaomix
from gaomix.files import separation
from tests.files.outputs import read_files, read_outputs, write_labels

DATA = Path(__file__).parents[1] / "data"


def edit_summary(**changes):
    path = Path("out/summary.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_rerun_skips_only_complete_outputs_of_the_same_job(talk):
    first = gaomix.separate_file("talk.wav", "out")
    first.speaker_paths["speaker-1"].rename("out/ann.wav")
    second = gaomix.separate_file(Path("talk.wav").rename("b.wav"), "out")
    assert (first.skipped, second.skipped, second.segments) == (False, True, first.segments)
    first.background_path.unlink()
    assert not gaomix.separate_file("b.wav", "out").skipped
    assert first.background_path.exists() and Path("out/ann.wav").exists()
    with pytest.raises(gaomix.InputError, match="other options"):
        gaomix.separate_file("b.wav", "out", format="flac")
    gaomix.write_wav("b.wav", talk[0], 8000)
    with pytest.raises(gaomix.InputError, match="another input"):
        gaomix.separate_file("b.wav", "out")


def test_a_rerun_keeps_edited_files(talk):
    result = gaomix.separate_file("talk.wav", "out")
    result.labels_path.write_text("edited")
    with pytest.warns(UserWarning, match="gaomix correct"):
        assert gaomix.separate_file("talk.wav", "out").skipped
    result.background_path.write_text("edited")
    before = read_files("out")
    with pytest.raises(gaomix.InputError, match="background.wav is missing or has been changed"):
        gaomix.separate_file("talk.wav", "out")
    assert read_files("out") == before


@pytest.mark.parametrize("has_earlier_run", [False, True])
def test_force_loses_nothing_of_the_users(talk, has_earlier_run):
    Path("out").mkdir()
    if has_earlier_run:
        gaomix.separate_file("talk.wav", "out", export="eaf")
    names = ["speaker-1.wav", "speaker-1.wav.bak", "speaker-5.wav", "labels.txt", "speakers.eaf"]
    for name in names:
        Path("out", name).write_text(name)
    result = gaomix.separate_file("talk.wav", "out", force=True)
    assert result.backup_paths == [Path("out/speaker-1.wav.2.bak"), Path("out/labels.txt.bak")]
    others = set(Path("out").iterdir()) - set(result.paths)
    assert sorted(path.read_text() for path in others) == sorted(names)


@pytest.mark.parametrize("content", ["", "[]", '{"speakers": 1}'])
def test_a_foreign_summary_is_not_replaced(talk, content):
    Path("summary.json").write_text(content)
    with pytest.raises(gaomix.InputError, match="summary.json already exists"):
        gaomix.separate_file("talk.wav", ".")


def test_a_file_that_appears_during_a_run_is_not_replaced(talk, monkeypatch):
    def format_labels(_):
        Path("out/speaker-2.wav").write_text("mine")
        return ""

    monkeypatch.setattr(separation, "format_audacity_labels", format_labels)
    with pytest.raises(gaomix.InputError, match="speaker-2.wav already exists"):
        gaomix.separate_file("talk.wav", "out")
    assert read_files("out") == {"speaker-2.wav": b"mine"}


def test_an_earlier_output_that_is_now_the_input_is_kept(talk):
    gaomix.separate_file("talk.wav", "out")
    result = gaomix.separate_file("out/speaker-1.wav", "out", format="flac", force=True)
    assert [x.stem for x in result.removed_paths] == ["background", "speaker-2", "speaker-3"]


def test_an_older_releases_outputs_are_redone_unless_they_hold_edits(talk):
    gaomix.separate_file("talk.wav", "out")
    edit_summary(versions={"gaomix": "0.5.0"})
    assert gaomix.separate_file("talk.wav", "out").summary["versions"]["gaomix"] != "0.5.0"
    edit_summary(versions={"gaomix": "0.5.0"})
    write_labels([(0, 3, "ann")])
    gaomix.correct("out")
    with pytest.warns(UserWarning, match="from gaomix 0.5.0"):
        assert gaomix.separate_file("talk.wav", "out").skipped


def test_a_newer_format_is_refused(talk):
    gaomix.separate_file("talk.wav", "out")
    edit_summary(format_version=99)
    with pytest.raises(gaomix.InputError, match="upgrade gaomix"):
        gaomix.correct("out")


@pytest.mark.filterwarnings("ignore:.*from gaomix 0.6.0")
def test_a_directory_of_release_0_6_0_opens_whole(tmp_path, recognizer):
    directory = shutil.copytree(DATA / "output-0.6.0", tmp_path / "out")
    opened = gaomix.correct(directory)
    assert read_files(directory) == read_files(DATA / "output-0.6.0")
    assert set(opened.paths) == set(directory.iterdir())
    before, names = read_outputs(opened), {"speaker-3": "carlo"}
    write_labels([(x, y, names.get(name, "allison")) for x, y, name in opened.segments], directory)
    gaomix.correct(directory)
    result = gaomix.separate_file(
        DATA / "input-0.6.0.flac", directory, format="flac", transcribe=True
    )
    after = read_outputs(result)
    assert_allclose(after["allison"], before["speaker-1"] + before["speaker-2"], atol=3e-7)
    assert result.segments == [(0.1, 3.14, "allison"), (3.16, 5.06, "carlo"), (5.38, 6.34, "carlo")]
    assert set(result.paths) == set(directory.iterdir())
    assert "allison: " in result.transcript_paths["txt"].read_text()
