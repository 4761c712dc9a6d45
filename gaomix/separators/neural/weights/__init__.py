"""The trained weights. README.md in this directory is their model card."""

from importlib.resources import files

import numpy as np

from gaomix.arrays import Floats

type Weights = dict[str, Floats]


def load_weights(name: str) -> Weights:
    """Read "separator" or "speaker" as float32 arrays, under their PyTorch names."""
    with (files(__name__) / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
        return {key: array.astype(np.float32) for key, array in arrays.items()}


def select_weights(weights: Weights, prefix: str) -> Weights:
    """Return the weights of the submodule ``prefix``, under names without that prefix."""
    return {
        name.removeprefix(f"{prefix}."): array
        for name, array in weights.items()
        if name.startswith(f"{prefix}.")
    }
