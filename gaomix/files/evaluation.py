"""Score separated speech or speaker labels, given as files, directories or arrays."""

import dataclasses
import filecmp
import os
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from gaomix.audio.atomic import PathLike
from gaomix.audio.discovery import SUFFIXES, list_files
from gaomix.audio.reading import Audio, open_audio, read_audio
from gaomix.audio.validation import validate_rate, validate_signal
from gaomix.errors import InputError
from gaomix.files.label_evaluation import evaluate_labels, is_label_evaluation
from gaomix.files.naming import BACKGROUND_NAME
from gaomix.scoring.diarization import DiarizationEvaluation
from gaomix.scoring.separation import Evaluation, score_signals, validate_scored_size

type Signals = PathLike | Iterable[PathLike | ArrayLike]

_MAX_SIGNAL_COUNT = 32
_MIXTURE_NAMES = ("mixture", "mix")


def evaluate(
    references: Signals,
    estimates: Signals,
    sr: int | None = None,
    *,
    mixture: PathLike | ArrayLike | None = None,
) -> Evaluation | DiarizationEvaluation:
    """Score separated audio, or speaker labels.

    For audio, return SI-SDR, its improvement, SDR and STOI, under the permutation of best mean
    SI-SDR. ``references`` and ``estimates`` are each a directory, a file, or a sequence of files
    or of arrays at ``sr`` Hz, such as ``Separation.sources``. The improvement is over ``mixture``,
    by default the sum of the references. Among several files, the mixture and one named
    ``background`` are not speakers. A silent reference is an error.

    For RTTM files, or directories of them, return the diarization error rate of each recording.
    """
    reference_items = _list_items(references, "references")
    estimate_items = _list_items(estimates, "estimates")
    paths = [[x for x in y if isinstance(x, Path)] for y in (reference_items, estimate_items)]
    if is_label_evaluation(*paths):
        return evaluate_labels(*paths)

    targets = _name_signals(reference_items, "references")
    outputs = _name_signals(estimate_items, "estimates")
    notes = []
    if mixture is None and len(targets) > 1:
        mixture = next((x for x in targets.values() if _has_name(x, _MIXTURE_NAMES)), None)
        notes += [f"{mixture} is taken as the mixture"] * (mixture is not None)
    mixtures: dict[str, Any] = {}
    if isinstance(mixture, str | os.PathLike):
        mixtures[str(mixture)] = mixture = Path(mixture)
    elif mixture is not None:
        mixtures["mixture"] = mixture
    targets = _select_speakers(targets, "references", mixture)
    outputs = _select_speakers(outputs, "estimates", mixture)
    result = score_signals(
        *(
            {name: _load_signal(name, signal, sr) for name, signal in group.items()}
            for group in (targets, outputs, mixtures)
        )
    )
    return dataclasses.replace(result, notes=notes + result.notes)


def _list_items(signals: Any, role: str) -> list[Any]:
    """Return the paths and arrays in ``signals``, which may also be a single one."""
    is_single = isinstance(signals, str | os.PathLike) or getattr(signals, "ndim", None) == 1
    if not (is_single or isinstance(signals, Iterable)):
        raise InputError(f"{role} must be paths or arrays; got {type(signals).__name__}")
    items = [signals] if is_single else signals
    return [Path(x) if isinstance(x, str | os.PathLike) else x for x in items]


def _name_signals(items: list[Any], role: str) -> dict[str, Any]:
    """Return the files and arrays among ``items`` by name, with directories expanded."""
    named: dict[str, Any] = {}
    for index, item in enumerate(items):
        if not isinstance(item, Path):
            named[f"{role}[{index}]"] = item
        elif not item.is_dir():
            named[str(item)] = item
        elif paths := list_files(item, SUFFIXES, recursive=False):
            named |= {str(path): path for path in paths}
        else:
            raise InputError(f"{item} holds no audio files; subdirectories are not scored")
    return named


def _select_speakers(signals: dict[str, Any], role: str, mixture: Any) -> dict[str, Any]:
    """Drop the background's file and, from several signals, the mixture's and its copies."""

    def is_mixture(signal: Any) -> bool:
        is_comparable = all(isinstance(x, Path) and x.is_file() for x in (signal, mixture))
        is_copy = is_comparable and filecmp.cmp(signal, mixture, shallow=False)
        return is_copy or _has_name(signal, _MIXTURE_NAMES)

    speakers = {name: x for name, x in signals.items() if not _has_name(x, [BACKGROUND_NAME])}
    # The mixture alone may be scored, as a baseline.
    speakers = {name: x for name, x in speakers.items() if not is_mixture(x)} or speakers
    if not 0 < len(speakers) <= _MAX_SIGNAL_COUNT:
        raise InputError(f"scoring needs 1 to {_MAX_SIGNAL_COUNT} {role}; got {len(speakers)}")
    return speakers


def _has_name(signal: Any, names: Container[str]) -> bool:
    return isinstance(signal, Path) and signal.stem.lower() in names


def _load_signal(name: str, signal: Any, sr: int | None) -> Audio:
    """Return a file or an array as ``(channels, samples)`` with its rate."""
    if isinstance(signal, Path):
        with open_audio(signal) as file:
            validate_scored_size(file.channels, file.seconds, file.sr, name)
        samples, rate = read_audio(signal)
        return Audio(samples.reshape(-1, samples.shape[-1]), rate)
    rate = validate_rate(sr)
    return Audio(validate_signal(signal, rate, name), rate)
