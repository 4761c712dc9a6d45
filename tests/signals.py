"""Signals and measures that several test modules share."""

import numpy as np

from gaomix.dsp.levels import normalize_power


def compute_ratio_db(signals):
    return 10 * np.log10(np.sum(signals[0] ** 2) / np.sum(signals[1] ** 2))


def get_clip(speaker_speech, seconds, offset_seconds=0):
    """Return held-out speech at an ordinary level."""
    joined = np.concatenate([normalize_power(x) for x in speaker_speech.test])
    return 0.05 * normalize_power(joined[round(offset_seconds * 8000) :][: round(seconds * 8000)])


def build_conversation(speech, turns):
    """Lay out (name, start, seconds) turns. Return a row per name, in order of appearance."""
    names = list(dict.fromkeys(name for name, _, _ in turns))
    sources = np.zeros((len(names), round(max(x + y for _, x, y in turns) * 8000)), np.float32)
    for name, start, seconds in turns:
        clip = get_clip(speech[name], seconds, start)
        sources[names.index(name), round(start * 8000) :][: len(clip)] = clip
    return sources


SOUND_KINDS = ["ring tone", "typing", "melody", "hiss", "buzz"]


def synthesize_sound(kind, seconds):
    """Return a sound that is nobody's speech, at 8 kHz and an ordinary level."""
    rng, times = np.random.default_rng(0), np.arange(round(8000 * seconds)) / 8000
    noise, harmonics = rng.standard_normal(len(times)), np.arange(1, 7)[:, None]
    notes = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12], len(times))[(times / 0.4).astype(int)] / 12)
    clicks = np.convolve(rng.random(len(times)) < 6e-4, np.exp(-np.arange(240) / 40), "same")
    sound = {
        "ring tone": np.sin(2 * np.pi * np.outer([440, 480], times)).sum(axis=0) * (times % 3 < 2),
        "typing": clicks * noise,
        "melody": (np.sin(2 * np.pi * harmonics * notes * times) / harmonics).sum(axis=0)
        * np.exp(-(times % 0.4) / 0.2),
        "hiss": noise,
        "buzz": np.sign(np.sin(2 * np.pi * 100.3 * times)),
    }[kind]
    return 0.03 * normalize_power(sound + 0.003 * noise)
