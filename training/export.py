"""Convert between a PyTorch checkpoint and the float16 arrays that ship in the package.

Usage: python -m training.export CHECKPOINT.pt gaomix/separators/neural/weights/NAME.npz
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.activity_network import ActivityNetwork
from training.network import SeparationNetwork
from training.speaker_network import SpeakerNetwork

WEIGHTS_DIRECTORY = Path(__file__).parent.parent / "gaomix/separators/neural/weights"


def export_weights(state: dict[str, Tensor], path: Path) -> None:
    """Write the floating-point tensors of a state dictionary to `path` as float16 arrays."""
    arrays = {
        name: tensor.half().numpy() for name, tensor in state.items() if tensor.is_floating_point()
    }
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite in float16")
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_state(path: Path) -> dict[str, Tensor]:
    """Read a state dictionary from exported arrays (`.npz`) or from a checkpoint."""
    if path.suffix != ".npz":
        return torch.load(path, map_location="cpu", weights_only=True)
    with np.load(path) as arrays:
        return {name: torch.from_numpy(array).float() for name, array in arrays.items()}


def load_shipped_networks() -> tuple[SeparationNetwork, SpeakerNetwork, ActivityNetwork]:
    """Return the three definitions in evaluation mode, with the weights that the package ships."""
    networks: tuple = SeparationNetwork(), SpeakerNetwork(), ActivityNetwork()
    for index, name in enumerate(("separator", "speaker", "activity")):
        networks[index].eval().load_state_dict(load_state(WEIGHTS_DIRECTORY / f"{name}.npz"))
    return networks


def main() -> None:
    """Export the checkpoint that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    export_weights(load_state(arguments.checkpoint), arguments.output)


if __name__ == "__main__":
    main()
