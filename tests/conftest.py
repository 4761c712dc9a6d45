from pathlib import Path

import pytest

from gaomix.study.cache import get_model
from gaomix.study.datasets.corpus import find_speakers
from gaomix.study.datasets.trials import make_trials, split_speech

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def speech():
    speakers = {speaker.name: speaker for speaker in find_speakers(ROOT / "data/speech")}
    return {name: split_speech(speakers[name]) for name in ("allison", "carlo", "june")}


@pytest.fixture(scope="session")
def models(speech):
    return {name: get_model(part, 0) for name, part in speech.items()}


@pytest.fixture(scope="session")
def pair(models):
    return models["allison"], models["carlo"]


@pytest.fixture(scope="session")
def sources(speech):
    """Held-out speech of the two speakers in `pair`, at 0 dB and an ordinary level."""
    return 0.05 * make_trials([speech["allison"], speech["carlo"]], "test", 1)[0].clips


@pytest.fixture(scope="session")
def model_files(pair, tmp_path_factory):
    paths = [tmp_path_factory.mktemp("models") / f"{name}.npz" for name in ("allison", "carlo")]
    for model, path in zip(pair, paths, strict=True):
        model.save(path)
    return paths
