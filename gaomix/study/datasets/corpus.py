"""Find the speakers and recordings in a directory, and draw seeded samples of them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike
from gaomix.audio.discovery import is_hidden, list_audio_files
from gaomix.audio.reading import read_audio
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.errors import InputError


@dataclass(frozen=True)
class Speaker:
    """One speaker's directory. ``sex`` is "F" or "M" where a SPEAKERS.TXT tells, and else ""."""

    name: str
    directory: Path
    paths: tuple[Path, ...]
    sex: str = ""


class Recording(NamedTuple):
    """One file, and its name inside the corpus."""

    speaker: str
    name: str
    path: Path


def find_speakers(directory: PathLike) -> list[Speaker]:
    """List the speakers of a corpus: one subdirectory each, nested or flat. No audio is read.

    A lone subdirectory is taken for an archive's top directory and entered, unless its files are
    named after it, as one LibriSpeech speaker's are.
    """
    level = Path(directory).absolute()
    sexes: dict[str, str] = {}
    if not level.is_dir():
        raise InputError(f"corpus {directory} is not a directory")
    while True:
        sexes |= _read_sexes(level / "SPEAKERS.TXT")
        speakers = [
            Speaker(child.name, child, tuple(paths), sexes.get(child.name, ""))
            for child in sorted(level.iterdir())
            if not is_hidden(child.name) and (paths := list_audio_files(child))
        ]
        if len(speakers) >= 2:
            return speakers
        if not speakers or all(
            p.name.startswith(f"{speakers[0].name}-") for p in speakers[0].paths
        ):
            found = "only one speaker" if list_audio_files(level) else "no audio"
            raise InputError(
                f"corpus {directory} has {found}; "
                "it needs two or more speakers, a subdirectory each"
            )
        level = speakers[0].directory


def _read_sexes(path: Path) -> dict[str, str]:
    """Read LibriSpeech's ``ID | SEX | ...`` table, if there is one."""
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    rows = ([cell.strip() for cell in line.split("|")] for line in text.splitlines())
    return {row[0]: row[1].upper() for row in rows if row[1:] and row[1].upper() in ("F", "M")}


def get_recording(speaker: Speaker, index: int) -> Recording:
    """Return a speaker's recording number ``index``."""
    path = speaker.paths[index]
    return Recording(speaker.name, path.relative_to(speaker.directory.parent).as_posix(), path)


def find_recording(speakers: Sequence[Speaker], name: str) -> Recording:
    """Return the recording with a name such as ``s1/bbaf2n.wav``."""
    for speaker in speakers:
        if (path := speaker.directory.parent / name) in speaker.paths:
            return get_recording(speaker, speaker.paths.index(path))
    example = get_recording(speakers[0], 0).name
    raise InputError(f"the corpus has no recording {name!r}; its names look like {example!r}")


def sample_pairs(speakers: Sequence[Speaker], count: int, seed: int) -> list[tuple[Recording, ...]]:
    """Draw up to ``count`` distinct pairs of recordings, evenly over the pairs of speakers."""
    rng = np.random.default_rng(seed)

    def draw_pairs(first: Speaker, second: Speaker) -> Iterator[tuple[Recording, ...]]:
        total = len(first.paths) * len(second.paths)
        for n in rng.choice(total, min(total, count), replace=False):
            i, j = divmod(int(n), len(second.paths))
            yield (get_recording(first, i), get_recording(second, j))[:: rng.choice([1, -1])]

    speaker_pairs = list(itertools.combinations(speakers, 2))
    rounds = itertools.zip_longest(
        *(draw_pairs(*speaker_pairs[n]) for n in rng.permutation(len(speaker_pairs)))
    )
    return list(itertools.islice((pair for pairs in rounds for pair in pairs if pair), count))


def sample_group(speakers: Sequence[Speaker], size: int, seed: int) -> list[Recording]:
    """Draw up to ``size`` distinct recordings; a speaker repeats only when all have had a turn."""
    rng = np.random.default_rng(seed)
    turns = [
        [get_recording(speakers[t], n) for n in rng.permutation(len(speakers[t].paths))[:size]]
        for t in rng.permutation(len(speakers))[:size]
    ]
    return [r for turn in itertools.zip_longest(*turns) for r in turn if r][:size]


def read_speech(path: PathLike, *, seconds: float = math.inf, sr: int = NARROWBAND_RATE) -> Floats:
    """Read a corpus file as one channel, the strongest, with no digital silence at its ends."""
    channels = np.atleast_2d(read_audio(path, sr=sr, seconds=seconds).samples)
    speech = np.trim_zeros(channels[channels.var(axis=1, dtype=np.float64).argmax()])
    if len(speech) == 0 or np.ptp(speech) == 0:
        raise InputError(f"{path} is silent")
    return speech


@lru_cache(maxsize=1024)  # a sweep draws the same recording into many pairs
def _read_start(path: Path, modification_time: int, seconds: float, sr: int) -> Floats:
    return read_speech(path, seconds=seconds + 60, sr=sr)[: math.ceil(seconds * sr)].copy()


def read_together(
    recordings: Sequence[Recording], seconds: float, sr: int, *, min_seconds: float = 0.064
) -> Floats:
    """Return ``(recordings, samples)``: cut to one length, each of unit power (Eq. 5.2).

    The length is ``seconds``, or the shortest recording's if that is less.
    """
    signals = [_read_start(x.path, x.path.stat().st_mtime_ns, seconds, sr) for x in recordings]
    for signal, source in zip(signals, recordings, strict=True):
        if len(signal) < round(min_seconds * sr):
            raise InputError(f"{source.path} is shorter than one window of {min_seconds:g} s")
    length = min(round(seconds * sr), *map(len, signals))
    return np.stack([normalize_power(signal[:length]) for signal in signals]).astype(np.float64)
