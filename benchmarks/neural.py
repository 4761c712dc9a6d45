"""Time `gaomix.separate` beside its own PyTorch definition, Conv-TasNet and SepFormer.

gaomix's time covers everything from the array to the linked speakers. A peer's time covers its
forward pass for two sources alone, over the same chunks. Conv-TasNet and SepFormer have random
weights, which does not change their speed.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from speechbrain.lobes.models.dual_path import SepformerWrapper
from torchaudio.models import conv_tasnet_base

import gaomix
from benchmarks.speech import BUNDLED_CORPUS, load_speakers, mix_speakers
from benchmarks.timing import measure_milliseconds
from gaomix.arrays import Floats
from gaomix.dsp.resampling import NARROWBAND_RATE, WIDEBAND_RATE
from gaomix.separators.neural.separator import CHUNKING
from training.export import load_shipped_networks
from training.network import HOP_LENGTH


@torch.inference_mode()
def run_in_chunks(network: Callable[[torch.Tensor], object], mixture: Floats, sr: int) -> None:
    """Pass each chunk of ``mixture`` to ``network`` as a ``(1, sample)`` tensor."""
    for chunk in CHUNKING.split([mixture], sr):
        network(torch.from_numpy(np.pad(chunk, (0, -len(chunk) % HOP_LENGTH)))[None])


def main() -> None:
    """Print each method's speed on a short and on a long mixture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=BUNDLED_CORPUS)
    parser.add_argument("--seconds", type=int, default=600, help="of the long mixture")
    parser.add_argument("--definition-only", action="store_true", help="skip the other peers")
    arguments = parser.parse_args()
    network: Any = load_shipped_networks()[0]
    definition, speech = partial(network, source_count=2), load_speakers(arguments.corpus)
    conv_tasnet, sepformer = conv_tasnet_base().eval(), SepformerWrapper().eval()
    for seconds, round_count in ((6, 5), (arguments.seconds, 1)):
        wide, narrow = (
            mix_speakers(speech, seconds, sr) for sr in (WIDEBAND_RATE, NARROWBAND_RATE)
        )
        separate = partial(gaomix.separate, wide, WIDEBAND_RATE, progress=False)
        calls: dict[str, Callable[[], object]] = {
            "PyTorch definition": partial(run_in_chunks, definition, wide, WIDEBAND_RATE),
            "gaomix, count given": partial(separate, speaker_count=2),
            "gaomix, count unknown": separate,
        }
        if seconds == 6 and not arguments.definition_only:
            for name, peer in (
                ("Conv-TasNet", lambda x: conv_tasnet(x[None])),
                ("SepFormer", sepformer),
            ):
                calls[f"{name}, 8 kHz"] = partial(run_in_chunks, peer, narrow, NARROWBAND_RATE)
        times = measure_milliseconds(list(calls.values()), round_count, warm_up=seconds == 6)
        for name, milliseconds in zip(calls, times, strict=True):
            print(
                f"{seconds} s, {name}: {1000 * seconds / milliseconds:.1f} x real time, "
                f"{times[0] / milliseconds:.2f} x the definition's speed",
                flush=True,
            )


if __name__ == "__main__":
    main()
