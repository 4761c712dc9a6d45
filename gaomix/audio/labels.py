"""Who spoke when, as RTTM and as Audacity labels."""

import codecs
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gaomix.errors import InputError

_MAX_FILE_BYTES = 100 << 20
_RTTM_LINE = re.compile(r"^[ \t]*SPEAKER\s", re.MULTILINE)
# pyannote reads RTTM with pandas, which takes these fields for missing values.
_MISSING_VALUE = re.compile(r"NA|<NA>|#NA|NULL|null|None|-?NaN|-?nan|-?1\.#(IND|QNAN)|#?N/A|n/a")


class SpeakerSegment[Speaker](NamedTuple):
    """A time range in which ``speaker`` speaks, in seconds from the start of the recording."""

    start: float
    end: float
    speaker: Speaker


def escape_rttm_field(name: str) -> str:
    """Return ``name`` as one RTTM field: whitespace and double quotes become underscores."""
    field = re.sub(r'[\s"\ud800-\udfff]', "_", name)
    return f"{field}_" if _MISSING_VALUE.fullmatch(field) else field


def format_rttm(segments: Iterable[SpeakerSegment[str]], recording_name: str) -> str:
    """Return the text of an RTTM file."""
    return "".join(
        f"SPEAKER {escape_rttm_field(recording_name)} 1 {start:.3f} {end - start:.3f} "
        f"<NA> <NA> {escape_rttm_field(speaker)} <NA> <NA>\n"
        for start, end, speaker in segments
    )


def format_audacity_labels(segments: Iterable[SpeakerSegment[str]]) -> str:
    """Return the text of an Audacity label file. Tabs and line breaks in a name become spaces."""
    return "".join(
        f"{start:.6f}\t{end:.6f}\t{re.sub(r'\s', ' ', speaker)}\n"
        for start, end, speaker in segments
    )


def read_labels(path: Path, recording_name: str) -> list[SpeakerSegment[str]]:
    """Read Audacity labels or RTTM, whatever the extension. Point labels are ignored.

    ``recording_name`` selects the lines of an RTTM file that covers several recordings.
    """
    text = _read_text(path)
    is_rttm = bool(_RTTM_LINE.search(text))
    recordings: dict[str, list[SpeakerSegment[str]]] = {}
    for line_number, line in enumerate(text.splitlines(), 1):
        # Audacity puts a label's frequency range on a second line, after a backslash.
        if not line.strip() or line.startswith("\\") or (is_rttm and not _RTTM_LINE.match(line)):
            continue
        try:
            recording, segment = _parse_rttm_line(line) if is_rttm else _parse_audacity_line(line)
        except ValueError:
            expected = "an RTTM record" if is_rttm else "an Audacity label (start, end, name)"
            raise InputError(f"{path}, line {line_number}, is not {expected}") from None
        if not 0 <= segment.start <= segment.end < math.inf:
            raise InputError(
                f"{path}, line {line_number}, has an invalid time range: "
                f"{segment.start:g} to {segment.end:g} s"
            )
        if segment.start < segment.end:
            if not segment.speaker:
                raise InputError(f"{path}, line {line_number}, has no speaker name")
            recordings.setdefault(recording, []).append(segment)
    if not recordings:
        raise InputError(f"{path} holds no labelled time ranges")
    key = escape_rttm_field(recording_name) if len(recordings) > 1 else next(iter(recordings))
    if key not in recordings:
        raise InputError(f"{path} covers {len(recordings)} recordings, and none is named {key}")
    return recordings[key]


def _read_text(path: Path) -> str:
    """Decode UTF-8, or UTF-16 with a byte order mark, as Windows tools write it."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise InputError(f"{path} is over {_MAX_FILE_BYTES >> 20} MB, the limit for labels")
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a label file in UTF-8 or UTF-16") from None


def _parse_rttm_line(line: str) -> tuple[str, SpeakerSegment[str]]:
    _, recording, _, start, duration, _, _, speaker, *_ = line.split()
    return recording, SpeakerSegment(float(start), float(start) + float(duration), speaker)


def _parse_audacity_line(line: str) -> tuple[str, SpeakerSegment[str]]:
    """Audacity names no recording. Some locales write its times with a decimal comma."""
    fields = line.split(maxsplit=2)
    start, end = (float(field.replace(",", ".")) for field in fields[:2])
    return "", SpeakerSegment(start, end, "".join(fields[2:]).strip())
