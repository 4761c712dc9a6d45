"""Write float WAV files, which cannot clip, and 24-bit FLAC files."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike, write_atomically
from gaomix.audio.validation import validate_rate, validate_signal
from gaomix.errors import InputError

type WriteSamples = Callable[[Floats], object]

FLAC_MAX_SAMPLE = 1 - 2**-23
_FLAC_MAX_CHANNELS = 8
_FLAC_MAX_RATE = 655_350
_FLAC_MAX_ARBITRARY_RATE = 65_535  # a frame header stores higher rates in units of 10 Hz
_MAX_RIFF_BYTES = 2**32 - 1
_WAV_HEADER = struct.Struct("<4sI4s 4sIQQQI 4sIHHIIHHH 4sII 4sI")


@contextmanager
def open_wav_writer(path: Path, sr: int, channels: int) -> Iterator[WriteSamples]:
    """Yield a function that appends ``(channels, samples)`` to a float WAV.

    The file becomes RF64 if it passes 4 GB. libsndfile would need the length in advance for that,
    and it writes the time of day into the header, so that equal runs give different files.
    """
    with path.open("wb") as file:
        file.seek(_WAV_HEADER.size)
        yield lambda samples: file.write(np.ascontiguousarray(samples.T, "<f4"))
        header = _pack_wav_header(sr, channels, file.tell() - _WAV_HEADER.size)
        file.seek(0)
        file.write(header)


def _pack_wav_header(sr: int, channels: int, data_size: int) -> bytes:
    """Return the header of EBU Tech 3306, whose JUNK chunk reserves the space of RF64's sizes."""
    frame_size = 4 * channels
    sizes = (_WAV_HEADER.size - 8 + data_size, data_size, data_size // frame_size)
    is_rf64 = sizes[0] > _MAX_RIFF_BYTES
    riff_size, data_size, frame_count = (0xFFFFFFFF,) * 3 if is_rf64 else sizes
    return _WAV_HEADER.pack(
        *(b"RF64" if is_rf64 else b"RIFF", riff_size, b"WAVE"),
        *((b"ds64", 28, *sizes, 0) if is_rf64 else (b"JUNK", 28, 0, 0, 0, 0)),
        *(b"fmt ", 18, 3, channels, sr, sr * frame_size, frame_size, 32, 0),  # 3: IEEE float
        *(b"fact", 4, frame_count),
        *(b"data", data_size),
    )


@contextmanager
def open_flac_writer(path: Path, sr: int, channels: int) -> Iterator[WriteSamples]:
    """Yield a function that appends ``(channels, samples)`` to a FLAC file. It clips at 1."""
    try:
        with (
            path.open("wb") as raw,
            soundfile.SoundFile(
                raw.fileno(), "w", sr, channels, "PCM_24", format="FLAC", closefd=False
            ) as file,
        ):
            yield lambda samples: file.write(samples.T)
    except soundfile.SoundFileError as error:
        raise OSError(None, "writing failed; is the disk full?", str(path)) from error


def write_wav(path: PathLike, samples: ArrayLike, sr: int) -> None:
    """Write a ``(samples,)`` or ``(channels, samples)`` signal as a float WAV.

    Float samples have full scale at 1. Integer samples are PCM, with the full scale of their
    type: int16 is divided by 32,768, and unsigned types are centred first.
    """
    sr = validate_rate(sr)
    signal = validate_signal(samples, sr, "samples")
    if max(float(signal.max()), -float(signal.min())) > float(np.finfo(np.float32).max):
        raise InputError("samples holds values outside the range of float32")
    with (
        write_atomically(path) as temporary_path,
        open_wav_writer(temporary_path, sr, len(signal)) as write,
    ):
        write(signal)


def validate_flac_format(sr: int, channels: int, name: str) -> None:
    """Refuse, before any work, a recording ``name`` whose outputs FLAC cannot hold."""
    if channels > _FLAC_MAX_CHANNELS:
        raise InputError(
            f"{name} has {channels} channels, and FLAC holds at most {_FLAC_MAX_CHANNELS}; use WAV"
        )
    if sr > _FLAC_MAX_RATE or (sr > _FLAC_MAX_ARBITRARY_RATE and sr % 10):
        raise InputError(f"{name} has a sample rate of {sr:,} Hz, which FLAC cannot hold; use WAV")
