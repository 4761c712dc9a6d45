"""Masks computed from the true sources: about the best that any magnitude mask can do."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.stft import StftConfig, compute_power


@dataclass(frozen=True)
class OracleSeparator:
    """The Wiener mask of ``(speakers, samples)`` references, or with ``is_binary`` the binary mask.

    Whatever else the mixture holds is the background.
    """

    references: Floats
    is_binary: bool = False

    def separate_blocks(self, blocks: Iterable[Floats], sr: int) -> Generator[Floats]:
        """Implement `Separator` for a mono mixture, which is held in memory."""
        mixture, stft = np.hstack(list(blocks)), StftConfig.from_seconds(0.064, sr)
        parts = np.vstack([self.references, mixture - self.references.sum(axis=0)])
        power = compute_power(stft.transform(parts)) + 1e-20
        masks = power == power.max(axis=0) if self.is_binary else power / power.sum(axis=0)
        sources = stft.invert(masks[:-1] * stft.transform(mixture), mixture.shape[1])
        yield np.vstack([sources, mixture - sources.sum(axis=0)])[:, None]
