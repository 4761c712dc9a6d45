"""The separation network's transformer blocks, as training/network.py defines them.

Tokens are ``(source, band, frame, WIDTH)`` and are updated in place. A layer works on a few hundred
tokens at a time, which stay in the cache and make one task for a thread.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from gaomix.arrays import Floats
from gaomix.separators.neural import kernels
from gaomix.separators.neural.attention import HEAD_COUNT, HEAD_WIDTH, attend
from gaomix.separators.neural.linear import Linear
from gaomix.separators.neural.weights import Weights, select_weights

WIDTH = HEAD_COUNT * HEAD_WIDTH
_FRAMES_PER_TASK = 10

#: The built-in ``map``, or an executor's.
type MapFunction = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def get_norm(weights: Weights, name: str) -> tuple[Floats, Floats]:
    """Return the scale and the bias of the LayerNorm called ``name``."""
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


@cache
def _compute_rotations(frame_count: int) -> tuple[Floats, Floats]:
    angles = np.arange(frame_count)[:, None] * 0.5 ** np.arange(HEAD_WIDTH // 4)
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


class _Layer:
    """A feed-forward step, then attention: with a learned bias for bands, or rotary for time."""

    def __init__(self, weights: Weights, axis: str) -> None:
        feed_forward = select_weights(weights, f"{axis}_feed_forward")
        self._expand = Linear(feed_forward["expand.weight"], get_norm(feed_forward, "norm"))
        self._kernel = feed_forward["kernel"]
        self._contract = Linear(feed_forward["project.weight"])
        attention = select_weights(weights, f"{axis}_attention")
        scales = np.repeat(np.array([HEAD_WIDTH**-0.5, 1, 1], np.float32), WIDTH)[:, None]
        self._split_heads = Linear(scales * attention["expand.weight"], get_norm(attention, "norm"))
        self._merge_heads = Linear(attention["project.weight"])
        self._bias = attention.get("bias", np.empty((0, 0, 0), np.float32))

    def update(self, sequences: Floats) -> None:
        """Update contiguous ``(sequence, position, WIDTH)`` tokens in place."""
        length, rows = sequences.shape[1], sequences.reshape(-1, WIDTH)
        self._contract.accumulate(
            kernels.apply_gate(self._expand(rows), self._kernel, length), rows
        )
        heads = self._split_heads(rows).reshape(len(rows), -1, HEAD_WIDTH)
        if not self._bias.size:
            kernels.rotate_heads(heads, 2 * HEAD_COUNT, *_compute_rotations(length))
        attended = attend(heads.reshape(-1, length, *heads.shape[1:]), self._bias)
        self._merge_heads.accumulate(attended.reshape(-1, WIDTH), rows)


class Block:
    """A layer across the bands of each frame, then a layer across the frames of each band."""

    def __init__(self, weights: Weights) -> None:
        self._band_layer, self._time_layer = _Layer(weights, "band"), _Layer(weights, "time")

    def update(self, tokens: Floats, map_function: MapFunction) -> None:
        """Update contiguous ``(source, band, frame, WIDTH)`` tokens in place."""

        def update_frames(frames: Floats) -> None:
            sequences = frames.copy()
            self._band_layer.update(sequences)
            frames[:] = sequences

        frame_count = tokens.shape[2]
        tasks = (
            source[start : start + _FRAMES_PER_TASK]
            for source in tokens.swapaxes(1, 2)
            for start in range(0, frame_count, _FRAMES_PER_TASK)
        )
        list(map_function(update_frames, tasks))
        list(map_function(self._time_layer.update, tokens.reshape(-1, 1, frame_count, WIDTH)))
