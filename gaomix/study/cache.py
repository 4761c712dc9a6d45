"""Speaker models that notebooks share through ``build/cache/``.

An entry's name is a hash of the speech, the seed and the training code, so it is never stale.
"""

import hashlib
from pathlib import Path

from filelock import FileLock

import gaomix
from gaomix.digest import compute_digest
from gaomix.speaker_model import TalkerModel
from gaomix.study.datasets.trials import Speech
from gaomix.study.environment import find_build_directory

_PACKAGE = Path(gaomix.__file__).parent
_TRAINING_FILES = ("api.py", "speaker_model.py", "dsp/*.py", "separators/*/*.py", "**/speaker*.npz")


def get_model(speech: Speech, seed: int) -> TalkerModel:
    """Return the model of a speaker's training part. Of two notebooks, the first one trains it."""
    code = compute_digest(
        [x for pattern in _TRAINING_FILES for x in sorted(_PACKAGE.glob(pattern))]
    )
    key = hashlib.sha256(f"{code} {speech.sr} {seed} {list(map(len, speech.training))}".encode())
    for signal in speech.training:
        key.update(signal.tobytes())
    path = find_build_directory() / "cache" / f"{key.hexdigest()[:32]}.npz"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            gaomix.train(speech.training, speech.sr, seed=seed, progress=False).save(path)
    return gaomix.load_model(path)
