"""Score separated speech that is given as files, directories or arrays."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from gaomix.audio.atomic import PathLike
from gaomix.audio.discovery import list_audio_files
from gaomix.audio.reading import Audio, open_audio, read_audio
from gaomix.audio.validation import validate_rate, validate_signal
from gaomix.errors import InputError
from gaomix.files.naming import BACKGROUND_NAME
from gaomix.scoring.separation import Evaluation, score_signals, validate_scored_size

type Signals = PathLike | Iterable[PathLike | ArrayLike]

_MAX_SIGNAL_COUNT = 32


def evaluate(
    references: Signals,
    estimates: Signals,
    sr: int | None = None,
    *,
    mixture: PathLike | ArrayLike | None = None,
) -> Evaluation:
    """Return SI-SDR, its improvement, SDR and STOI, under the permutation of best mean SI-SDR.

    ``references`` and ``estimates`` are each a directory, a file, or a sequence of files or of
    arrays at ``sr`` Hz, such as ``Separation.sources``. The improvement is over ``mixture``, by
    default the sum of the references. The mixture's file in a directory and
    an estimate named ``background`` are ignored. A silent reference is an error.
    """
    mixtures = {} if mixture is None else _name_signals([mixture], "mixture")
    mixture_paths = [x.resolve() for x in mixtures.values() if isinstance(x, Path)]
    targets = _name_signals(references, "references", mixture_paths)
    outputs = _name_signals(estimates, "estimates", mixture_paths)
    return score_signals(
        *(
            {name: _load_signal(name, signal, sr) for name, signal in group.items()}
            for group in (targets, outputs, mixtures)
        )
    )


def _name_signals(signals: Any, role: str, excluded_paths: Iterable[Path] = ()) -> dict[str, Any]:
    """Return the paths and arrays among ``signals`` by name, with directories expanded."""
    is_single = isinstance(signals, str | os.PathLike) or getattr(signals, "ndim", None) == 1
    if not (is_single or isinstance(signals, Iterable)):
        raise InputError(f"{role} must be paths or arrays; got {type(signals).__name__}")
    named: dict[str, Any] = {}
    for index, signal in enumerate([signals] if is_single else signals):
        if not isinstance(signal, str | os.PathLike):
            named[role if role == "mixture" else f"{role}[{index}]"] = signal
        elif role == "mixture" or not Path(signal).is_dir():
            named[str(signal)] = Path(signal)
        else:
            paths = [x for x in list_audio_files(signal) if x.parent == Path(signal)]
            if not paths:
                raise InputError(f"{signal} holds no audio files; subdirectories are not scored")
            named |= {str(x): x for x in paths if x.resolve() not in excluded_paths}
    if role == "estimates":
        named = {name: x for name, x in named.items() if Path(name).stem != BACKGROUND_NAME}
    if not 0 < len(named) <= _MAX_SIGNAL_COUNT:
        raise InputError(f"scoring needs 1 to {_MAX_SIGNAL_COUNT} {role}; got {len(named)}")
    return named


def _load_signal(name: str, signal: Any, sr: int | None) -> Audio:
    """Return a file or an array as ``(channels, samples)`` with its rate."""
    if isinstance(signal, Path):
        with open_audio(signal) as file:
            validate_scored_size(file.channels, file.seconds, file.sr, name)
        samples, rate = read_audio(signal)
        return Audio(samples.reshape(-1, samples.shape[-1]), rate)
    rate = validate_rate(sr)
    return Audio(validate_signal(signal, rate, name), rate)
