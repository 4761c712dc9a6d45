"""Encode a figure as a PNG of 256 colors, which is a third of the size of one in full color."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo


def encode_figure(figure: Figure, text: Mapping[str, str] = frozendict()) -> bytes:
    """Return the PNG of a figure at its own resolution, with ``text`` as metadata."""
    canvas, metadata, buffer = FigureCanvasAgg(figure), PngInfo(), io.BytesIO()
    canvas.draw()
    for key, value in text.items():
        metadata.add_text(key, value)
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(
        buffer, "png", pnginfo=metadata, dpi=(figure.dpi, figure.dpi)
    )
    return buffer.getvalue()
