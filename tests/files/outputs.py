"""Read an output directory without gaomix."""

from pathlib import Path

import soundfile


def read_outputs(result):
    paths = result.speaker_paths | {"background": result.background_path}
    return {name: soundfile.read(path, dtype="float32")[0].T for name, path in paths.items()}


def read_files(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def cut(signal, start, end):
    """Return a time range of an 8 kHz signal, without the crossfades at its ends."""
    return signal[..., round(8000 * start) + 40 : round(8000 * end) - 40]


def write_labels(labels, directory="out"):
    lines = (f"{start}\t{end}\t{name}\n" for start, end, name in labels)
    Path(directory, "labels.txt").write_text("".join(lines), "utf-8")
