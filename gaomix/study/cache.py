"""Speaker models that notebooks share through ``build/cache/``.

An entry's name is a hash of the speech, the seed and the training code, so it is never stale.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock

import gaomix
from gaomix.api import prepare_recording
from gaomix.arrays import Floats
from gaomix.audio.atomic import write_atomically
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.separators.hmm.training import train_hmm
from gaomix.speaker_model import TalkerModel
from gaomix.study.baselines.nmf import train_dictionary
from gaomix.study.datasets.trials import Speech
from gaomix.study.environment import find_build_directory
lazy from gaomix.study.runner.fingerprint import compute_function_digest


def train_hmm_model(signals: Sequence[Floats], sr: int, *, seed: int) -> TalkerModel:
    """Return the HMM that `gaomix.train` gives, without the cost of the network's embedding."""
    speech = [prepare_recording(signal, sr, "a recording").speech for signal in signals]
    hmm = train_hmm(speech, WIDEBAND_RATE, seed=seed, progress=False)
    return TalkerModel(hmm, sum(map(len, speech)) / WIDEBAND_RATE, None)


def _train_model(signals: Sequence[Floats], sr: int, *, seed: int) -> TalkerModel:
    return gaomix.train(signals, sr, seed=seed, progress=False)


def get_hmm_model(speech: Speech, seed: int) -> TalkerModel:
    """Return `train_hmm_model` of a speaker's training part, from the cache if it is there."""
    return _load_or_train(train_hmm_model, speech, seed)


def get_model(speech: Speech, seed: int) -> TalkerModel:
    """Return `gaomix.train` of a speaker's training part, from the cache if it is there."""
    return _load_or_train(_train_model, speech, seed)


def get_dictionary(speech: Speech, seed: int) -> Floats:
    """Return `train_dictionary` of a speaker's training part, from the cache if it is there."""
    with _lock_entry(train_dictionary, speech, seed) as path:
        if not path.exists():
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                np.savez(file, atoms=train_dictionary(speech.training, speech.sr, seed=seed))
        with np.load(path) as arrays:
            return arrays["atoms"]


def _load_or_train(train: Callable[..., TalkerModel], speech: Speech, seed: int) -> TalkerModel:
    with _lock_entry(train, speech, seed) as path:
        if path.exists():
            return gaomix.load_model(path)
        (model := train(speech.training, speech.sr, seed=seed)).save(path)
        return model


@contextmanager
def _lock_entry(train: Callable[..., object], speech: Speech, seed: int) -> Iterator[Path]:
    """Yield the path for the result of ``train``, while no other process can write it."""
    code = compute_function_digest(train.__module__, train.__name__)
    key = hashlib.sha256(f"{code} {speech.sr} {seed} {list(map(len, speech.training))}".encode())
    for signal in speech.training:
        key.update(signal.tobytes())
    path = find_build_directory() / "cache" / f"{key.hexdigest()[:32]}.npz"
    with FileLock(path.with_suffix(".lock")):
        yield path
