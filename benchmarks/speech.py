"""The benchmarks' input: by default the bundled speech."""

from pathlib import Path

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.resampling import NARROWBAND_RATE, resample
from gaomix.study.datasets.trials import Speech, draw_speech

BUNDLED_CORPUS = Path(__file__).parent.parent / "data/speech"


def load_speakers(corpus: Path = BUNDLED_CORPUS) -> list[Speech]:
    """Return two speakers of a corpus."""
    return draw_speech(corpus, 2, minutes=10, seed=0)


def mix_speakers(speech: list[Speech], seconds: int, sr: int) -> Floats:
    """Mix the speakers' held-out speech at equal levels, repeated to last ``seconds``."""
    clips = [np.resize(np.concatenate(x.test), seconds * NARROWBAND_RATE) for x in speech]
    return resample(0.05 * np.sum(list(map(normalize_power, clips)), axis=0), NARROWBAND_RATE, sr)
