import os

import numpy as np
import pytest

import gaomix
from gaomix.audio.atomic import validate_outputs


@pytest.mark.parametrize("name", ["a.wav", "new/../a.wav", "hard.wav", "soft.wav", "alias/a.wav"])
def test_an_input_is_refused_under_any_name(tmp_path, name):
    (path := tmp_path / "a.wav").touch()
    (tmp_path / "hard.wav").hardlink_to(path)
    (tmp_path / "soft.wav").symlink_to(path)
    (tmp_path / "alias").symlink_to(tmp_path)
    with pytest.raises(gaomix.InputError, match="is an input"):
        validate_outputs([tmp_path / name], [tmp_path / "missing.wav", path], force=True)


@pytest.mark.parametrize("name", ["a.wav", "new/../a.wav"])
@pytest.mark.parametrize(
    ("create", "message"),
    [
        (os.mkfifo, "FIFO"),
        (os.mkdir, "directory"),
        (lambda path: path.symlink_to("other.wav"), "symbolic link"),
        (lambda path: path.symlink_to("missing.wav"), "symbolic link"),
    ],
)
def test_only_a_regular_file_is_replaced(tmp_path, name, create, message):
    (tmp_path / "other.wav").touch()
    create(tmp_path / "a.wav")
    mode = (tmp_path / "a.wav").lstat().st_mode
    with pytest.raises(gaomix.InputError, match=message):
        validate_outputs([tmp_path / name], [], force=True)
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.write_wav(tmp_path / name, np.zeros(9), 8000)
    assert (tmp_path / "a.wav").lstat().st_mode == mode


def test_an_existing_output_needs_force(tmp_path):
    (tmp_path / "a.wav").touch()
    validate_outputs([tmp_path / "a.wav"], [], force=True)
    with pytest.raises(gaomix.InputError, match="--force"):
        validate_outputs([tmp_path / "new/../a.wav"], [], force=False)
