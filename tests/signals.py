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
