"""Distances between the rows of matrices."""

from typing import Any

import numpy as np

from gaomix.arrays import Floats
from gaomix.jit import jit_fastmath, jit_inline


@jit_inline
def expand_squared_distance(first_energy: Any, product: Any, second_energy: Any) -> Any:
    """Return ``|a - b|²`` from ``|a|²``, ``a·b`` and ``|b|²``, never below zero."""
    return abs(first_energy - product - product + second_energy)


@jit_fastmath
def compute_energies(rows: Floats) -> Floats:
    """Return the squared length of each row."""
    energies = np.zeros(len(rows), rows.dtype)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            energies[row] += rows[row, column] * rows[row, column]
    return energies


@jit_fastmath
def compute_squared_distances(first: Floats, second: Floats) -> Floats:
    """Return the squared distance from each row of ``first`` to each row of ``second``."""
    table = first @ second.T
    first_energies, second_energies = compute_energies(first), compute_energies(second)
    for row in range(len(first)):
        energy = first_energies[row]
        for column in range(len(second)):
            table[row, column] = expand_squared_distance(
                energy, table[row, column], second_energies[column]
            )
    return table


def normalize_rows(vectors: Floats) -> Floats:
    """Scale vectors to unit length along the last axis. Zero vectors stay zero."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
