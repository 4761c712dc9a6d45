"""Turn model files, audio files, time ranges and labels into named speaker models."""

import math
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gaomix.api import (
    TrainingRecording,
    build_model,
    prepare_recording,
    validate_distinct_models,
)
from gaomix.audio.atomic import PathLike
from gaomix.audio.labels import read_labels
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.errors import InputError
from gaomix.files.time_ranges import TimeRange, parse_time_ranges, read_solo_speech
from gaomix.files.training import list_training_files, read_training_files
from gaomix.speaker_model import MIN_TRAINING_SECONDS, TalkerModel, load_model

type SpeakerSource = TalkerModel | PathLike | TimeRange
type SpeakerSources = Mapping[str, SpeakerSource | list[SpeakerSource]]

_MAX_ENROLLED_COUNT = 100


@dataclass
class Enrollment:
    """A named speaker: a ``model``, or the audio ``paths`` and time ``ranges`` to train one on.

    ``paths`` and ``labels_path`` also keep the files that it came from, which no output replaces.
    """

    name: str
    model: TalkerModel | None = None
    paths: list[Path] = field(default_factory=list)
    ranges: list[TimeRange] = field(default_factory=list)
    labels_path: Path | None = None


def is_model_file(path: Path) -> bool:
    """Tell a model from audio by its extension or, under any other name, its ZIP signature."""
    if path.suffix.lower() == ".npz":
        return not path.is_dir()
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def collect_enrollments(
    models: Sequence[TalkerModel | PathLike | Enrollment],
    speakers: SpeakerSources | None,
    labels: PathLike | None = None,
    recording_name: str = "",
) -> list[Enrollment]:
    """Validate the speaker arguments of `separate_file`, and load the model files among them."""
    enrollments = [_load_enrollment(model, index) for index, model in enumerate(models)]
    if not isinstance(speakers, Mapping | None):
        raise InputError(f"speakers must map names to sources; got {type(speakers).__name__}")
    sources = {x: [*y] if isinstance(y, list) else [y] for x, y in (speakers or {}).items()}
    if labels is not None:
        for start, end, name in sorted(read_labels(Path(labels), recording_name)):
            sources.setdefault(name, []).append((start, end))
    if (count := len(enrollments) + len(sources)) > _MAX_ENROLLED_COUNT:
        raise InputError(f"{count} speakers are named; the limit is {_MAX_ENROLLED_COUNT}")
    labels_path = None if labels is None else Path(labels)
    return enrollments + [_parse_sources(name, x, labels_path) for name, x in sources.items()]


def _load_enrollment(model: TalkerModel | PathLike | Enrollment, index: int) -> Enrollment:
    if isinstance(model, Enrollment):
        return model
    if isinstance(model, TalkerModel):
        return Enrollment(f"speaker-{index + 1}", model)
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"models[{index}] must be a model or its path; got {type(model).__name__}")
    return Enrollment(Path(model).stem, load_model(model), [Path(model)])


def _parse_sources(
    name: str, sources: Sequence[SpeakerSource], labels_path: Path | None
) -> Enrollment:
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"a speaker's name must be text that is not blank; got {name!r}")
    enrollment = Enrollment(name.strip(), labels_path=labels_path)
    for source in sources:
        match source:
            case TalkerModel():
                enrollment.model = source
            case (numbers.Real() as start, numbers.Real() as end):
                enrollment.ranges.append((float(start), float(end)))
            case str() if ranges := parse_time_ranges(source):
                enrollment.ranges += ranges
            case str() | os.PathLike() if os.path.exists(source):
                enrollment.paths += list_training_files([Path(source)])
                if is_model_file(Path(source)):
                    enrollment.model = load_model(source)
            case _:
                raise InputError(
                    f"speaker {name}: {source} is neither an existing file "
                    "nor a time range such as 0:05-0:20"
                )
    if enrollment.model and len(sources) > 1:
        raise InputError(f"speaker {name} has a model, which cannot be combined with other sources")
    for start, end in enrollment.ranges:
        if not 0 <= start < end < math.inf:
            raise InputError(f"speaker {name}: need 0 <= start < end; got {start:g} to {end:g} s")
    return enrollment


def train_enrollments(
    enrollments: Sequence[Enrollment], path: Path, *, track: int | None, progress: bool | None
) -> list[Enrollment]:
    """Return the enrollments, each with a model. Their time ranges refer to the file ``path``."""
    excerpts = []
    if any(x.ranges for x in enrollments):
        excerpts = read_solo_speech(path, [x.ranges for x in enrollments], track)
    trained, named_models = [], []
    for index, enrollment in enumerate(enrollments):
        name, model = f"speaker {enrollment.name}", enrollment.model
        if model is None:
            recordings: list[TrainingRecording] = []
            if enrollment.ranges:
                seconds = excerpts[index].shape[1] / WIDEBAND_RATE
                if seconds < MIN_TRAINING_SECONDS and not enrollment.paths:
                    raise InputError(
                        f"{name} is alone for {seconds:.1f} s of the time ranges; "
                        f"enrollment needs at least {MIN_TRAINING_SECONDS} s"
                    )
                if seconds:
                    recordings.append(prepare_recording(excerpts[index], WIDEBAND_RATE, name))
            recordings += read_training_files(enrollment.paths, progress=progress)
            model = build_model(recordings, name, seed=0, progress=progress)
        trained.append(replace(enrollment, model=model))
        named_models.append((name + "".join(f" ({x})" for x in enrollment.paths[:1]), model))
    validate_distinct_models(named_models)
    return trained
