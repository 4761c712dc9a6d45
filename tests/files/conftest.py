"""A scripted separator and recognizer, so that these tests run no network."""

import numpy as np
import pytest

import gaomix
from gaomix.api import Options
from gaomix.separators.turns import Turn
from gaomix.transcription.whisper import Recognition

FREQUENCIES = {"zero": 400, "one": 900, "two": 1400, "hum": 1900}


@pytest.fixture
def turns():
    times = [(0.0, 3.0, 0), (1.0, 2.0, 1), (4.0, 5.0, 1), (6.0, 7.0, 0), (7.5, 8.5, 2)]
    return [Turn(*x, 0.5 + 0.1 * index) for index, x in enumerate(times)]


@pytest.fixture
def talk(tmp_path, monkeypatch, turns):
    """Write talk.wav, and return its outputs: a tone for each turn, and a hum at 9 s."""
    monkeypatch.chdir(tmp_path)
    outputs, times = np.zeros((4, 2, 80000), np.float32), np.arange(80000) / 8000
    outputs[-1] = np.random.default_rng(0).normal(0, 1e-3, outputs.shape[1:])
    for start, end, row, *_ in [*turns, (9, 9.5, 3)]:
        tone = np.sin(2 * np.pi * list(FREQUENCIES.values())[row] * times)
        outputs[row] += np.outer([0.2, -0.1], tone * (start + 0.01 < times) * (times < end - 0.01))
    gaomix.write_wav("talk.wav", outputs.sum(axis=0), 8000)

    class Separator:
        def separate_blocks(self, blocks, sr):
            list(blocks)
            yield from np.array_split(outputs, 3, axis=2)
            return turns

    monkeypatch.setattr(Options, "build_separator", lambda *_: Separator())
    return outputs


@pytest.fixture
def recognizer(monkeypatch):
    """It hears a word in each half second of a tone. ``signals`` are those that it was given."""

    class Recognizer:
        signals = []

        def parse_language(self, language):
            return language

        def recognize(self, signals, language):
            for signal in signals:
                self.signals.append(signal)
                yield Recognition(sorted(self.find_words(signal)), "en", False)

        def find_words(self, signal):
            frames = signal[: len(signal) // 160 * 160].reshape(-1, 160)
            levels = np.abs(np.fft.rfft(frames))
            for text, frequency in FREQUENCIES.items():
                indices = np.flatnonzero(levels[:, frequency // 100] > 0.2 * levels.max())
                for index in indices[20::49]:
                    yield index / 100 - 0.1, index / 100 + 0.1, f" {text}"

    monkeypatch.setattr("gaomix.files.transcripts.load_recognizer", lambda _: Recognizer())
    return Recognizer
