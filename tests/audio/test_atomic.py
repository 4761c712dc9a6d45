import os
import subprocess
import sys

import numpy as np
import pytest

import gaomix
from gaomix.audio.atomic import recover_stages, stage_files, validate_outputs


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


_KILLED_RUN = """
import os, pathlib, sys
from gaomix.audio.atomic import stage_files
replace = pathlib.Path.replace
pathlib.Path.replace = lambda *paths: (replace(*paths), os._exit(0))
with stage_files(pathlib.Path(sys.argv[1])) as stage:
    for name in "ab":
        (stage.directory / name).write_text("new")
    stage.publish(["a", "b"], ["c"]) if sys.argv[2] == "True" else os._exit(0)
"""


@pytest.mark.parametrize(
    ("is_committed", "expected"),
    [(False, dict.fromkeys("abc", "old")), (True, dict.fromkeys("ab", "new"))],
)
def test_a_killed_run_is_discarded_or_completed(tmp_path, is_committed, expected):
    for name in "abc":
        (tmp_path / name).write_text("old")
    subprocess.run([sys.executable, "-c", _KILLED_RUN, tmp_path, str(is_committed)], check=True)
    assert any(tmp_path.glob(".gaomix-*.part"))
    recover_stages(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == expected


def test_recovery_keeps_a_stage_that_is_in_use_and_other_directories(tmp_path):
    (other := tmp_path / ".gaomix-notes.part/a").mkdir(parents=True)
    with stage_files(tmp_path) as stage:
        recover_stages(tmp_path)
        assert stage.directory.is_dir() and other.is_dir()


def test_a_failed_write_leaves_no_directory(tmp_path):
    with pytest.raises(KeyError), stage_files(tmp_path / "a/b"):
        raise KeyError
    assert not any(tmp_path.iterdir())
