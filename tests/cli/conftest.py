import shutil

import pytest

import gaomix
from gaomix.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, model_files, sources):
    monkeypatch.chdir(tmp_path)
    for path in model_files:
        shutil.copy(path, tmp_path)
    gaomix.write_wav("mix.wav", sources.sum(axis=0), 8000)

    def run(command):
        status = main([*command.split(), "--quiet"])
        out, err = capsys.readouterr()
        assert (status, err.count("\n")) in [(0, 0), (1, 1)]
        return err or out

    return run
