"""Put text, tables, pictures and sound into a notebook."""

import base64
import html
import io
import math
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from IPython.display import Audio, Markdown, display
lazy from PIL import Image

lazy from gaomix_core import Floats

_MAX_DOWNLOAD_BYTES = 200_000_000  # a link holds its file, inside the page


def escape_markdown(text: object) -> str:
    """Escape text, such as a speaker's name, so that Markdown shows it as it is."""
    special = r"[\\`*<>&$|~\[\]{}]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


def display_markdown(markdown: str) -> None:
    """Show a computed sentence."""
    display(Markdown(markdown))


def format_markdown_table(header: list[str], rows: list[list[str]]) -> str:
    """Join cells that are already Markdown."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def format_cell(value: Any, digits: int) -> str:
    """Return a table's cell as text, with a float cut to ``digits`` significant digits."""
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{float(f'{value:.{digits}g}'):g}"


def display_table(table: pd.DataFrame, digits: int = 3) -> None:
    """Show a table's columns."""
    header, *rows = (
        [escape_markdown(format_cell(value, digits)) for value in row]
        for row in [table.columns, *table.itertuples(index=False)]
    )
    display_markdown(format_markdown_table(header, rows))


def format_picture(png: bytes, description: str, width: float) -> tuple[dict[str, Any], ...]:
    """Return the data and metadata of a picture, in 256 colors: a notebook holds it inside."""
    picture, buffer = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(buffer, "png")
    data = {"image/png": base64.b64encode(buffer.getvalue()).decode(), "text/plain": description}
    return data, {"image/png": {"width": round(width), "alt": description}}


def format_audio_players(signals: dict[str, Floats], sr: int) -> str:
    """Return HTML audio players that share one scale, so that levels can be compared."""
    peak = max(float(np.abs(signal).max()) for signal in signals.values()) or 1
    sounds = (Audio(0.9 / peak * signal, rate=sr, normalize=False) for signal in signals.values())
    return "".join(
        '<div style="display:inline-block;margin:0 1em .5em 0">'
        f'{escape_markdown(label)}<br><audio controls src="{sound.src_attr()}"></audio></div>'
        for label, sound in zip(signals, sounds, strict=True)
    )


def format_download_link(paths: Sequence[Path], name: str) -> str:
    """Return an HTML link that saves the files as ``<name>.zip``, or their directory if large."""
    if sum(path.stat().st_size for path in paths) > _MAX_DOWNLOAD_BYTES:
        return f"<p>Too large to download here: see {html.escape(str(paths[0].parent))}</p>"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in paths:
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes())
    return (
        f'<p><a style="color:#0072B2;text-decoration:underline" '
        f'download="{html.escape(name)}.zip" href="data:application/zip;base64,'
        f'{base64.b64encode(buffer.getvalue()).decode()}">Download all outputs</a></p>'
    )


def display_audio(signals: dict[str, Floats], sr: int) -> None:
    """Show an audio player for each labelled signal."""
    display(
        {"text/html": format_audio_players(signals, sr), "text/plain": "<audio players>"}, raw=True
    )
