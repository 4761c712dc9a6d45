"""Take a chunk to a separator's rate and level, and bring the estimated sources back."""

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.levels import compute_equalizing_gains
from gaomix.dsp.resampling import resample
from gaomix.dsp.stft import Spectra, StftConfig

_HIGH_BAND = (0.7, 0.91)  # of the Nyquist frequency; resamplers roll off above it
_ENVELOPE_SECONDS = 0.004
_MAX_ENVELOPE_RATIO = 9  # the power of a source over the mixture's, within _ENVELOPE_SECONDS


class AnalysisChunk:
    """A ``(channels, samples)`` chunk, as float32 at ``analysis_rate`` without offset or level.

    ``signal`` is that version. Its peak is about 1, and its long quiet parts are lifted.
    """

    def __init__(self, mixture: Floats, sr: int, analysis_rate: int) -> None:
        self._mixture, self._sr, self._analysis_rate = mixture, sr, analysis_rate
        self.offset = mixture.mean(axis=1, keepdims=True, dtype=np.float64).astype(mixture.dtype)
        centered = mixture - self.offset
        self._peak = max(centered.max(), -centered.min())
        self._normalized = (centered / (self._peak or 1)).astype(np.float32, copy=False)
        self._resampled = self._resample(self._normalized, sr, analysis_rate)
        self._gains = compute_equalizing_gains(self._resampled, analysis_rate)
        self.signal = self._gains * self._resampled

    @staticmethod
    def _resample(signal: Floats, sr: int, target_rate: int) -> Floats:
        """Resample to a length that is rounded up, so that the way back loses no sample."""
        length = -(-signal.shape[1] * target_rate // sr)
        padded = np.pad(signal, [(0, 0), (0, sr // target_rate + 2)])
        return resample(padded, sr, target_rate)[:, :length]

    def synthesize(self, source: Spectra, mixture: Spectra, stft: StftConfig) -> Floats:
        """Return a source at the chunk's own rate and level, from its spectra and `signal`'s.

        The band that the analysis lacks gets, frame by frame, the gain of the band just below.
        """
        estimate: Floats = stft.invert(source, self.signal.shape[1]) / self._gains
        if self._sr != self._analysis_rate:
            top_bin = stft.bin_count * min(1, self._sr / self._analysis_rate)
            band = np.s_[..., round(_HIGH_BAND[0] * top_bin) : round(_HIGH_BAND[1] * top_bin)]
            product, power = (
                np.vecdot(mixture[band], x[band]).real.sum(0) for x in (source, mixture)
            )
            frame_gains = np.clip(product / (power + 1e-20), 0, 1)
            frame_times = np.arange(len(frame_gains)) * stft.hop_length / self._analysis_rate

            def apply_gains(signal: Floats, rate: int) -> Floats:
                gains = np.interp(np.arange(signal.shape[1]) / rate, frame_times, frame_gains)
                return gains.astype(np.float32) * signal

            difference = estimate - apply_gains(self._resampled, self._analysis_rate)
            estimate = apply_gains(self._normalized, self._sr)
            low_band = self._resample(difference, self._analysis_rate, self._sr)
            estimate += low_band[:, : estimate.shape[1]]
        return estimate.astype(self._mixture.dtype, copy=False) * self._peak

    def limit_pre_echo(self, source: Floats) -> Floats:
        """Attenuate a source wherever it is far louder than the mixture.

        A filter smears a loud sound over its whole window, into the quiet or silent samples nearby.
        """
        length, step = source.shape[1], round(_ENVELOPE_SECONDS * self._sr)
        source_energy, mixture_energy = (
            np.add.reduceat(
                np.square(x / (self._peak or 1)).sum(axis=0), np.arange(0, length, step)
            )
            for x in (source, self._mixture)
        )
        limit = _MAX_ENVELOPE_RATIO * mixture_energy
        gains = np.sqrt(np.minimum(limit, source_energy) / (source_energy + 1e-30))
        return source * gains.repeat(step)[:length]
