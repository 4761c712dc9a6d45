"""Draw spectrograms on one shared scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy import librosa

from gaomix.arrays import Floats
from gaomix.dsp.resampling import NARROWBAND_RATE, WIDEBAND_RATE, resample
from gaomix.dsp.stft import StftConfig, compute_power
from gaomix.study.plots.style import create_panels


def plot_time_frequency(
    ax: Axes, values: Floats, seconds: float, title: str, sr: int = NARROWBAND_RATE, **options: Any
) -> Any:
    """Draw ``(frames, bins)`` values against time and frequency."""
    ax.set_title(title, parse_math=False)
    ax.set(ylabel="Frequency (kHz)")
    ax.grid(False)
    extent = (0, seconds, 0, sr / 2000)
    return ax.imshow(values.T, origin="lower", aspect="auto", extent=extent, **options)


def plot_spectrograms(
    axes: Sequence[Axes], signals: dict[str, Floats], sr: int = NARROWBAND_RATE
) -> Any:
    """Draw one labelled signal on each of the axes, in dB below the loudest bin of all."""
    rate = min(sr, WIDEBAND_RATE)
    stft = StftConfig.from_seconds(0.064, rate)
    low = [np.atleast_2d(resample(signal, sr, rate)) for signal in signals.values()]
    power = np.stack([compute_power(stft.transform(signal)).mean(axis=0) for signal in low])
    levels = librosa.power_to_db(power, ref=np.max, amin=1e-20, top_db=60)
    for ax, title, level in zip(axes, signals, levels, strict=True):
        image = plot_time_frequency(
            ax, level, low[0].shape[1] / rate, title, rate, cmap="magma_r", vmin=-60, vmax=0
        )
    return image


def plot_spectrogram_grid(
    title: str,
    signals: dict[str, Floats],
    *,
    columns: int,
    sr: int = NARROWBAND_RATE,
    **options: Any,
) -> Figure:
    """Return a figure of equally long signals, row by row."""
    rows = len(signals) // columns
    figure, axes = create_panels(
        title, rows, columns, height=0.8 + 2.1 * rows, sharex=True, sharey=True, **options
    )
    image = plot_spectrograms(axes.ravel(), signals, sr)
    for ax in axes.flat:
        ax.set_xlabel("Time (s)")
        ax.label_outer()
    figure.colorbar(image, ax=axes, label="Level (dB)", aspect=30)
    return figure
