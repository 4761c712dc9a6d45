"""Turn model files, audio files, time ranges and labels into named speakers."""

import hashlib
import math
import numbers
import os
from bisect import bisect_right
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from gaomix.api import (
    build_model,
    compute_model_digest,
    prepare_recording,
    validate_distinct_models,
)
from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike
from gaomix.audio.labels import read_labels
from gaomix.digest import compute_file_digest
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.errors import InputError
from gaomix.files.time_ranges import TimeRange, parse_time_ranges, read_solo_speech
from gaomix.files.training import list_training_files, read_training_files
from gaomix.separators.base import Separator
from gaomix.separators.neural.enrollment import embed_speech
from gaomix.separators.turns import Turn
from gaomix.speaker_model import TalkerModel, load_model

type SpeakerSource = TalkerModel | PathLike | TimeRange
type SpeakerSources = Mapping[str, SpeakerSource | list[SpeakerSource]]

_MAX_ENROLLED_COUNT = 100
_MIN_EMBEDDING_SECONDS = 1.5  # of speech in time ranges; less could match anybody


@dataclass
class Enrollment:
    """A named speaker: a ``model``, or the audio ``paths`` and time ``ranges`` to learn one from.

    ``paths`` and ``label_paths`` also keep the files that it came from, which no output replaces.
    ``learned`` keeps the result of `enroll_speakers`, for the other recordings of a batch.
    """

    name: str
    model: TalkerModel | None = None
    paths: list[Path] = field(default_factory=list)
    ranges: list[TimeRange] = field(default_factory=list)
    label_paths: Sequence[Path] = ()
    learned: TalkerModel | Floats | None = None

    @cached_property
    def sources_digest(self) -> str:
        """A SHA-256 digest of the model or the audio files."""
        if self.model:
            return compute_model_digest(self.model)
        return hashlib.sha256("".join(map(compute_file_digest, self.paths)).encode()).hexdigest()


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
    labels: PathLike | Sequence[PathLike] | None = None,
    recording_name: str = "",
) -> list[Enrollment]:
    """Validate the speaker arguments of `separate_file`, and load the model files among them."""
    enrollments = [_load_enrollment(model, index) for index, model in enumerate(models)]
    if not isinstance(speakers, Mapping | None):
        raise InputError(f"speakers must map names to sources; got {type(speakers).__name__}")
    sources = {x: [*y] if isinstance(y, list) else [y] for x, y in (speakers or {}).items()}
    label_paths = [
        Path(x) for x in ([labels] if isinstance(labels, str | os.PathLike) else labels or ())
    ]
    for start, end, name in sorted(
        {x for y in label_paths for x in read_labels(y, recording_name)}
    ):
        sources.setdefault(name, []).append((start, end))
    if (count := len(enrollments) + len(sources)) > _MAX_ENROLLED_COUNT:
        raise InputError(f"{count} speakers are named; the limit is {_MAX_ENROLLED_COUNT}")
    return enrollments + [_parse_sources(name, x, label_paths) for name, x in sources.items()]


def _load_enrollment(model: TalkerModel | PathLike | Enrollment, index: int) -> Enrollment:
    if isinstance(model, Enrollment):
        return model
    if isinstance(model, TalkerModel):
        return Enrollment(f"speaker-{index + 1}", model)
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"models[{index}] must be a model or its path; got {type(model).__name__}")
    return Enrollment(Path(model).stem, load_model(model), [Path(model)])


def _parse_sources(
    name: str, sources: Sequence[SpeakerSource], label_paths: Sequence[Path]
) -> Enrollment:
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"a speaker's name must be text that is not blank; got {name!r}")
    enrollment = Enrollment(name.strip(), label_paths=label_paths)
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


def enroll_speakers(
    enrollments: Sequence[Enrollment],
    path: Path,
    *,
    method: str,
    recording_track: int | None,
    track: int | None,
    progress: bool | None,
) -> list[TalkerModel | Floats | None]:
    """Return what ``method`` needs of each speaker: an embedding, or a model for the HMM.

    A speaker with too little speech for an embedding gets None, and only their time ranges count.
    Time ranges refer to ``recording_track`` of ``path``. ``track`` is for enrollment files.
    """
    excerpts = []
    if any(x.ranges for x in enrollments):
        excerpts = read_solo_speech(path, [x.ranges for x in enrollments], recording_track)
    named_models = []
    for index, enrollment in enumerate(enrollments):
        name, model = f"speaker {enrollment.name}", enrollment.model or enrollment.learned
        if model is None:
            recordings = read_training_files(enrollment.paths, track=track, progress=progress)
            if enrollment.ranges and _has_speech(excerpts[index]):
                recordings.insert(0, prepare_recording(excerpts[index], WIDEBAND_RATE, name))
            if method == "hmm":
                model = build_model(recordings, name, seed=0, progress=progress)
            elif speech := [x.speech for x in recordings if len(x.speech)]:
                model = embed_speech(speech)
            enrollment.learned = model
        named_models.append((name + "".join(f" ({x})" for x in enrollment.paths[:1]), model))
    validate_distinct_models((name, x) for name, x in named_models if x is not None)
    return [model for _, model in named_models]


def _has_speech(excerpt: Floats) -> bool:
    is_long = excerpt.shape[1] >= _MIN_EMBEDDING_SECONDS * WIDEBAND_RATE
    return is_long and bool((excerpt != excerpt[:, :1]).any())


@dataclass(frozen=True)
class PaddedSeparator:
    """Adds a silent output at each of ``indices``, for the names that ``separator`` lacks."""

    separator: Separator
    indices: Sequence[int]

    def separate_blocks(
        self, blocks: Iterable[Floats], sr: int
    ) -> Generator[Floats, None, list[Turn]]:
        """Implement `Separator`."""
        positions = [index - offset for offset, index in enumerate(self.indices)]
        with closing(self.separator.separate_blocks(blocks, sr)) as outputs:
            try:
                while True:
                    yield np.insert(next(outputs), positions, 0, axis=0)
            except StopIteration as stop:
                turns: list[Turn] = stop.value or []
        return [x._replace(speaker=x.speaker + bisect_right(positions, x.speaker)) for x in turns]
