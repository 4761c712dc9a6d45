"""Files on disk that the browser fetches from the Jupyter server, whatever their size."""

import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from jupyter_server.serverapp import list_running_servers

from gaomix.audio.atomic import write_atomically
from gaomix.audio.reading import open_audio
from gaomix.audio.writing import open_flac_writer
from gaomix.dsp.resampling import WIDEBAND_RATE, resample_blocks

_MAX_CHANNEL_COUNT = 8  # of FLAC


def find_file_url(path: Path) -> str | None:
    """Return the URL of a file on this kernel's Jupyter server, or None if that cannot serve it."""
    for server in list_running_servers():
        root = Path(server["root_dir"]).resolve()
        if (
            str(server["pid"]) == os.environ.get("JPY_PARENT_PID")
            and root in path.resolve().parents
        ):
            name = quote(os.fsencode(path.resolve().relative_to(root).as_posix()))
            return f"{server['base_url']}files/{name}?modified={path.stat().st_mtime_ns}"
    return None


def write_archive(path: Path, member_paths: Sequence[Path]) -> None:
    """Store the files in a ZIP archive. Float audio would hardly compress."""
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        for member_path in member_paths:
            archive.write(member_path, member_path.name)


def write_preview(path: Path, recording_path: Path, track: int | None) -> None:
    """Write a recording of any format as 16 kHz FLAC, which every browser plays."""
    with open_audio(recording_path, track=track) as file, write_atomically(path) as temporary_path:
        channel_count = min(file.channels, _MAX_CHANNEL_COUNT)
        with open_flac_writer(temporary_path, WIDEBAND_RATE, channel_count) as write:
            for block in resample_blocks(file.read_blocks(), file.sr, WIDEBAND_RATE, file.channels):
                write(block[:channel_count])
