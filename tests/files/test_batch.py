from pathlib import Path

import pytest

import gaomix
from gaomix.files.batch import plan_batch
from gaomix.files.training import list_training_files


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("a.m4a c", {"a.m4a": "a", "c/b.1.webm": "b.1", "c/d/a.wav": "d/a"}),
        ("c c/a.wav c/../c", {"c/a.wav": "a"}),
        ("c", {"c/a.mp3": "a.mp3", "c/a.wav": "a.wav", "c/b.wav": "b"}),
        ("c d", {"c/a.wav": "c/a", "d/A.wav": "d/A", "d/b.wav": "b"}),
        ("c/x/a.wav d/x/a.wav", {"c/x/a.wav": "c/x/a", "d/x/a.wav": "d/x/a"}),
        ("c", {"c/9:30..wav": "9_30_", "c/nul/a.wav": "_nul/a"}),
        ("c d", {"c/a.mp3": "c/a.mp3", "c/a.wav": "c/a.wav", "d/a.wav": "d/a"}),
    ],
)
def test_each_recording_gets_its_own_directory(tmp_path, monkeypatch, inputs, expected):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, [*expected, "empty/notes.txt"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    errors = []
    plan = plan_batch([*map(Path, inputs.split()), Path("empty")], Path("out"), errors.append)
    assert plan == {Path(path): Path("out", name) for path, name in expected.items()}
    assert list(map(str, errors)) == ["empty holds no audio files"]


def test_no_output_directory_holds_an_input(tmp_path):
    inputs = [tmp_path / "a.wav", tmp_path / "out/a/speaker-1.wav"]
    errors = []
    assert list(plan_batch(inputs, tmp_path / "new/../out", errors.append)) == inputs[1:]
    assert "speaker-1.wav is an input" in str(*errors)


def test_a_scan_leaves_out_outputs_under_any_name(talk):
    for directory in ("out/talk", "other", "."):
        gaomix.separate_file("talk.wav", directory)
        Path(directory, "speaker-1.wav").rename(Path(directory, "alice.wav"))
    gaomix.write_wav("out/talk/excerpt.wav", talk[0, 0], 8000)
    assert plan_batch([Path()], Path("out"), pytest.fail) == {Path("talk.wav"): Path("out/talk")}
    assert list_training_files([Path()]) == [Path("talk.wav"), Path("out/talk/excerpt.wav")]
