"""The separation network's forward pass: a mixture's spectrum in, one filter per source out.

training/network.py is its PyTorch definition.
"""

from functools import cache
from itertools import accumulate

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.dsp.stft import Spectra, StftConfig, compute_power
from gaomix.separators.neural.linear import Linear
from gaomix.separators.neural.transformer import WIDTH, Block, MapFunction, get_norm
from gaomix.separators.neural.weights import Weights, load_weights, select_weights

STFT = StftConfig(768, 256, window_exponent=2)
FRAME_SECONDS = STFT.hop_length / WIDEBAND_RATE
BIN_COUNT = 384  # the Nyquist bin is dropped
_BAND_SIZES = [6] * 12 + [12] * 6 + [24] * 3 + [56] * 3
_BANDS = [
    slice(stop - size, stop)
    for size, stop in zip(_BAND_SIZES, accumulate(_BAND_SIZES), strict=True)
]
_TAP_OFFSETS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))  # (frame, bin)


def compute_spectra(signal: Floats) -> Spectra:
    """Return the ``(..., frame, BIN_COUNT)`` spectra of a 16 kHz signal."""
    return STFT.transform(signal)[..., :BIN_COUNT]


def build_mel_filters(band_count: int, corner_hz: float) -> Floats:
    """Return ``(BIN_COUNT, band_count)`` triangles, evenly spaced in log(1 + f / corner_hz)."""
    mel = np.log1p(np.arange(BIN_COUNT) * 8000 / BIN_COUNT / corner_hz)
    centers, spacing = np.linspace(mel[3], mel[-16], band_count, retstep=True)
    return np.maximum(1 - abs(mel[:, None] - centers) / spacing, 0).astype(np.float32)


def _get_taps(spectra: Spectra) -> list[Spectra]:
    """Return ``(..., frame, bin)`` spectra delayed by each of the tap offsets."""
    padded = np.pad(spectra, [(0, 0)] * (spectra.ndim - 2) + [(1, 1), (1, 1)])
    frame_count = spectra.shape[-2]
    return [
        padded[..., 1 - frames : 1 - frames + frame_count, 1 - bins : 1 - bins + BIN_COUNT]
        for frames, bins in _TAP_OFFSETS
    ]


def apply_filter(taps: Spectra, spectra: Spectra) -> Spectra:
    """Apply one source's ``(tap, frame, bin)`` filter to ``(..., frame, bin)`` spectra."""
    output = np.zeros_like(spectra)
    for tap, delayed in zip(taps, _get_taps(spectra), strict=True):
        output += tap * delayed
    return output


def _compute_features(spectrum: Spectra) -> Floats:
    """Return ``(frame, bin, 5)`` features that depend on neither level nor absolute phase."""
    power = compute_power(spectrum)
    power += 1e-9 * power.mean() + 1e-20
    magnitude = power**0.15
    magnitude *= 0.5 / magnitude.mean()
    phase, previous_frame, _, previous_bin, _ = _get_taps(spectrum * (1 / np.sqrt(power)))
    in_time, in_frequency = (magnitude * phase * x.conj() for x in (previous_frame, previous_bin))
    parts = [2 * magnitude - 1, in_time.real, in_time.imag, in_frequency.real, in_frequency.imag]
    return np.stack(parts, axis=-1)


class SeparationNetwork:
    """Four blocks on the mixture, a split into 2 or 3 sources, and two blocks on each source."""

    def __init__(self, weights: Weights) -> None:
        def get_band_matrices(module: str) -> list[Floats]:
            return [matrix for group in range(4) for matrix in weights[f"{module}.weights.{group}"]]

        def build_blocks(module: str, count: int) -> list[Block]:
            return [Block(select_weights(weights, f"{module}.{index}")) for index in range(count)]

        self._encoders, self._encoder_bias = get_band_matrices("encoder"), weights["encoder.bias"]
        self._mixture_blocks = build_blocks("mixture_blocks", 4)
        norm = get_norm(weights, "split_norm")
        splits = [Linear(matrix, norm) for matrix in weights["split_weight"][:, 0]]
        self._splits = {2: splits[:2], 3: splits[2:]}
        self._exchanges = [Linear(weights[f"exchanges.{index}.project.weight"]) for index in (0, 1)]
        self._source_blocks = build_blocks("source_blocks", 2)
        # Outputs are ordered (tap, bin, real or imaginary), to be viewed as complex numbers.
        tap_scales = np.array([0.5, 0.15, 0.15, 0.15, 0.15], np.float32)[:, None, None, None]
        self._decoders = [
            Linear(
                (tap_scales * matrix.T.reshape(5, 2, -1, WIDTH).swapaxes(1, 2)).reshape(-1, WIDTH),
                get_norm(weights, "decoder.norm"),
            )
            for matrix in get_band_matrices("decoder")
        ]

    def encode(self, spectrum: Spectra, map_function: MapFunction = map) -> Floats:
        """Return the ``(band, frame, WIDTH)`` tokens of a ``(frame, bin)`` mixture."""
        features = _compute_features(spectrum)
        tokens = np.empty((len(_BANDS), len(spectrum), WIDTH), np.float32)
        for band, matrix, output in zip(_BANDS, self._encoders, tokens, strict=True):
            np.matmul(features[:, band].reshape(len(spectrum), -1), matrix, out=output)
        tokens += self._encoder_bias
        for block in self._mixture_blocks:
            block.update(tokens[None], map_function)
        return tokens

    def decode(self, tokens: Floats, source_count: int, map_function: MapFunction = map) -> Spectra:
        """Return ``(source, tap, frame, bin)`` filters for 2 or 3 sources."""
        frame_count, rows = tokens.shape[1], tokens.reshape(-1, WIDTH)
        sources = np.stack(
            list(map_function(lambda split: split(rows), self._splits[source_count]))
        )
        sources = sources.reshape(source_count, *tokens.shape)
        for exchange, block in zip(self._exchanges, self._source_blocks, strict=True):

            def add_mean(band: Floats, exchange: Linear = exchange) -> None:
                band += exchange(band.mean(axis=0))

            list(map_function(add_mean, sources.swapaxes(0, 1)))
            block.update(sources, map_function)

        def predict_filter(source: Floats) -> Spectra:
            taps = np.empty((len(_TAP_OFFSETS), frame_count, BIN_COUNT), np.complex64)
            for band, decoder, band_tokens in zip(_BANDS, self._decoders, source, strict=True):
                values = decoder(band_tokens).view(np.complex64)
                taps[:, :, band] = values.reshape(frame_count, len(taps), -1).swapaxes(0, 1)
            taps[0] += 0.4
            return taps

        return np.stack(list(map_function(predict_filter, sources)))


@cache
def load_separation_network() -> SeparationNetwork:
    """Return the shipped network, which is read once."""
    return SeparationNetwork(load_weights("separator"))
