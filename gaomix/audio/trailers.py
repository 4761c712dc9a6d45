"""Tell samples from other bytes, where a file goes on past the length that its header declares.

A recorder that crashed leaves samples there. An upload or a tagger leaves text or binary data.
"""

import codecs
import string
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
import soundfile

_TEXT_BYTES = string.printable.encode()
_MIN_TEXT_LENGTH = 16  # bytes; a shorter run at the end of samples may be chance
_SAMPLE_SIZES = {"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3}
_SAMPLE_SIZES |= {"PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_MAX_SAMPLE_COUNT = 1 << 22  # examined at the end of the file
_MIN_FRAME_COUNT = 64  # fewer plausible frames before a trailer are chance
_MAX_OUTLIER_SHARE = 0.15


def count_trailer_bytes(file: BinaryIO, tail: bytes, undeclared_size: int) -> int:
    """Return how many bytes at the end of ``file`` are not samples.

    The header of ``file`` must cover all its bytes, of which the original header did not declare
    the last ``undeclared_size``. ``tail`` holds those, or as many of the last ones as are known.
    """
    text_length = len(tail) - len(tail.rstrip(_TEXT_BYTES))
    is_utf16 = tail.startswith(codecs.BOM_UTF16_LE) and tail[2:][1::2].count(0) == len(tail[2:]) / 2
    is_text = text_length == len(tail) or (is_utf16 and not tail[2::2].strip(_TEXT_BYTES))
    if is_text and len(tail) > undeclared_size - 8:  # up to 7 bytes align a chunk
        return undeclared_size
    file.seek(0)
    # soundfile's callbacks swallow a KeyboardInterrupt, which a thread does not receive.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_measure_trailer, file, text_length, undeclared_size).result()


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
    byte_count = (len(unknown) - count) * frame_size
    if byte_count and start == declared_count and count < _MIN_FRAME_COUNT:
        return undeclared_size
    if sample_size > 1 and text_length >= _MIN_TEXT_LENGTH:
        return max(byte_count, text_length)
    return byte_count
