"""Put text, tables, pictures and sound into a notebook."""

import base64
import io
import math
import re
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import soundfile
lazy from IPython.display import Markdown, display

from gaomix.errors import InputError
lazy from gaomix_core import Floats


class CellError(InputError):
    """A reader's value or function cannot be used. Jupyter shows the message, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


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


def format_cell(value: Any, digits: int, decimals: int | None = None) -> str:
    """Return a cell as text. A float gets ``decimals``, or else ``digits`` significant digits."""
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return f"{float(f'{value:.{digits}g}'):zg}" if decimals is None else f"{value:z.{decimals}f}"


def display_table(table: pd.DataFrame, digits: int = 3, *, decimals: int | None = None) -> None:
    """Show a table's columns, with floats as in `format_cell`."""
    header, *rows = (
        [escape_markdown(format_cell(value, digits, decimals)) for value in row]
        for row in [table.columns, *table.itertuples(index=False)]
    )
    display_markdown(format_markdown_table(header, rows))


def format_range(low: float, high: float, spec: str) -> str:
    """Return "low to high", or one value if both round to it.

    >>> format_range(0.4, 0.67, ".0%"), format_range(0.4, 0.401, ".0%")
    ('40% to 67%', '40%')
    """
    return " to ".join(dict.fromkeys([format(low, spec), format(high, spec)]))


def format_picture(png: bytes, description: str, width: float) -> tuple[dict[str, Any], ...]:
    """Return the data and metadata of a display output for a picture."""
    data = {"image/png": base64.b64encode(png).decode(), "text/plain": description}
    return data, {"image/png": {"width": round(width), "alt": description}}


def _encode_audio(signal: Floats, sr: int) -> str:
    """Return a data URL of 16-bit FLAC, which is about half the size of WAV."""
    buffer = io.BytesIO()
    soundfile.write(buffer, signal.T, sr, "PCM_16", format="FLAC")
    return f"data:audio/flac;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def format_audio_players(signals: dict[str, Floats], sr: int) -> str:
    """Return HTML audio players that share one scale, so that levels can be compared."""
    peak = max(float(np.abs(signal).max()) for signal in signals.values()) or 1
    return "".join(
        f'<div style="display:inline-block;margin:0 1em .5em 0">{escape_markdown(label)}<br>'
        f'<audio controls src="{_encode_audio(0.9 / peak * signal, sr)}"></audio></div>'
        for label, signal in signals.items()
    )


def display_audio(signals: dict[str, Floats], sr: int) -> None:
    """Show an audio player for each labelled signal."""
    display(
        {"text/html": format_audio_players(signals, sr), "text/plain": "<audio players>"}, raw=True
    )
