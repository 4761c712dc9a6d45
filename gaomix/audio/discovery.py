"""Find the audio files in a directory."""

import os
from collections.abc import Callable, Container
from pathlib import Path

from gaomix.audio.atomic import PathLike
from gaomix.errors import InputError

# Audio containers, then video containers
SUFFIXES = frozenset(
    """
    .aac .ac3 .adts .aif .aifc .aiff .amr .ape .au .awb .bwf .caf .dss .dts .eac3 .flac .gsm .m4a
    .m4b .m4r .mka .mp2 .mp3 .mpc .mpga .nist .oga .ogg .oma .opus .qta .ra .rf64 .shn .snd .sph
    .spx .tak .tta .voc .w64 .wav .wave .weba .wma .wv
    .3g2 .3ga .3gp .3gpp .asf .avi .f4v .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nut
    .ogv .rm .ts .vob .webm .wmv
    """.split()
)
# A macOS archive's metadata, and what lies, often unreadable, at the root of a drive
_SYSTEM_DIRECTORIES = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def is_hidden(name: str) -> bool:
    """Tell whether a file name is hidden, or is one of `_SYSTEM_DIRECTORIES`."""
    return name.startswith(".") or name in _SYSTEM_DIRECTORIES


def list_audio_files(
    directory: PathLike, on_error: Callable[[InputError], object] | None = None
) -> list[Path]:
    """List the audio files at any depth, as `list_files` does."""
    return list_files(directory, SUFFIXES, on_error=on_error)


def list_files(
    directory: PathLike,
    suffixes: Container[str],
    *,
    recursive: bool = True,
    on_error: Callable[[InputError], object] | None = None,
) -> list[Path]:
    """List the files with one of ``suffixes``, sorted, except hidden ones.

    A directory that cannot be read is an error, which is raised unless ``on_error`` takes it.
    """

    def report_error(cause: OSError) -> None:
        if isinstance(cause, NotADirectoryError):  # a file holds no files
            return
        error = InputError(f"{cause.filename} cannot be read: {cause.strerror}")
        if on_error is None:
            raise error from None
        on_error(error)

    found, seen = [], set()
    for parent, directories, names in os.walk(directory, onerror=report_error, followlinks=True):
        seen.add(os.path.realpath(parent))
        directories[:] = sorted(
            name
            for name in directories
            if recursive
            and not is_hidden(name)
            and os.path.realpath(Path(parent, name)) not in seen
        )
        found += [
            Path(parent, name)
            for name in sorted(names)
            if not is_hidden(name) and os.path.splitext(name)[1].lower() in suffixes
        ]
    return found
