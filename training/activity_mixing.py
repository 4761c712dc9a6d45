"""Training examples for the speech detector, with a label for each frame.

Speech and other sounds are mixed as mel power, which is the thesis' Quadratic estimator (Eq. 5.11).
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from scipy.signal import fftconvolve
from torch import Tensor
from torch.nn import functional as F

from gaomix.arrays import Floats
from training.activity_network import MEL_COUNT, MelPower
from training.data import (
    RESPONSES_NAME,
    SAMPLE_RATE,
    get_corpus,
    list_sound_paths,
    list_speaker_paths,
)
from training.export import load_shipped_networks
from training.network import HOP_LENGTH
from training.synthetic_sounds import synthesize_sound

FRAME_COUNT = 320
CLIP_LENGTH = FRAME_COUNT * HOP_LENGTH
# How much of each speaker is used, so that corpora with few speakers keep their weight
SPEAKER_SECONDS, DEFAULT_SPEAKER_SECONDS = {"telephone": 90, "vctk": 90, "librispeech": 15}, 5
MIN_TURN_FRAMES, MAX_TURN_FRAMES = 12, 330
# Of a frame, relative to its speaker's mean: where speech begins, and where a turn may end
SPEECH_POWER, PAUSE_POWER = 4e-3, 0.03
SEPARATED_CLIP_COUNT = 160


def draw_uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def draw_equalizer(range_db: float, batch_size: int) -> Tensor:
    """Return smooth power gains of shape (batch, 1, mel)."""
    curves = torch.cos(torch.pi * torch.arange(1, 5)[:, None] * torch.linspace(0, 1, MEL_COUNT))
    weights_db = draw_uniform(-1, 1, batch_size, 1, 4) * draw_uniform(0, range_db, batch_size, 1, 1)
    return 10 ** (weights_db @ curves / 10)


def dilate_frames(values: Tensor, width: int) -> Tensor:
    """Return the maximum of (batch, frame) values over an odd number of frames."""
    return F.max_pool1d(values, width, 1, width // 2)


class ActivityMixer:
    """Holds the mel power of speech, and of clips without speech."""

    @torch.no_grad()
    def __init__(self, data_directory: Path) -> None:
        self.rng, self.mel_power = np.random.default_rng(0), MelPower()
        self.speech, self.dry_power = self.load_speech(data_directory)
        self.sounds = self.load_sounds(data_directory)
        is_minimum = self.dry_power == -dilate_frames(-self.dry_power[None], 13)[0]
        self.pauses = (is_minimum & (self.dry_power < PAUSE_POWER)).nonzero()[:, 0]
        self.turn_starts = self.pauses[self.pauses + MAX_TURN_FRAMES <= self.pauses[-1:].sum()]
        if not len(self.turn_starts):
            raise ValueError(f"{data_directory} holds too little speech with pauses")

    def compute_power(self, samples: Floats) -> Tensor:
        """Return (frame, mel) power, with a mean of 1 per frame."""
        whole_frames = torch.from_numpy(samples[: len(samples) // HOP_LENGTH * HOP_LENGTH])
        power = self.mel_power(whole_frames.float()[None])[0]
        return power / (power.sum(1).mean() + 1e-12)

    def read_at_random_speed(self, path: Path, max_change: float, length: int = -1) -> Floats:
        rate = round(SAMPLE_RATE * (1 + self.rng.uniform(-max_change, max_change)), -2)
        samples = soundfile.read(path, length, dtype="float32")[0]
        return soxr.resample(samples, SAMPLE_RATE, rate, "LQ")

    def load_speech(self, data_directory: Path) -> tuple[Tensor, Tensor]:
        """Return all speakers' mel power, 45% of them in a room, and each dry frame's power."""
        responses = np.load(data_directory / RESPONSES_NAME).astype(np.float32)
        paths, spectra, dry_power = list_speaker_paths(data_directory), [], []
        for index in self.rng.permutation(len(paths)):
            seconds = SPEAKER_SECONDS.get(get_corpus(paths[index]), DEFAULT_SPEAKER_SECONDS)
            samples = self.read_at_random_speed(paths[index], 0.12, seconds * SAMPLE_RATE)
            power = self.compute_power(samples)
            dry_power.append(power[:, 2:].sum(1))  # without rumble
            if self.rng.random() < 0.45:
                reverberant = fftconvolve(samples, self.rng.choice(responses))
                power = self.compute_power(reverberant[: len(samples)])
            spectra.append(power)
        return torch.cat(spectra), torch.cat(dry_power)

    def load_sounds(self, data_directory: Path) -> Tensor:
        """Return (clip, frame, mel): noise, music, synthetic sounds, and separated sources."""
        paths = list_sound_paths(data_directory, "noise")
        paths += 3 * list_sound_paths(data_directory, "music")  # at three speeds
        clips = [
            signal[start : start + CLIP_LENGTH]
            for signal in (self.read_at_random_speed(path, 0.3) for path in paths)
            for start in range(0, len(signal) - CLIP_LENGTH, CLIP_LENGTH)
        ]
        clips += [synthesize_sound(self.rng, CLIP_LENGTH) for _ in range(len(clips) // 3)]
        separator = load_shipped_networks()[0]
        separated = [
            source
            for index in self.rng.permutation(len(clips))[:SEPARATED_CLIP_COUNT]
            for source in separator(torch.from_numpy(clips[index])[None], 2)[0].numpy()
        ]
        return torch.stack([self.compute_power(clip) for clip in clips + 2 * separated])

    def draw_turns(self, batch_size: int) -> tuple[Tensor, Tensor]:
        """Return the mel power of up to three turns from pause to pause, and its speech frames."""
        frames, row = torch.arange(FRAME_COUNT), (batch_size, 1)
        power = torch.zeros(batch_size, FRAME_COUNT, MEL_COUNT)
        is_speech = torch.zeros(batch_size, FRAME_COUNT, dtype=torch.bool)
        onsets, has_speech = torch.randint(-120, 120, row), torch.rand(row) > 0.2
        for _ in range(3):
            starts = self.turn_starts[torch.randint(len(self.turn_starts), row)]
            min_lengths = MIN_TURN_FRAMES * (MAX_TURN_FRAMES / MIN_TURN_FRAMES) ** torch.rand(row)
            ends = self.pauses[torch.searchsorted(self.pauses, starts + min_lengths.long())]
            indices = starts + frames - onsets
            is_inside = (indices >= starts) & (indices < ends) & has_speech
            indices = indices.clamp(0, len(self.speech) - 1)
            gains = 10 ** (-1.8 * torch.rand(*row, 1) ** 2) * draw_equalizer(4, batch_size)
            power += self.speech[indices] * is_inside[..., None] * gains
            is_speech |= (self.dry_power[indices] > SPEECH_POWER) & is_inside
            onsets = onsets + ends - starts + torch.randint(10, 160, row)
        return power, is_speech.float()

    def draw_sound(self, low_db: float, high_db: float, batch_size: int) -> Tensor:
        gains = 10 ** (draw_uniform(low_db, high_db, batch_size, 1, 1) / 10)
        clips = self.sounds[torch.randint(len(self.sounds), (batch_size,))]
        return clips * gains * draw_equalizer(6, batch_size)

    def draw_batch(self, batch_size: int) -> tuple[Tensor, Tensor]:
        """Return (batch, frame, mel) power, and (batch, frame) labels that are 1 in speech."""
        frames, bands, row = torch.arange(FRAME_COUNT), torch.arange(MEL_COUNT), (batch_size, 1, 1)
        power, is_speech = self.draw_turns(batch_size)

        lags = frames[:, None] - frames  # An exponential tail stands for a small room.
        tail = torch.exp(-lags.abs() / draw_uniform(1, 4, *row)) * (lags > 0)
        power = power + tail @ power * draw_uniform(-0.3, 0.2, *row).clamp(min=0)

        # A steady sound and, in half of the rows, an event that is loud only in a pause
        center, half_width = draw_uniform(0, FRAME_COUNT, *row), draw_uniform(2.5, 6.5, *row).exp()
        gate = torch.sigmoid(half_width - (frames[:, None] - center).abs())
        gate = gate * (torch.rand(row) < 0.5) * (1 - 0.97 * dilate_frames(is_speech, 9)[..., None])
        power += self.draw_sound(-50, -2, batch_size) + gate * self.draw_sound(-25, 8, batch_size)

        low_pass = torch.sigmoid(3 * (draw_uniform(56, 61, *row) - bands))
        high_pass = torch.sigmoid(2 * (bands - draw_uniform(-10, 10, *row)))
        power *= torch.where(torch.rand(row) < 0.3, low_pass * high_pass, 1)  # a telephone band
        # The labels bridge pauses of 0.3 s, and extend one frame past the speech.
        return power, -dilate_frames(-dilate_frames(is_speech, 19), 17)
