"""Find the audio files in a directory."""

import os
from pathlib import Path

from gaomix.audio.atomic import PathLike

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


def is_hidden(name: str) -> bool:
    """Tell whether a file name is hidden, or is the metadata directory of a macOS archive."""
    return name.startswith(".") or name == "__MACOSX"


def list_audio_files(directory: PathLike) -> list[Path]:
    """List the audio files at any depth, sorted, leaving out hidden files and ``__MACOSX``."""
    found, seen = [], set()
    for parent, directories, names in os.walk(directory, followlinks=True):
        seen.add(os.path.realpath(parent))
        directories[:] = sorted(
            name
            for name in directories
            if not is_hidden(name) and os.path.realpath(Path(parent, name)) not in seen
        )
        found += [
            Path(parent, name)
            for name in sorted(names)
            if not is_hidden(name) and os.path.splitext(name)[1].lower() in SUFFIXES
        ]
    return found
