"""Separate two known speakers with their HMMs, chunk by chunk."""

import math
import numbers
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.chunking import Chunking
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.errors import InputError
from gaomix.parallel import map_in_threads
from gaomix.separators.activity import join_and_label
from gaomix.separators.analysis import AnalysisChunk
from gaomix.separators.hmm.codebook import SpeakerHmm
from gaomix.separators.hmm.decoder import Decoding, Tuning, decode_states
from gaomix.separators.hmm.estimator import CompiledEstimator, compile_estimator
from gaomix.separators.hmm.features import compress_magnitudes, get_bin_index, get_stop_bin
from gaomix.separators.hmm.gain_adaptation import GainEstimate, estimate_gains
from gaomix.separators.turns import Turn
from gaomix_core import Estimator

_CHUNKING = Chunking(seconds=7, overlap_seconds=0.5, max_seconds=8.5)
_HIGH_BAND_FREQUENCY = 2800  # Hz; the mask's mean from here up covers the bins above the features


@dataclass(frozen=True)
class HmmSeparator:
    """The thesis' method. The SSR is estimated unless ``ssr_db`` fixes it."""

    first: SpeakerHmm
    second: SpeakerHmm
    ssr_db: float | None = None
    estimator: str | Estimator = "optimum"
    tuning: Tuning = Tuning()
    _compiled: CompiledEstimator = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.first.stfts != self.second.stfts:
            raise InputError("the two models differ in their STFT settings: train both again")
        ssr_db = self.ssr_db
        if not (ssr_db is None or (isinstance(ssr_db, numbers.Real) and math.isfinite(ssr_db))):
            raise InputError(f"ssr_db must be a finite number of dB, or None; got {ssr_db!r}")
        object.__setattr__(self, "_compiled", compile_estimator(self.estimator))

    def separate_blocks(
        self, blocks: Iterable[Floats], sr: int
    ) -> Generator[Floats, None, list[Turn]]:
        """Implement `Separator`. The background is zero."""

        def separate_chunk(mixture: Floats) -> Floats:
            first = self._estimate_first_source(mixture, sr)
            return np.stack([first, mixture - first, np.zeros_like(mixture)])

        chunks = map_in_threads(separate_chunk, _CHUNKING.split(blocks, sr), worker_count=2)
        return join_and_label(chunks, _CHUNKING, sr)

    def adapt_gains(self, signal: Floats) -> GainEstimate:
        """Find the gains in float32 ``(channels, samples)`` at 8 kHz."""
        magnitudes = compress_magnitudes(self.first.level.stft.transform(signal))
        return estimate_gains(
            magnitudes, self.first.level, self.second.level, self._compiled, self.ssr_db
        )

    def decode(self, magnitudes: Floats, gains: Floats, resolution_index: int) -> Decoding:
        """Decode compressed magnitudes at one resolution, with the gains of `adapt_gains`."""
        resolutions = (
            self.first.resolutions[resolution_index],
            self.second.resolutions[resolution_index],
        )
        stft = resolutions[0].fine.stft
        indices = np.rint(
            np.arange(len(magnitudes)) * stft.hop_length / self.first.level.stft.hop_length
        )
        frame_gains = gains.take(indices.astype(int), axis=0, mode="clip")
        decoding = decode_states(magnitudes, resolutions, frame_gains, self._compiled, self.tuning)
        band = slice(get_bin_index(stft, _HIGH_BAND_FREQUENCY), get_stop_bin(stft))
        weights = magnitudes[:, band] ** 2 + 1e-20
        decoding.mask[:, band.stop :] = np.average(
            decoding.mask[:, band], 1, weights, keepdims=True
        )
        return decoding

    def _estimate_first_source(self, mixture: Floats, sr: int) -> Floats:
        """Return the mean of the resolutions' estimates. Each source gets half of a DC offset."""
        chunk = AnalysisChunk(mixture, sr, NARROWBAND_RATE)
        gains = self.adapt_gains(chunk.signal).gains

        def estimate_source(index: int) -> Floats:
            stft = self.first.stfts[index]
            spectra = stft.transform(chunk.signal)
            mask = self.decode(compress_magnitudes(spectra), gains, index).mask
            return chunk.synthesize(mask * spectra, spectra, stft)

        estimates = list(map_in_threads(estimate_source, range(len(self.first.resolutions))))
        return chunk.limit_pre_echo(np.mean(estimates, axis=0) + chunk.offset / 2)
