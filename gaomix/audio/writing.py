"""Write float WAV files, which cannot clip, and convert them to FLAC without clipping."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike, write_atomically
from gaomix.audio.reading import open_audio
from gaomix.audio.validation import validate_rate, validate_signal
from gaomix.errors import InputError

_FLAC_MAX_CHANNELS = 8
_FLAC_MAX_RATE = 655_350
_FLAC_MAX_ARBITRARY_RATE = 65_535  # a frame header stores higher rates in units of 10 Hz
_FLAC_MAX_SAMPLE = 1 - 2**-23


@contextmanager
def _open_writer(
    path: PathLike, sr: int, channels: int, container: str, subtype: str
) -> Iterator[Callable[[Floats], None]]:
    """Yield a function that appends samples to a file, which appears only when whole."""
    try:
        with (
            write_atomically(path) as temporary_path,
            open(temporary_path, "wb") as raw,
            soundfile.SoundFile(
                raw.fileno(), "w", sr, channels, subtype, format=container, closefd=False
            ) as file,
        ):
            yield lambda samples: file.write(samples.T)
    except soundfile.SoundFileError as error:
        raise OSError(None, "writing failed; is the disk full?", str(path)) from error


@contextmanager
def open_wav_writer(
    path: PathLike, sr: int, channels: int, seconds: float = 0
) -> Iterator[Callable[[Floats], None]]:
    """Yield a function that appends samples to a float WAV, which appears only when whole.

    Float samples cannot clip. A file that may pass WAV's 4 GB, by ``seconds``, is written as RF64.
    """
    container = "WAV" if 0 < seconds * sr * channels * 4 < 3e9 else "RF64"
    with _open_writer(path, sr, channels, container, "FLOAT") as write:
        yield write


def write_wav(path: PathLike, samples: ArrayLike, sr: int) -> None:
    """Write a ``(samples,)`` or ``(channels, samples)`` signal as a float WAV.

    Float samples have full scale at 1. Integer samples are PCM, with the full scale of their
    type: int16 is divided by 32,768, and unsigned types are centred first.
    """
    sr = validate_rate(sr)
    signal = _convert_to_float32(validate_signal(samples, sr, "samples"))
    with open_wav_writer(path, sr, len(signal), signal.shape[1] / sr) as write:
        write(signal)


def _convert_to_float32(samples: np.ndarray) -> Floats:
    """Return float or PCM samples as float32, with full scale at 1."""
    if samples.dtype.kind == "f":
        if max(float(samples.max()), -float(samples.min())) > float(np.finfo(np.float32).max):
            raise InputError("samples holds values outside the range of float32")
        return samples.astype(np.float32, copy=False)
    bit_count = 8 * samples.itemsize
    if bit_count > 32:
        raise InputError(
            f"samples has dtype {samples.dtype}, which has no PCM full scale: "
            "pass floats, or integers of 8, 16 or 32 bits"
        )
    return (samples / 2 ** (bit_count - 1) - (samples.dtype.kind == "u")).astype(np.float32)


def validate_flac_format(sr: int, channels: int, name: str) -> None:
    """Refuse, before any work, a recording ``name`` whose outputs FLAC cannot hold."""
    if channels > _FLAC_MAX_CHANNELS:
        raise InputError(
            f"{name} has {channels} channels, and FLAC holds at most {_FLAC_MAX_CHANNELS}; use WAV"
        )
    if sr > _FLAC_MAX_RATE or (sr > _FLAC_MAX_ARBITRARY_RATE and sr % 10):
        raise InputError(f"{name} has a sample rate of {sr:,} Hz, which FLAC cannot hold; use WAV")


def convert_to_flac(wav_paths: Sequence[PathLike], flac_paths: Sequence[PathLike]) -> float:
    """Stream the float WAV outputs of one recording to 24-bit FLAC, and return the gain applied.

    All files get the same gain, so they still add up. It is 1 unless a peak passes full scale.
    The FLAC files appear only after all are encoded. The WAV files are kept.
    """
    peak = max(map(_measure_peak, wav_paths))
    gain = 1.0 if peak <= 1 else _FLAC_MAX_SAMPLE / peak
    with ExitStack() as stack:
        for wav_path, flac_path in zip(wav_paths, flac_paths, strict=True):
            with open_audio(wav_path) as file:
                validate_flac_format(file.sr, file.channels, str(wav_path))
                writer = _open_writer(flac_path, file.sr, file.channels, "FLAC", "PCM_24")
                write = stack.enter_context(writer)
                for block in file.read_blocks():
                    write(gain * block)
    return gain


def _measure_peak(path: PathLike) -> float:
    """Return the largest magnitude of a sample in a file."""
    with open_audio(path) as file:
        return max(float(np.abs(block).max()) for block in file.read_blocks())
