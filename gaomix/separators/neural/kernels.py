"""The element-wise steps between the transformer's matrix products, on contiguous float32."""

import numpy as np

from gaomix.arrays import Floats
from gaomix.jit import compute_exp, jit_fastmath


@jit_fastmath
def apply_gate(hidden: Floats, kernel: Floats, sequence_length: int) -> Floats:
    """Return SwiGLU of rows that hold gates, then values. Gates are convolved within a sequence."""
    width = kernel.shape[1]
    output, zeros = np.empty((len(hidden), width), np.float32), np.zeros(width, np.float32)
    for row in range(len(hidden)):
        position = row % sequence_length
        previous = hidden[row - 1] if position > 0 else zeros
        following = hidden[row + 1] if position < sequence_length - 1 else zeros
        current, values, target = hidden[row], hidden[row, width:], output[row]
        for column in range(width):
            target[column] = (
                kernel[0, column] * previous[column]
                + kernel[1, column] * current[column]
                + kernel[2, column] * following[column]
            )
        for column in range(width):
            target[column] *= values[column] / (np.float32(1) + compute_exp(-target[column]))
    return output


@jit_fastmath
def rotate_heads(heads: Floats, head_count: int, cosine: Floats, sine: Floats) -> None:
    """Apply rotary positions in place to the first ``head_count`` of ``(frame, head, 32)``."""
    for frame in range(len(heads)):
        for head in range(head_count):
            for index in range(cosine.shape[1]):
                first, second = heads[frame, head, index], heads[frame, head, index + 16]
                real, imaginary = cosine[frame, index], sine[frame, index]
                heads[frame, head, index] = first * real - second * imaginary
                heads[frame, head, index + 16] = second * real + first * imaginary
