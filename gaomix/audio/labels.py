"""Who spoke when, as RTTM and as Audacity labels."""

import codecs
import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gaomix.errors import InputError

_MAX_FILE_BYTES = 100 << 20
_MAX_HEADER_LENGTH = 80  # bounds the backtracking of _HEADER_LINE
_RTTM_LINE = re.compile(r'\W*SPEAKER"?\s', re.IGNORECASE)
# Blank rows, comments, Audacity's frequency ranges, and RTTM's other record types
_IGNORED_LINE = re.compile(
    r'[\s,;"\x1a]*$|\s*"?(# |;;|\\|(SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX'
    r'|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P)"?\s)'
)
_HEADER_LINE = re.compile(
    r"\W*(start|begin|onset)[^\t;,]*?\W+(end|stop|offset)[^\t;,]*?\W+(speaker|name|label)", re.I
)
_RTTM_OPTIONAL_FIELD = re.compile(r"<NA>|-?\d*[.,]\d+")  # a bare integer may end a name
_NUMBER = re.compile(r"[\d.,:\s]+")
_EXTENSION = re.compile(r"\.[a-z][^.]*$")
_UNNAMED_RECORDINGS = (
    "",
    "<NA>",
    "stream",
    "waveform",
)  # pyannote's names for audio without a path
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

    def format_name(name: str) -> str:
        name = re.sub(r"\s", " ", name)
        # A name in quotes is quoted again, since reading removes a spreadsheet's quotes.
        return '"' + name.replace('"', '""') + '"' if re.fullmatch(r' *".*" *', name) else name

    return "".join(f"{start:.6f}\t{end:.6f}\t{format_name(x)}\n" for start, end, x in segments)


def read_labels(
    path: Path, recording_name: str, *, allow_empty: bool = False
) -> list[SpeakerSegment[str]]:
    """Read the labels of the recording whose file has the stem ``recording_name``.

    An RTTM file may cover several recordings. It is refused if that one is not among them.
    """
    recordings = read_label_file(path)
    if not recordings:
        if allow_empty:
            return []
        raise InputError(f"{path} holds no labelled time ranges")
    key = find_recording(recordings, recording_name)
    if (
        key is None
        and len(recordings) == 1
        and (only := next(iter(recordings))) in _UNNAMED_RECORDINGS
    ):
        key = only
    if key is None:
        raise InputError(
            f"{path} labels {', '.join(recordings):.80}, and not {recording_name}; "
            "the second field of an RTTM line must be the recording's file name without extension"
        )
    return recordings[key]


def find_recording(names: Iterable[str], recording_name: str) -> str | None:
    """Return the one among an RTTM's recording ``names`` that means ``recording_name``, or None.

    An exact match comes first. Otherwise letter case and directories do not count, and one of the
    two may have an extension, as in ``talk.wav`` or ``ES2004a.Mix-Headset``.
    """

    def fold_name(name: str) -> str:
        return unicodedata.normalize("NFC", escape_rttm_field(name)).casefold()

    names, expected = list(names), fold_name(recording_name)
    if (exact := escape_rttm_field(recording_name)) in names:
        return exact
    folded = {name: fold_name(re.split(r"[/\\]", name)[-1]) for name in names}
    matches = [
        name
        for name, x in folded.items()
        if expected in (x, _EXTENSION.sub("", x)) or x == _EXTENSION.sub("", expected)
    ]
    return matches[0] if len(matches) == 1 else None


def read_label_file(path: Path) -> dict[str, list[SpeakerSegment[str]]]:
    """Read Audacity labels or RTTM, whatever the extension. Point labels are ignored.

    The result has each recording's segments under its name, which is "" for Audacity labels.
    """
    # Each of several joined files may start with a byte order mark, and lack a final line break.
    text = re.sub(r"(?<=[^\r\n\ufeff])\ufeff", "\n", _read_text(path)).replace("\ufeff", "")
    recordings: dict[str, list[SpeakerSegment[str]]] = {}
    for line_number, line in enumerate(unicodedata.normalize("NFC", text).splitlines(), 1):
        if _IGNORED_LINE.match(line) or _HEADER_LINE.match(line[:_MAX_HEADER_LENGTH]):
            continue
        location, is_rttm = f"{path}, line {line_number},", _RTTM_LINE.match(line)
        try:
            recording, segment = _parse_rttm_line(line) if is_rttm else _parse_audacity_line(line)
        except ValueError:
            expected = (
                "an RTTM record of 10 fields"
                if is_rttm
                else "an Audacity label (start and end in seconds, name)"
            )
            raise InputError(f"{location} is not {expected}: {line!r:.100}") from None
        if not 0 <= segment.start <= segment.end < math.inf:
            raise InputError(
                f"{location} has an invalid time range: {segment.start:g} to {segment.end:g} s"
            )
        if segment.start < segment.end:
            if not segment.speaker:
                raise InputError(f"{location} has no speaker name")
            recordings.setdefault(recording, []).append(segment)
    if "" in recordings and len(recordings) > 1:
        raise InputError(f"{path} mixes Audacity labels and RTTM")
    return recordings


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
    """The <NA> fields around the speaker's name delimit names that contain spaces."""
    _, *fields = line.replace('"', " ").split()
    index = fields.index("<NA>", 4) if "<NA>" in fields[4:-3] else 4
    *recording, _, start, duration = fields[:index]
    speaker, *rest = fields[index + 2 :]
    name = [speaker, *rest[:-2]]
    is_valid = all(map(_RTTM_OPTIONAL_FIELD.fullmatch, rest[-2:])) and "<NA>" not in name[1:]
    if not is_valid:
        raise ValueError(line)
    start_time, speaker = _parse_time(start), "" if speaker == "<NA>" else " ".join(name)
    return "_".join(recording), SpeakerSegment(
        start_time, start_time + _parse_time(duration), speaker
    )


def _parse_audacity_line(line: str) -> tuple[str, SpeakerSegment[str]]:
    """Audacity names no recording. A spreadsheet may add quotes, columns and its own delimiter."""
    rows: list[list[str]] = []
    for delimiter in "\t;,":
        with suppress(csv.Error):
            rows += csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)
    fields = line.split(maxsplit=2)
    rows.append([*fields[:2], *"".join(fields[2:]).split("\t")])
    for row in rows:
        with suppress(ValueError):
            start, end = map(_parse_time, row[:2])
            cells = [re.sub(r"\s", " ", cell).strip(" \0\u200b\x1a") for cell in row[2:]] or [""]
            # A number before another column is a duration, or a time of a joined line.
            if any(_NUMBER.fullmatch(x) and y for x, y in itertools.pairwise(cells[:3])):
                break
            return "", SpeakerSegment(start, end, cells[0])
    raise ValueError(line)


def _parse_time(field: str) -> float:
    """Some locales write a decimal comma."""
    return float(field.replace(",", "."))
