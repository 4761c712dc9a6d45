"""Separate the speakers of a recording, by a neural network or by the HMM of Kapoor's thesis."""

import importlib
from typing import TYPE_CHECKING, Any

from gaomix.errors import InputError

if TYPE_CHECKING:
    from gaomix.api import separate, train
    from gaomix.audio.labels import SpeakerSegment
    from gaomix.audio.reading import read_audio
    from gaomix.audio.writing import write_wav
    from gaomix.files.correction import correct
    from gaomix.files.evaluation import evaluate
    from gaomix.files.manifest import SeparatedFiles
    from gaomix.files.separation import separate_file
    from gaomix.scoring.diarization import DiarizationEvaluation
    from gaomix.scoring.separation import Evaluation
    from gaomix.separators.base import Separation
    from gaomix.speaker_model import TalkerModel, load_model

__all__ = [
    "DiarizationEvaluation",
    "Evaluation",
    "InputError",
    "SeparatedFiles",
    "Separation",
    "SpeakerSegment",
    "TalkerModel",
    "correct",
    "evaluate",
    "load_model",
    "read_audio",
    "separate",
    "separate_file",
    "train",
    "write_wav",
]
_MODULES = {
    "DiarizationEvaluation": "scoring.diarization",
    "Evaluation": "scoring.separation",
    "SeparatedFiles": "files.manifest",
    "Separation": "separators.base",
    "SpeakerSegment": "audio.labels",
    "TalkerModel": "speaker_model",
    "correct": "files.correction",
    "evaluate": "files.evaluation",
    "load_model": "speaker_model",
    "read_audio": "audio.reading",
    "separate": "api",
    "separate_file": "files.separation",
    "train": "api",
    "write_wav": "audio.writing",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that ``gaomix --help`` does not wait for numba."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("gaomix")
    if name == "decoder":
        return importlib.import_module("gaomix.decoder")
    if name not in _MODULES:
        raise AttributeError(f"module 'gaomix' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gaomix.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
