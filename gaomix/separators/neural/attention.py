"""Multi-head attention in the 16-bit fixed point of `linear`, a few queries at a time.

Both products use the linear layers' inner loop, and the attention weights never leave the cache.
"""

import numpy as np
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.jit import compute_exp, jit_fastmath, jit_inline
from gaomix.separators.neural.linear import NORM, TILE_COLUMNS, TILE_ROWS, multiply_tile_rows

HEAD_COUNT, HEAD_WIDTH = 4, 32


@jit_fastmath
def attend(heads: Floats, bias: Floats) -> Floats:
    """Return ``(sequence, position, head, HEAD_WIDTH)`` from ``3 * HEAD_COUNT`` such heads.

    Those are the queries, the keys and the values. ``bias`` is ``(head, query, key)``, or empty.
    The trained network's logits stay within about ±15, so their maximum is not subtracted.
    """
    sequence_count, length = heads.shape[:2]
    panel_count = -(-length // TILE_COLUMNS)
    padded_length = panel_count * TILE_COLUMNS
    output = np.empty((sequence_count, length, HEAD_COUNT, HEAD_WIDTH), np.float32)
    keys = np.zeros((panel_count, HEAD_WIDTH // 2, TILE_COLUMNS), np.int32)
    values = np.zeros((HEAD_WIDTH // TILE_COLUMNS, padded_length // 2, TILE_COLUMNS), np.int32)
    key_scales, value_scales = np.zeros(padded_length, np.float32), np.empty(HEAD_WIDTH, np.float32)
    queries = np.zeros((TILE_ROWS, HEAD_WIDTH), np.int16)
    weights = np.zeros((TILE_ROWS, padded_length), np.int16)
    logits = np.empty((TILE_ROWS, padded_length), np.int32)
    sums = np.empty((TILE_ROWS, HEAD_WIDTH), np.int32)
    exponentials, scales = np.zeros(padded_length, np.float32), np.empty(TILE_ROWS, np.float32)
    offsets, key_pairs = np.zeros(padded_length, np.float32), queries.view(np.int32)
    offsets[length:] = -30  # the padding gets no weight
    for sequence in range(sequence_count):
        for head in range(HEAD_COUNT):
            for key in range(length):
                key_scales[key] = _quantize(heads[sequence, key, HEAD_COUNT + head], queries[0])
                for pair in range(HEAD_WIDTH // 2):
                    keys[key // TILE_COLUMNS, pair, key % TILE_COLUMNS] = key_pairs[0, pair]
            _pack_values(heads[sequence], 2 * HEAD_COUNT + head, values, value_scales)
            for start in range(0, length, TILE_ROWS):
                row_count = min(TILE_ROWS, length - start)
                for row in range(row_count):
                    scales[row] = _quantize(heads[sequence, start + row, head], queries[row])
                multiply_tile_rows(queries, keys, logits)  # type: ignore[call-arg]
                for row in range(row_count):
                    for key in range(length if len(bias) else 0):
                        offsets[key] = bias[head, start + row, key]
                    scale, total, energy = scales[row], np.float32(0), np.float32(0)
                    for key in range(padded_length):
                        logit = np.float32(logits[row, key]) * scale * key_scales[key]
                        exponentials[key] = exponential = compute_exp(logit + offsets[key])
                        total += exponential
                        energy += exponential * exponential
                    scales[row] = _round_row(exponentials, energy, weights[row]) / total
                multiply_tile_rows(weights, values, sums)
                for row in range(row_count):
                    target, scale = output[sequence, start + row, head], scales[row]
                    for column in range(len(target)):
                        target[column] = (
                            np.float32(sums[row, column]) * scale * value_scales[column]
                        )
    return output


@jit_inline
def _quantize(row: Floats, integers: NDArray[np.int16]) -> np.float32:
    """Round ``row`` at a norm of `NORM` into ``integers``, and return the scale that undoes it."""
    energy = np.float32(1e-30)
    for index in range(len(row)):
        energy += row[index] * row[index]
    return _round_row(row, energy, integers)


@jit_inline
def _round_row(row: Floats, energy: np.float32, integers: NDArray[np.int16]) -> np.float32:
    factor = NORM / np.sqrt(energy)
    for index in range(len(row)):
        integers[index] = np.int32(np.rint(row[index] * factor))
    return np.float32(1) / factor


@jit_inline
def _pack_values(heads: Floats, head: int, panels: NDArray[np.int32], scales: Floats) -> None:
    """Quantize each column of one head, into panels that hold pairs of positions."""
    scales[:] = 1e-30
    for position in range(len(heads)):
        for column in range(len(scales)):
            scales[column] += heads[position, head, column] ** 2
    for column in range(len(scales)):
        scales[column] = NORM / np.sqrt(scales[column])
    for position in range(0, len(heads), 2):
        # Past an odd length, the last position is repeated with a weight of 0.
        first, second = heads[position, head], heads[min(position + 1, len(heads) - 1), head]
        for panel in range(len(panels)):
            for index in range(TILE_COLUMNS):
                column = panel * TILE_COLUMNS + index
                low = np.int32(np.rint(first[column] * scales[column]))
                high = np.int32(np.rint(second[column] * scales[column]))
                panels[panel, position // 2, index] = (low & 0xFFFF) | (high << 16)
    for column in range(len(scales)):
        scales[column] = np.float32(1) / scales[column]
