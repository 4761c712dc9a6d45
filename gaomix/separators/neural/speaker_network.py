"""The speaker network's forward pass: speech in, a unit-length embedding out.

training/speaker_network.py is its PyTorch definition. Activations are ``(frame, mel, channel)``.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from gaomix.arrays import Floats
from gaomix.dsp.distances import normalize_rows
from gaomix.dsp.stft import Spectra, compute_power
from gaomix.separators.neural.linear import Linear
from gaomix.separators.neural.network import build_mel_filters
from gaomix.separators.neural.weights import Weights, load_weights, select_weights

EMBEDDING_WIDTH = 128
_MEL_COUNT = 64
_STRIDES = ((1, 1), (2, 2), (1, 2), (2, 2))  # (frame, mel) of each stage
_FRAME_STRIDE = 4  # of all stages together
_FRAMES_PER_TILE = 8  # a tile's patches stay in the cache


def _fold_batch_norm(weights: Weights, name: str) -> tuple[Floats, Floats]:
    """Return the scale and the bias to which the BatchNorm called ``name`` amounts."""
    norm = select_weights(weights, name)
    scale = norm["weight"] / np.sqrt(norm["running_var"] + 1e-5)
    return scale, norm["bias"] - scale * norm["running_mean"]


class _Convolution:
    """A 3 × 3 convolution and its BatchNorm."""

    def __init__(self, weights: Weights, name: str, stride: tuple[int, int] = (1, 1)) -> None:
        scale, self._bias = _fold_batch_norm(weights, f"{name}.1")
        kernel = weights[f"{name}.0.weight"].transpose(0, 2, 3, 1).reshape(len(scale), -1)
        self._linear, self._stride = Linear(scale[:, None] * kernel), stride

    def __call__(self, inputs: Floats) -> Floats:
        windows = sliding_window_view(np.pad(inputs, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1))
        patches = windows[:: self._stride[0], :: self._stride[1]].transpose(0, 1, 3, 4, 2)
        output = np.tile(self._bias, (*patches.shape[:2], 1))
        for start in range(0, len(patches), _FRAMES_PER_TILE):
            tile = slice(start, start + _FRAMES_PER_TILE)
            rows = patches[tile].copy().reshape(-1, 9 * inputs.shape[2])
            self._linear.accumulate(rows, output[tile].reshape(len(rows), -1))
        return output


class SpeakerNetwork:
    """A thin ResNet on log-mel features, with attentive statistics pooling."""

    def __init__(self, weights: Weights) -> None:
        self._filters = build_mel_filters(_MEL_COUNT, corner_hz=700)
        # A second input channel of zeros gives the first convolution an even number of inputs.
        first_kernel = np.pad(weights["layers.0.0.weight"], [(0, 0), (0, 1), (0, 0), (0, 0)])
        self._weights = weights = weights | {"layers.0.0.weight": first_kernel}
        self._stages = [
            (
                _Convolution(weights, f"layers.{3 * index}", stride),
                _Convolution(weights, f"layers.{3 * index + 2}.layers.0"),
                _Convolution(weights, f"layers.{3 * index + 2}.layers.2"),
            )
            for index, stride in enumerate(_STRIDES)
        ]

    def embed(self, spectrum: Spectra | Floats, boundaries: Sequence[int] = ()) -> Floats:
        """Embed each segment of a ``(frame, BIN_COUNT)`` spectrum, whatever its level.

        ``boundaries`` are the frame indices at which a new segment starts.
        """
        power = compute_power(spectrum) @ self._filters
        features = 0.25 * np.log(power / (power.mean() + 1e-20) + 1e-4) + 1
        hidden = np.stack([features, np.zeros_like(features)], axis=-1)
        for entry, first, second in self._stages:
            hidden = np.maximum(entry(hidden), 0)
            hidden = np.maximum(hidden + second(np.maximum(first(hidden), 0)), 0)
        frames = hidden.mT.reshape(len(hidden), -1)
        segments = np.split(frames, [index // _FRAME_STRIDE for index in boundaries])
        statistics = self._normalize(np.stack([self._pool(x) for x in segments]), "project.0")
        return normalize_rows(self._normalize(self._project(statistics, "project.1"), "project.2"))

    def _pool(self, frames: Floats) -> Floats:
        scores = self._project(np.tanh(self._project(frames, "attention.0")), "attention.2")
        attention = softmax(scores, axis=0)
        mean = np.sum(attention * frames, axis=0)
        variance = np.sum(attention * frames**2, axis=0) - mean**2
        return np.concatenate([mean, np.sqrt(np.maximum(variance, 1e-5))])

    def _project(self, inputs: Floats, name: str) -> Floats:
        return inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalize(self, inputs: Floats, name: str) -> Floats:
        scale, bias = _fold_batch_norm(self._weights, name)
        return scale * inputs + bias


@cache
def load_speaker_network() -> SpeakerNetwork:
    """Return the shipped network, which is read once."""
    return SpeakerNetwork(load_weights("speaker"))
