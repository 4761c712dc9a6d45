"""Name the output files of a recording."""

import itertools
import ntpath
import os
import re
import unicodedata
from collections.abc import Sequence

from gaomix.audio.labels import escape_rttm_field
from gaomix.errors import InputError

AUDIO_FORMATS = ("wav", "flac")
BACKGROUND_NAME = "background"
RTTM_NAME, LABELS_NAME, SUMMARY_NAME = "speakers.rttm", "labels.txt", "summary.json"
TRANSCRIPT_NAMES = {x: f"transcript.{x}" for x in ("txt", "srt", "vtt", "json")}
EXPORT_NAMES = {"textgrid": "speakers.TextGrid", "eaf": "speakers.eaf"}
_MAX_NAME_BYTES = 240


def name_speakers(enrolled_names: Sequence[str], other_count: int) -> list[str]:
    """Name the enrolled speakers, then the others by position. A position resolves a collision."""
    # Bytes of a file name or an argument that are not UTF-8 cannot be written as text.
    names = [re.sub(r"[\ud800-\udfff]", "_", name) for name in enrolled_names]
    for name in names:
        _validate_length(name)
    while True:
        keys = [_get_collision_key(name) for name in [*names, BACKGROUND_NAME]]
        if len(set(keys)) == len(keys):
            others = (f"speaker-{number}" for number in itertools.count(len(names) + 1))
            return [*names, *itertools.islice((x for x in others if x not in keys), other_count)]
        names = [
            f"{name}-{index + 1}" if keys.count(keys[index]) > 1 else name
            for index, name in enumerate(names)
        ]


def validate_distinct_names(names: Sequence[str]) -> None:
    """Refuse speaker names that are too long, or whose files or RTTM fields would coincide."""
    names_by_key = {_get_collision_key(BACKGROUND_NAME): BACKGROUND_NAME}
    for name in names:
        _validate_length(name)
        if (other := names_by_key.setdefault(_get_collision_key(name), name)) != name:
            raise InputError(
                f"the speakers {other!r} and {name!r} would share a file; "
                "spell them alike to merge them, or give them different names"
            )


def _validate_length(name: str) -> None:
    if len(os.fsencode(name)) > _MAX_NAME_BYTES:
        raise InputError(f"the speaker name {name:.40}… is over {_MAX_NAME_BYTES} bytes long")


def name_audio_file(speaker_name: str, audio_format: str) -> str:
    """Return the name of a speaker's file."""
    return escape_file_name(f"{speaker_name}.{audio_format}")


def escape_file_name(name: str) -> str:
    """Return a name that is visible, stays inside its directory, and is valid on Windows."""
    name = re.sub(r'^\.|[. ]$|[/\\<>:"|?*\x00-\x1f]', "_", name)
    return f"_{name}" if ntpath.isreserved(name) else name


def fold_file_name(name: str) -> str:
    """Return the form of ``name`` that a case-insensitive file system compares."""
    return unicodedata.normalize("NFC", name).casefold()


def _get_collision_key(name: str) -> str:
    """Return a key that two names share if their files or their RTTM fields could coincide."""
    return fold_file_name(name_audio_file(escape_rttm_field(name), "x")[:-2]).rstrip("_.")
