"""Compute what the PyTorch definitions give for a mixture, for the tests of the NumPy inference.

Usage: python -m training.reference_outputs tests/data/pytorch-outputs.npz
"""

import sys
from pathlib import Path

import numpy as np
import torch

from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.study.datasets.corpus import find_speakers, get_recording, read_speech
from training.activity_network import MelPower
from training.export import load_shipped_networks
from training.network import HOP_LENGTH


@torch.inference_mode()
def compute_reference_outputs(mixture: np.ndarray) -> dict[str, np.ndarray]:
    """Return each network's outputs for a float32 mixture at 16 kHz."""
    separator, speaker, detector = load_shipped_networks()
    # gaomix centers frame n on sample n * HOP_LENGTH, and the definitions half a hop later.
    margin = HOP_LENGTH // 2
    padded = torch.from_numpy(np.pad(mixture, (margin, 3 * margin - len(mixture) % HOP_LENGTH)))[
        None
    ]
    span = slice(margin, margin + len(mixture))
    outputs = {f"sources_{count}": separator(padded, count)[0, :, span].numpy() for count in (2, 3)}
    return outputs | {
        "mixture": mixture,
        "embedding": speaker(padded)[0].numpy(),
        "activity_logits": detector(MelPower()(padded))[0].numpy(),
    }


def main(output_path: str) -> None:
    """Store the outputs for one second of three bundled speakers."""
    speakers = find_speakers(Path(__file__).parent.parent / "data/speech")[:3]
    clips = [read_speech(get_recording(x, 0).path, sr=WIDEBAND_RATE)[8000:24000] for x in speakers]
    np.savez_compressed(
        output_path, allow_pickle=False, **compute_reference_outputs(np.sum(clips, axis=0))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
