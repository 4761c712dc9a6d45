"""The speech detector's forward pass: a spectrum in, one logit for each frame out.

training/activity_network.py is its PyTorch definition.
"""

from functools import cache

import numpy as np

from gaomix.arrays import Floats
from gaomix.separators.neural.linear import Linear
from gaomix.separators.neural.network import build_mel_filters
from gaomix.separators.neural.transformer import get_norm
from gaomix.separators.neural.weights import Weights, load_weights

MEL_FILTERS = build_mel_filters(80, corner_hz=500)
_DILATIONS = (1, 2, 4, 8, 16, 1)
_RIPPLE_BAND_COUNT = 5


class ActivityNetwork:
    """Dilated residual convolutions over log-mel levels, their ripple and their change."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._layers = {
            name.removesuffix(".weight"): Linear(matrix)
            for name, matrix in weights.items()
            if matrix.ndim == 2
        }
        bands = np.arange(MEL_FILTERS.shape[1])
        is_neighbor = abs(bands[:, None] - bands) <= _RIPPLE_BAND_COUNT // 2
        self._smoothing = (is_neighbor / is_neighbor.sum(axis=0)).astype(np.float32)

    def compute_logits(self, power: Floats) -> Floats:
        """Return the log odds of speech in each frame of ``(frame, mel)`` power, at any level."""
        levels = np.log(power / (power.mean() + 1e-20) + 1e-5)
        ripple = levels - levels @ self._smoothing
        change = np.diff(levels, axis=0, prepend=levels[:1])
        hidden = self._project(np.hstack([0.25 * levels + 1, ripple, change]), "entry.0")
        frames = self._project(np.maximum(hidden, 0), "entry.2")
        for index, dilation in enumerate(_DILATIONS):
            block = f"blocks.{index}"
            padded = np.pad(self._normalize(frames, f"{block}.norm"), [(dilation,) * 2, (0, 0)])
            context = np.hstack([padded[step * dilation :][: len(frames)] for step in range(3)])
            hidden = np.maximum(self._project(context, f"{block}.expand"), 0)
            frames += self._project(hidden, f"{block}.project")
        return self._project(self._normalize(frames, "exit.0"), "exit.1")[:, 0]

    def _project(self, inputs: Floats, name: str) -> Floats:
        return self._layers[name](inputs) + self._weights[f"{name}.bias"]

    def _normalize(self, frames: Floats, name: str) -> Floats:
        scale, bias = get_norm(self._weights, name)
        centered = frames - frames.mean(axis=1, keepdims=True)
        return centered / np.sqrt(centered.var(axis=1, keepdims=True) + 1e-5) * scale + bias


@cache
def load_activity_network() -> ActivityNetwork:
    """Return the shipped network, which is read once."""
    return ActivityNetwork(load_weights("activity"))
