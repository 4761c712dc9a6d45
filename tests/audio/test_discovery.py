import os

import pytest

from gaomix import InputError
from gaomix.audio.discovery import list_audio_files


def test_a_scan_includes_audio_and_video_containers(tmp_path):
    expected = ["a.webm", "b.MP4", "c.mkv", "d.wma", "e.mov", "f.wav"]
    for name in [*expected, ".hidden.wav", "labels.txt", "model.npz"]:
        (tmp_path / name).touch()
    assert [path.name for path in list_audio_files(tmp_path)] == expected


def test_an_unreadable_directory_is_reported(tmp_path, monkeypatch):
    def scan_directory(path, scandir=os.scandir):  # permissions do not bind the root user
        if os.path.basename(path) in ("locked", "lost+found"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    for name in ("locked", "lost+found", "open"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.wav").touch()
    monkeypatch.setattr(os, "scandir", scan_directory)
    with pytest.raises(InputError, match="locked cannot be read: Permission denied"):
        list_audio_files(tmp_path)
    errors = []
    assert list_audio_files(tmp_path, errors.append) == [tmp_path / "open/a.wav"]
    assert len(errors) == 1
