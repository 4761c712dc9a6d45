"""Train a speaker model from audio files."""

from collections.abc import Sequence
from pathlib import Path

from gaomix.api import TrainingRecording, build_model, prepare_recording
from gaomix.audio.atomic import stage_files, validate_outputs
from gaomix.audio.discovery import list_audio_files
from gaomix.audio.reading import count_tracks, read_audio
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.errors import InputError
from gaomix.files.manifest import exclude_outputs
from gaomix.parallel import map_in_threads
from gaomix.progress import collect_with_progress
from gaomix.speaker_model import TalkerModel


def train_files(
    inputs: Sequence[Path],
    output_path: Path,
    *,
    track: int | None,
    seed: int,
    force: bool,
    progress: bool,
) -> tuple[TalkerModel, int]:
    """Train on files and directories, and save the model. Return it with the number of files."""
    paths = list_training_files(inputs)
    validate_outputs([output_path], paths, force=force)
    if track not in (None, 1) and all(count_tracks(path) == 1 for path in paths):
        raise InputError(f"{paths[0]} has no audio track {track}, and no input has several tracks")
    with stage_files(output_path.parent) as stage:
        recordings = read_training_files(paths, track=track, progress=progress)
        name = f"{inputs[0]}" + " and the other inputs" * (len(inputs) > 1)
        model = build_model(recordings, name, seed=seed, progress=progress)
        model.save(stage.directory / output_path.name)
        stage.publish([output_path.name])
    return model, len(paths)


def list_training_files(inputs: Sequence[Path]) -> list[Path]:
    """Expand the directories among ``inputs``. A file that is named twice counts once."""
    paths: dict[Path, Path] = {}
    for given in inputs:
        found = exclude_outputs(list_audio_files(given)) if given.is_dir() else [given]
        if not found:
            raise InputError(f"{given} holds no audio files, other than outputs of gaomix")
        paths |= {path.resolve(): path for path in found}
    return list(paths.values())


def read_training_files(
    paths: Sequence[Path], *, track: int | None = None, progress: bool | None
) -> list[TrainingRecording]:
    """Return the speech of each file. ``track`` applies to the files with several tracks."""

    def read_recording(path: Path) -> TrainingRecording:
        own_track = track if track is not None and count_tracks(path) > 1 else None
        return prepare_recording(*read_audio(path, sr=WIDEBAND_RATE, track=own_track), str(path))

    recordings = map_in_threads(read_recording, paths)
    return collect_with_progress(recordings, "Reading", len(paths), "file", progress)
