"""Tell samples from other bytes, where a file goes on past the length that its header declares.

A recorder that crashed leaves samples there. An upload or a tagger leaves text or binary data.
"""

import codecs
import re
import string
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
import soundfile

from gaomix.arrays import Floats

_TEXT_BYTES = string.printable.encode()
_MIN_TEXT_LENGTH = 16  # bytes; a shorter run at the end of samples may be chance
_SAMPLE_SIZES = {"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3}
_SAMPLE_SIZES |= {"PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_MAX_SAMPLE_COUNT = 1 << 22  # examined at the end of the file
_MIN_FRAME_COUNT = 64  # fewer plausible frames before a trailer are chance
_MAX_OUTLIER_SHARE = 0.15
_MIN_SPECTRAL_FLATNESS = 0.3  # white noise has 0.56


def count_trailer_bytes(file: BinaryIO, tail: bytes, undeclared_size: int) -> int:
    """Return how many bytes at the end of ``file`` are not samples.

    The header of ``file`` must cover all its bytes, of which the original header did not declare
    the last ``undeclared_size``. ``tail`` holds those, or as many of the last ones as are known.
    """
    if len(tail) > undeclared_size - 8 and _is_text(tail):  # up to 7 bytes align a chunk
        return undeclared_size
    text_length = len(tail) - len(tail.rstrip(_TEXT_BYTES))
    file.seek(0)
    # soundfile's callbacks swallow a KeyboardInterrupt, which a thread does not receive.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_measure_trailer, file, text_length, undeclared_size).result()


def _is_text(data: bytes) -> bool:
    """Tell whether ``data`` is printable UTF-8, or ASCII in UTF-16 with a byte order mark."""
    is_utf16 = data.startswith(codecs.BOM_UTF16_LE)
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    text = re.sub("[\t\r\n\ufeff]", " ", text).rstrip("\0")
    # Almost any two bytes are a character of UTF-16.
    return text.isprintable() and (text.isascii() if is_utf16 else "\ufffd" not in text)


def _is_white(samples: Floats) -> bool:
    """Tell whether the spectrum is flat, as for compressed data and not for speech."""
    power = np.abs(np.fft.rfft((samples - samples.mean()) * np.hanning(len(samples)))) ** 2 + 1e-20
    return np.exp(np.log(power).mean()) / power.mean() > _MIN_SPECTRAL_FLATNESS


def _measure_trailer(file: BinaryIO, text_length: int, undeclared_size: int) -> int:
    """Find the point after which the steps between samples are too large for this recording."""
    try:
        sound = soundfile.SoundFile(file)
    except soundfile.SoundFileError:
        return 0  # a codec that only FFmpeg decodes
    with sound:
        if not (sample_size := _SAMPLE_SIZES.get(sound.subtype)):
            return 0
        frame_size, max_count = sample_size * sound.channels, _MAX_SAMPLE_COUNT // sound.channels
        declared_count = max(0, sound.frames - undeclared_size // frame_size)
        start = max(declared_count, sound.frames - max_count)
        # Without declared samples, the first half of the data stands for the recording.
        start = start if start > _MIN_FRAME_COUNT else sound.frames // 2
        offset = sound.seek(max(0, start - max_count))
        samples = sound.read(always_2d=True, dtype="float32")
        is_float = sound.subtype in ("FLOAT", "DOUBLE")
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(samples, axis=0, prepend=samples[:1])).max(axis=1, initial=0)
        known, unknown = np.split(steps, [start - offset])
        largest = np.quantile(known, 0.99) if known.size else 0
        # Other data gives integers all over full scale, and floats of any exponent.
        is_outlier = ~(unknown <= (max(4, 100 * largest) if is_float else max(0.25, largest)))
    count = int(np.argmax(np.cumsum(np.r_[0, _MAX_OUTLIER_SHARE - is_outlier])))
    suspect = samples[start - offset + count :, 0]
    is_trailer = len(suspect) > 0 and (is_float or _is_white(suspect))
    byte_count = len(suspect) * frame_size if is_trailer else 0
    if byte_count and start == declared_count and count < _MIN_FRAME_COUNT:
        return undeclared_size
    if sample_size > 1 and text_length >= _MIN_TEXT_LENGTH:
        return max(byte_count, text_length)
    return byte_count
