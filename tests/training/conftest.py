from pathlib import Path

import numpy as np
import pytest

import gaomix
from training import prepare_data

SPEECH_DIRECTORY = Path(__file__).parents[2] / "data/speech"


@pytest.fixture(scope="session")
def preparation_options(tmp_path_factory):
    """Options for two corpora of two bundled speakers, with a noise, a melody and a response."""
    root, rng = tmp_path_factory.mktemp("corpora"), np.random.default_rng(0)
    speakers = sorted(path for path in SPEECH_DIRECTORY.iterdir() if path.is_dir())[:4]
    for index, speaker in enumerate(speakers):
        (root / f"corpus{index % 2}").mkdir(exist_ok=True)
        (root / f"corpus{index % 2}" / speaker.name).symlink_to(speaker)
    for index in range(3):
        gaomix.write_wav(root / f"noise/{index}.wav", rng.normal(0, 0.1, (2, 28000)), 8000)
    pitches = rng.uniform(200, 900, 21).repeat(4000)
    gaomix.write_wav(root / "music/a.wav", np.sin(2 * np.pi * pitches.cumsum() / 8000), 8000)
    tail = 0.05 * rng.normal(size=4000) * np.exp(-np.arange(4000) / 600)
    gaomix.write_wav(root / "responses/a.wav", np.r_[np.zeros(99), -0.5, tail], 16000)
    options = [f"--{name}={root / name}" for name in ("noise", "music", "responses")]
    corpora = [f"first={root / 'corpus0'}", f"second={root / 'corpus1'}"]
    return [*options, "--max-seconds=5", "--speech", *corpora]


@pytest.fixture(scope="session")
def data_directory(tmp_path_factory, preparation_options):
    directory = tmp_path_factory.mktemp("training") / "data"
    prepare_data.main([str(directory), *preparation_options])
    return directory
