"""Draw who speaks when, over the spectrograms of a recording and its speakers."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from gaomix.arrays import Floats
from gaomix.files.manifest import SeparatedFiles
from gaomix.files.outputs import open_output
from gaomix.study.plots.style import COLORS, create_panels

_FRAME_COUNT = 900  # about one for each pixel, so that the cost does not depend on the duration
_FRAME_SECONDS = 0.032
_MAX_FREQUENCY = 8000
_RANGE_DB = 60


def format_clock(seconds: float, decimals: int = 0) -> str:
    """Return a time as a player shows it: minutes and seconds, after any hours."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    prefix = f"{hours}:{minutes:02}" if hours else str(minutes)
    return f"{prefix}:{rest:0{2 + decimals + bool(decimals)}.{decimals}f}"


def plot_timeline(title: str, result: SeparatedFiles, start: float, end: float) -> Figure:
    """Return a figure of a time range, whose panels share one time axis."""
    names, sr = list(result.speaker_paths), result.summary["sample_rate"]
    indices = np.linspace(start * sr, end * sr, _FRAME_COUNT, endpoint=False).astype(int)
    background = _compute_spectra(result.background_path, indices, sr)
    spectra = [_compute_spectra(path, indices, sr) for path in result.speaker_paths.values()]
    power = np.array([(np.abs(x) ** 2).sum(axis=1) for x in [sum(spectra, background), *spectra]])
    levels = 10 * np.log10(power / (power.max() or 1) + 1e-20)

    heights = [0.3 + 0.25 * len(names), *[1.0] * len(levels)]
    figure, axes = create_panels(
        title,
        len(heights),
        height=1 + 1.25 * sum(heights),
        dpi=100,
        sharex=True,
        height_ratios=heights,
    )
    for index, name in enumerate(names):
        spans = [(x.start, x.end - x.start) for x in result.segments if x.speaker == name]
        axes[0].broken_barh(spans, (index - 0.35, 0.7), color=COLORS[index % len(COLORS)])
    axes[0].set_yticks(range(len(names)), [f"{name:.24}" for name in names], parse_math=False)
    axes[0].set(title="Who speaks when", ylim=(len(names) - 0.5, -0.5))
    extent = (start, end, 0, min(sr / 2, _MAX_FREQUENCY) / 1000)
    for ax, name, level in zip(axes[1:], ["Recording", *names], levels, strict=True):
        ax.imshow(
            level.T, "magma_r", origin="lower", aspect="auto", extent=extent, clim=(-_RANGE_DB, 0)
        )
        ax.set_title(name, parse_math=False)
        ax.set_ylabel("kHz")
        ax.grid(False)
    axes[-1].set(xlabel="Time (min:s)", xlim=(start, end))
    axes[-1].xaxis.set_major_formatter(
        FuncFormatter(lambda x, _: format_clock(x, int(end - start < 12)))
    )
    return figure


def _compute_spectra(path: Path, indices: np.ndarray, sr: int) -> Floats:
    """Return the ``(frames, channels, bins)`` spectra of the frames that start at ``indices``."""
    length = round(_FRAME_SECONDS * sr)
    window, bin_count = (
        np.hanning(length).astype(np.float32),
        round(_MAX_FREQUENCY * _FRAME_SECONDS),
    )
    with open_output(path) as read:
        frames = (read(index, index + length) for index in indices)
        return np.array(
            [np.fft.rfft(x * window[: x.shape[1]], length)[:, :bin_count] for x in frames]
        )
