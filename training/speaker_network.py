"""Thin ResNet on log-mel features: a 16 kHz waveform in, a unit-length speaker embedding out."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.network import Stft, build_mel_filters

MEL_COUNT, EMBEDDING_WIDTH = 64, 128


def build_convolution(
    input_width: int, output_width: int, stride: int | tuple[int, int] = 1
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(input_width, output_width, 3, stride, 1, bias=False), nn.BatchNorm2d(output_width)
    )


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            build_convolution(width, width), nn.ReLU(), build_convolution(width, width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.layers(features))


class SpeakerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stft = Stft()
        self.register_buffer("filters", build_mel_filters(MEL_COUNT, 700), persistent=False)
        layers: list[nn.Module] = []
        for input_width, width, stride in ((1, 32, 1), (32, 48, 2), (48, 64, (1, 2)), (64, 96, 2)):
            layers += [
                build_convolution(input_width, width, stride),
                nn.ReLU(),
                ResidualBlock(width),
            ]
        self.layers = nn.Sequential(*layers)
        pooled_width = 96 * MEL_COUNT // 8
        self.attention = nn.Sequential(
            nn.Linear(pooled_width, 64), nn.Tanh(), nn.Linear(64, pooled_width)
        )
        self.project = nn.Sequential(
            nn.BatchNorm1d(2 * pooled_width),
            nn.Linear(2 * pooled_width, EMBEDDING_WIDTH),
            nn.BatchNorm1d(EMBEDDING_WIDTH),
        )

    def forward(self, samples: Tensor) -> Tensor:
        """Map (batch, sample) to (batch, EMBEDDING_WIDTH), whatever the level."""
        real, imaginary = self.stft.transform(samples)
        power = (real**2 + imaginary**2) @ self.filters
        features = 0.25 * torch.log(power / (power.mean((1, 2), keepdim=True) + 1e-20) + 1e-4) + 1
        with torch.autocast("cuda", torch.bfloat16, enabled=samples.is_cuda):
            frames = self.layers(features[:, None]).transpose(1, 2).flatten(2)
            weights = self.attention(frames).float().softmax(1)
        mean = (weights * frames).sum(1)
        deviation = ((weights * frames.float() ** 2).sum(1) - mean**2).clamp(min=1e-5).sqrt()
        return F.normalize(self.project(torch.cat([mean, deviation], -1)), dim=-1)
