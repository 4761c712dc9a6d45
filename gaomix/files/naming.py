"""Name the output files of a recording."""

import os
import re
import unicodedata
from collections.abc import Sequence

from gaomix.audio.labels import escape_rttm_field
from gaomix.errors import InputError

AUDIO_FORMATS = ("wav", "flac")
BACKGROUND_NAME = "background"
RTTM_NAME, LABELS_NAME, SUMMARY_NAME = "speakers.rttm", "labels.txt", "summary.json"
_MAX_NAME_BYTES = 240


def name_speakers(enrolled_names: Sequence[str], other_count: int) -> list[str]:
    """Name the enrolled speakers, then the others by position. A position resolves a collision."""
    others = [f"speaker-{len(enrolled_names) + index + 1}" for index in range(other_count)]
    # Bytes of a file name or an argument that are not UTF-8 cannot be written as text.
    names = [re.sub(r"[\ud800-\udfff]", "_", name) for name in enrolled_names]
    for name in names:
        if len(os.fsencode(name)) > _MAX_NAME_BYTES:
            raise InputError(f"the speaker name {name:.40}… is over {_MAX_NAME_BYTES} bytes long")
    while True:
        keys = [_get_collision_key(name) for name in [*names, *others, BACKGROUND_NAME]]
        if len(set(keys)) == len(keys):
            return [*names, *others]
        names = [
            f"{name}-{index + 1}" if keys.count(keys[index]) > 1 else name
            for index, name in enumerate(names)
        ]


def name_audio_file(speaker_name: str, audio_format: str) -> str:
    """Return a file name that is visible and stays inside the output directory."""
    return re.sub(r"^\.|[/\\\x00-\x1f]", "_", speaker_name) + f".{audio_format}"


def fold_file_name(name: str) -> str:
    """Return the form of ``name`` that a case-insensitive file system compares."""
    return unicodedata.normalize("NFC", name).casefold()


def _get_collision_key(name: str) -> str:
    """Return a key that two names share if their files or their RTTM fields could coincide."""
    return fold_file_name(name_audio_file(escape_rttm_field(name), "")).rstrip("_.")
