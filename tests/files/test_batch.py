from pathlib import Path

import pytest

from gaomix import InputError
from gaomix.files.batch import plan_batch


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("a.m4a c", {"a.m4a": "a", "c/b.1.webm": "b.1", "c/d/a.wav": "d/a"}),
        ("c c/a.wav c/../c", {"c/a.wav": "a"}),
        ("c", {"c/a.mp3": "a.mp3", "c/a.wav": "a.wav", "c/b.wav": "b"}),
        ("c d", {"c/a.wav": "c/a", "d/A.wav": "d/A", "d/b.wav": "b"}),
        ("c/x/a.wav d/x/a.wav", {"c/x/a.wav": "c/x/a", "d/x/a.wav": "d/x/a"}),
        ("c d", {"c/a.mp3": "c/a.mp3", "c/a.wav": "c/a.wav", "d/a.wav": "d/a"}),
    ],
)
def test_each_recording_gets_its_own_directory(tmp_path, monkeypatch, inputs, expected):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, [*expected, "empty/notes.txt"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    plan, empty_directories = plan_batch([*map(Path, inputs.split()), Path("empty")], Path("out"))
    assert plan == {Path(path): Path("out", name) for path, name in expected.items()}
    assert empty_directories == [Path("empty")]


def test_no_output_directory_holds_an_input(tmp_path):
    inputs = [tmp_path / "a.wav", tmp_path / "out/a/speaker-1.wav"]
    with pytest.raises(InputError, match="speaker-1.wav is an input"):
        plan_batch(inputs, tmp_path / "new/../out")
