"""The layout of a directory of training data, which `training.prepare_data` writes.

    CORPUS_SPEAKER.opus   one speaker's utterances, joined
    noise_N.opus          recorded noise
    music_N.opus          music without singing
    responses.npy         measured room responses, one a row

All signals are mono at `SAMPLE_RATE`.
"""

from pathlib import Path

SAMPLE_RATE = 16000
SOUND_KINDS = ("noise", "music")
RESPONSES_NAME = "responses.npy"


def get_corpus(path: Path) -> str:
    """Return the corpus of a speaker's file, or the kind of a sound's file."""
    return path.name.partition("_")[0]


def list_speaker_paths(data_directory: Path) -> list[Path]:
    """List the speakers' files, sorted."""
    paths = [x for x in sorted(data_directory.glob("*.opus")) if get_corpus(x) not in SOUND_KINDS]
    if not paths:
        raise FileNotFoundError(f"{data_directory} holds no speech: run training.prepare_data")
    return paths


def list_sound_paths(data_directory: Path, kind: str) -> list[Path]:
    """List the files of one of `SOUND_KINDS`, sorted."""
    return sorted(data_directory.glob(f"{kind}_*.opus"))
