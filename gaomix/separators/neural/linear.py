"""Linear layers in 16-bit fixed point, which takes half the instructions of float32.

Each input row and each weight row is scaled to a Euclidean norm just under 2**15 and rounded. By
the Cauchy-Schwarz inequality no element overflows int16 and no sum overflows int32. The rounding
error is about 75 dB below the output.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.jit import jit_fastmath

NORM = np.float32(32_700)
TILE_ROWS, TILE_COLUMNS = 6, 16  # the accumulators fill 12 of AVX2's 16 registers


class Linear:
    """``x @ weight.T``, after a LayerNorm if ``norm`` gives its scale and bias.

    ``weight`` is ``(outputs, inputs)``, with an even number of inputs.
    """

    def __init__(self, weight: Floats, norm: tuple[Floats, Floats] | None = None) -> None:
        self._has_norm = norm is not None
        self._bias: Floats = np.zeros(len(weight), np.float32)
        if norm is not None:
            weight, self._bias = weight * norm[0], weight @ norm[1]
        self._scales = np.linalg.norm(weight, axis=1) / NORM
        integers = np.rint(weight / self._scales[:, None]).astype(np.int16, order="C")
        pairs = np.pad(integers.view(np.int32), [(0, -len(weight) % TILE_COLUMNS), (0, 0)])
        self._panels = pairs.reshape(-1, TILE_COLUMNS, pairs.shape[1]).mT.copy()

    def __call__(self, inputs: Floats) -> Floats:
        """Map ``(row, inputs)`` to ``(row, outputs)``."""
        output = np.empty((len(inputs), len(self._bias)), np.float32)
        _apply(inputs, self._panels, self._scales, self._bias, self._has_norm, False, output)
        return output

    def accumulate(self, inputs: Floats, output: Floats) -> None:
        """Add the layer's result to ``output``."""
        _apply(inputs, self._panels, self._scales, self._bias, self._has_norm, True, output)


@jit_fastmath
def _apply(
    inputs: Floats,
    panels: NDArray[np.int32],
    scales: Floats,
    bias: Floats,
    has_norm: bool,
    is_accumulated: bool,
    output: Floats,
) -> None:
    width = inputs.shape[1]
    integers = np.zeros((TILE_ROWS, width), np.int16)
    products = np.empty((TILE_ROWS, len(panels) * TILE_COLUMNS), np.int32)
    row_scales = np.empty(TILE_ROWS, np.float32)
    for start in range(0, len(inputs), TILE_ROWS):
        row_count = min(TILE_ROWS, len(inputs) - start)
        for row in range(row_count):
            source, mean, energy = inputs[start + row], np.float32(0), np.float32(1e-20)
            if has_norm:
                for column in range(width):
                    mean += source[column]
                mean /= np.float32(width)
            for column in range(width):
                energy += (source[column] - mean) ** 2
            factor = NORM / np.sqrt(energy)
            for column in range(width):
                integers[row, column] = np.int32(np.rint((source[column] - mean) * factor))
            if has_norm:
                factor *= np.sqrt(energy / np.float32(width) + np.float32(1e-5))
            row_scales[row] = np.float32(1) / factor
        multiply_tile_rows(integers, panels, products)  # type: ignore[call-arg]
        for row in range(row_count):
            target, scale = output[start + row], row_scales[row]
            for column in range(len(bias)):
                value = np.float32(products[row, column]) * scale * scales[column] + bias[column]
                target[column] = target[column] + value if is_accumulated else value


@intrinsic
def multiply_tile_rows(_: Any, integers: Any, panels: Any, products: Any) -> Any:
    """Multiply 6 int16 rows by ``(panel, input pair, 16)`` weights, into int32 ``products``.

    numba does not vectorize this loop well, so it is written in LLVM's portable vector operations.
    On x86 they become one multiply-add instruction (pmaddwd) per register.
    """
    int32 = ir.IntType(32)
    vector = ir.VectorType(int32, TILE_COLUMNS)
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * TILE_COLUMNS) for bits in (16, 32))
    even, odd = (vector(list(range(first, 2 * TILE_COLUMNS, 2))) for first in (0, 1))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows, weights, output = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        panel_count, pair_count, _ = cgutils.unpack_tuple(builder, weights.shape)

        def get_pointer(array: Any, kind: Any, row: Any, row_length: Any, column: Any) -> Any:
            index = builder.add(builder.mul(row, row_length), column)
            start = builder.bitcast(array.data, kind.as_pointer())
            return builder.gep(start, [index], source_etype=kind)

        def unpack_pairs(pairs: Any) -> Any:
            return builder.sext(builder.bitcast(pairs, narrow), wide)

        indices = [pair_count.type(row) for row in range(TILE_ROWS)]
        with cgutils.for_range(builder, panel_count) as panel:
            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in indices]
            with cgutils.for_range(builder, pair_count) as pair:
                pointer = get_pointer(weights, vector, panel.index, pair_count, pair.index)
                weight = unpack_pairs(builder.load(pointer, typ=vector, align=4))
                for row, total in zip(indices, sums, strict=True):
                    pointer = get_pointer(rows, int32, row, pair_count, pair.index)
                    scalar = builder.load(pointer, typ=int32)
                    first = builder.insert_element(vector(None), scalar, int32(0))
                    repeated = builder.shuffle_vector(first, first, vector(None))
                    product = builder.mul(unpack_pairs(repeated), weight)
                    halves = (
                        builder.shuffle_vector(product, product, mask) for mask in (even, odd)
                    )
                    builder.store(builder.add(builder.load(total), builder.add(*halves)), total)
            for row, total in zip(indices, sums, strict=True):
                pointer = get_pointer(output, vector, row, panel_count, panel.index)
                builder.store(builder.load(total), pointer, align=4)

    return numba.void(integers, panels, products), generate
