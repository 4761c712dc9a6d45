"""Check what FFmpeg does not report: a container's size fields, and Ogg's page headers."""

import io
import math
import os
import re
import struct
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from gaomix.audio.trailers import count_trailer_bytes
from gaomix.errors import InputError

# By signature: the offset of the first chunk, the length of an ID, the size field, the alignment
_CHUNK_LAYOUTS = {
    b"RIFF": (12, 4, "<I", 2),
    b"RF64": (12, 4, "<I", 2),
    b"riff": (40, 16, "<Q", 8),  # W64
    b"FORM": (12, 4, ">I", 2),
    b"caff": (8, 4, ">Q", 1),
}
_MATROSKA_SIZE = re.compile(rb"(?s)\x1a\x45\xdf\xa3.{,60}\x18\x53\x80\x67\x01(\0.{6})")
_ASF_OR_AVI_SIZE = re.compile(
    rb"(?s)\x30\x26\xb2\x75.*?\xa1\xdc\xab\x8c.{36}(.{8})|RIFF(.{3}[^\xff])AVI "
)
_SPHERE_FIELDS = re.compile(
    rb"(?s)NIST_1A\s+(\d+)(?=.*sample_count -i (\d+))(?=.*channel_count -i (\d+))"
    rb"(?=.*sample_n_bytes -\w+ (\d+))"
)
_METADATA = re.compile(
    rb"(?s)(?:LIST|id3 |ID3 |bext|iXML|_PMX|cue |smpl|NAME|ANNO|MARK|info|list)(?:\0\0|...\0|/\x91)"
    rb"|ID3[\2-\4]\0\0|APETAGEX|TAG.{125}\Z"
)
_METADATA_SEARCH_SIZE = 1 << 22
_BIT_REVERSAL = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class CheckedFile(NamedTuple):
    """What FFmpeg should open, a path or a repaired file, and a chained Ogg's total length."""

    source: str | io.FileIO
    chain_sample_count: int


@contextmanager
def open_checked_file(path: str) -> Iterator[CheckedFile]:
    """Refuse a truncated file, and repair a stale header."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(_ContainerFile(path))
            file.check_header()
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        source = file if file.repaired_header else str(Path(path).absolute())
        yield CheckedFile(source, file.chain_sample_count)


class _ContainerFile(io.FileIO):
    """A file that reads with ``repaired_header`` in place of its first bytes, up to ``_end``."""

    repaired_header, chain_sample_count, _end = b"", 0, sys.maxsize

    def read(self, size: int | None = -1) -> bytes:
        offset, data = self.tell(), super().read(size)
        data = data[: max(0, self._end - offset)]
        replacement = self.repaired_header[offset : offset + len(data)]
        return replacement + data[len(replacement) :]

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def check_header(self) -> None:
        """Refuse a truncated file, and set ``repaired_header`` if the header is stale."""
        head, file_size, declared_size = self.read(4096), self.seek(0, os.SEEK_END), 0
        if not head:
            raise InputError(f"{self.name} is empty")
        if head.startswith(b"RIFX"):  # FFmpeg would decode it as little-endian
            raise InputError(f"{self.name} is a big-endian WAV, which is not supported: use FLAC")
        if head.startswith(b"OggS"):
            self._check_ogg_pages()
        elif match := _MATROSKA_SIZE.match(head):
            declared_size = match.end() + int.from_bytes(match[1])
        elif match := _ASF_OR_AVI_SIZE.match(head):
            declared_size = int.from_bytes(match[1] or match[2], "little")
        elif head[:4] in _CHUNK_LAYOUTS:
            declared_size = self._check_sample_chunk(head[:4], file_size)
        elif head.startswith(b".snd") and len(head) >= 12:
            start, size = struct.unpack_from(">II", head, 4)
            if (end := start + size * (size < 2**32 - 1)) < file_size:  # all ones: an unknown size
                self._find_end(lambda _: head[:8] + b"\xff" * 4, start, end)
        elif head.startswith(b"NIST_1A") and (match := _SPHERE_FIELDS.match(head)):
            start, *factors = map(int, match.groups())
            if b"embedded" not in head and (end := start + math.prod(factors)) < file_size:
                self._find_end(lambda _: head[:8], start, end)
        if declared_size > file_size:
            raise InputError(
                f"{self.name} is truncated: it holds {file_size:,} of {declared_size:,} bytes"
            )
        self.seek(0)

    def _check_ogg_pages(self) -> None:
        """Require a valid CRC on each page, and the end-of-stream flag on the last one."""
        offset, is_complete, part_lengths = 0, False, []
        while len(header := self._read_at(offset, 27)) == 27 and header.startswith(b"OggS"):
            segment_sizes = self.read(header[26])
            page = header[:22] + bytes(4) + header[26:] + segment_sizes
            page += self.read(sum(segment_sizes))
            # Ogg's CRC-32 is zlib's with the opposite bit order and no inversion.
            crc = zlib.crc32(page.translate(_BIT_REVERSAL), 0xFFFFFFFF) ^ 0xFFFFFFFF
            if crc.to_bytes(4).translate(_BIT_REVERSAL) != header[22:26]:
                raise InputError(f"{self.name} is truncated or damaged: bad CRC at byte {offset:,}")
            if is_complete and header[5] & 2:  # a stream begins after another has ended
                part_lengths.append(0)
            part_lengths[-1:] = [max(0, int.from_bytes(header[6:14], "little", signed=True))]
            offset, is_complete = offset + len(page), bool(header[5] & 4)
        self.chain_sample_count = sum(part_lengths) if len(part_lengths) > 1 else 0
        if not is_complete:
            raise InputError(f"{self.name} is truncated or damaged: it has no end-of-stream page")

    def _check_sample_chunk(self, signature: bytes, file_size: int) -> int:
        """Return the end offset of the samples, after repairing a stale size; 0 if not found."""
        start, id_length, field, alignment = _CHUNK_LAYOUTS[signature]
        chunk = struct.Struct(f"{field[0]}{id_length}s{field[1]}")
        overhead = chunk.size if signature == b"riff" else 0  # W64's sizes include the header
        chunk_id, size = signature, 0
        while chunk_id[:4] not in (b"data", b"SSND"):
            start += size + -size % alignment + chunk.size
            if start > file_size or not any(chunk_id):
                return 0
            chunk_id, size = chunk.unpack(self._read_at(start - chunk.size, chunk.size))
            size = max(0, size - overhead)
        field_offset = start - chunk.size + id_length
        if signature == b"RF64":
            field, field_offset, size = "<Q", 28, int.from_bytes(self._read_at(28, 8), "little")
        bit_count = 8 * struct.calcsize(field)
        if start + size > file_size and size >> (bit_count - 8) in (0x7F, 0x80, 0xFF):
            size = 0  # a placeholder, from a recorder that streams
        end = start + size
        if end >= file_size:
            return end

        # The size is right if another chunk follows.
        following = self._read_at(end + -size % alignment, chunk.size).ljust(chunk.size, b"\xff")
        if following.startswith(signature) and size:
            raise InputError(
                f"{self.name} is several files joined, at byte {end:,}: split it there"
            )
        if size and re.match(rb"\w[\w ]{3}", following) and chunk.unpack(following)[1] < file_size:
            return end

        def build_header(end: int) -> bytes:
            header, max_size = bytearray(self._read_at(0, start)), 2**bit_count - 1
            struct.pack_into(field, header, field_offset, min(end - start + overhead, max_size))
            if signature in (b"riff", b"FORM"):  # FFmpeg also reads the size of their outer chunk
                struct.pack_into(
                    field, header, id_length, min(end - chunk.size + overhead, max_size)
                )
            return bytes(header)

        self._find_end(build_header, start, end, -size % alignment)
        return self._end

    def _find_end(
        self, build_header: Callable[[int], bytes], start: int, declared_end: int, padding: int = 0
    ) -> None:
        """End the file after its last sample: a stale header declares too few of them."""
        tail_start = max(declared_end, self.seek(0, os.SEEK_END) - _METADATA_SEARCH_SIZE)
        tail = _METADATA.split(self._read_at(tail_start, _METADATA_SEARCH_SIZE), maxsplit=1)[0]
        end = tail_start + len(tail)
        if start < declared_end == tail_start and not any(tail[padding:]):
            end = declared_end
        elif end > start:
            self.repaired_header, self._end = build_header(end), end
            if byte_count := count_trailer_bytes(self, tail[padding:], end - declared_end):
                message = (
                    f"{self.name} ends in {byte_count:,} bytes that are not audio; they are ignored"
                )
                warnings.warn(message, stacklevel=1)
                end -= byte_count
        if end == start:
            raise InputError(f"{self.name} is empty: it holds no samples")
        self.repaired_header, self._end = build_header(end), end

    def _read_at(self, offset: int, size: int) -> bytes:
        self.seek(offset)
        return self.read(size)
