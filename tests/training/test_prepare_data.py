import numpy as np
import pytest
import soundfile

from training import prepare_data
from training.data import get_corpus, list_sound_paths, list_speaker_paths


def test_the_packed_data_has_the_documented_layout(data_directory):
    paths = list_speaker_paths(data_directory)
    assert list(map(get_corpus, paths)) == ["first", "first", "second", "second"]
    for path in paths:
        samples, sr = soundfile.read(path)
        assert (samples.shape, sr) == ((80000,), 16000)
        assert samples.std() == pytest.approx(0.05, rel=0.3)
    for kind in ("noise", "music"):
        assert [soundfile.info(x).duration for x in list_sound_paths(data_directory, kind)] == [
            10.5
        ]
    responses = np.load(data_directory / "responses.npy")
    assert (responses.shape, responses[0, 0]) == ((1, 16000), 1)


def test_existing_data_is_not_replaced(data_directory, preparation_options, capsys):
    with pytest.raises(SystemExit):
        prepare_data.main([str(data_directory), *preparation_options])
    assert "is not empty" in capsys.readouterr().err


def test_too_few_speakers_leave_no_data(tmp_path, preparation_options, capsys):
    with pytest.raises(SystemExit):
        prepare_data.main([str(tmp_path / "data"), *preparation_options[:-1]])
    assert "2 speaker(s); training needs 3" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
