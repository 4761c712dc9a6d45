"""Split a corpus into training and held-out speech, and mix the held-out part."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.errors import TooLittleSpeechError
from gaomix.speaker_model import MIN_TRAINING_SECONDS
from gaomix.study.datasets.corpus import Speaker, find_speakers, read_speech
from gaomix_core import gains

_SEGMENT_SECONDS = 15  # a long recording counts as several of about this length


class Speech(NamedTuple):
    """One speaker's speech in three parts that share no sample."""

    speaker: Speaker
    training: list[Floats]
    tuning: list[Floats]
    test: list[Floats]
    sr: int


class Trial(NamedTuple):
    """Two speakers' held-out clips, ``(2, samples)``, each of unit power."""

    first: Speaker
    second: Speaker
    clips: Floats

    def apply_gains(self, ssr_db: float) -> Floats:
        """Return the clips after gain; their sum is the mixture."""
        return self.clips * np.array(gains(ssr_db), np.float32)[:, None]

    def select_pair[Value](self, by_name: Mapping[str, Value]) -> tuple[Value, Value]:
        """Return the two speakers' entries, such as their models."""
        return by_name[self.first.name], by_name[self.second.name]

    def get_labels(self) -> dict[str, str]:
        """Return the speakers' names and the kind of pair, as columns of a table."""
        sexes = {self.first.sex, self.second.sex}
        kind = "unknown" if "" in sexes else "same sex" if len(sexes) == 1 else "mixed sex"
        return {"first": self.first.name, "second": self.second.name, "pair": kind}


def split_speech(
    speaker: Speaker, *, minutes: float = 10, seed: int = 0, sr: int = NARROWBAND_RATE
) -> Speech:
    """Read up to ``minutes`` in a seeded order. Of 12 recordings, 2 test, 1 tunes and 9 train."""
    segments: list[Floats] = []
    for n in np.random.default_rng(seed).permutation(len(speaker.paths)):
        if (remaining := 60 * minutes - sum(map(len, segments)) / sr) < 1:
            break
        signal = read_speech(speaker.paths[n], seconds=remaining + 60, sr=sr)
        segments += np.array_split(signal, max(1, len(signal) // (_SEGMENT_SECONDS * sr)))
    segments = [segment for segment in segments if np.ptp(segment) > 0]
    training = [segment for n, segment in enumerate(segments) if n % 12 not in (0, 3, 6)]
    speech = Speech(speaker, training, segments[3::12], segments[::6], sr)
    held_out = min(sum(map(len, part)) for part in (speech.tuning, speech.test))
    if sum(map(len, training)) < 1.2 * MIN_TRAINING_SECONDS * sr or held_out < sr // 2:
        raise TooLittleSpeechError(
            f"speaker {speaker.name} has too little speech to train and test a separator: "
            "give at least eight recordings of a second or more, or a minute in one"
        )
    return speech


def draw_speech(
    corpus: PathLike, max_speakers: int, *, minutes: float, seed: int, sr: int = NARROWBAND_RATE
) -> list[Speech]:
    """Apply `split_speech` to a seeded sample of the speakers of a corpus."""
    speakers = find_speakers(corpus)
    indices = sorted(np.random.default_rng(seed).permutation(len(speakers))[:max_speakers])
    return [split_speech(speakers[index], minutes=minutes, seed=seed, sr=sr) for index in indices]


def make_trials(speech: Sequence[Speech], part: str, count: int, seconds: float = 4) -> list[Trial]:
    """Mix up to ``count`` pairs of clips from the "test" or "tuning" part, evenly over speakers."""
    joined = [np.concatenate([normalize_power(x) for x in getattr(s, part)]) for s in speech]
    length = min(round(seconds * speech[0].sr), *map(len, joined))
    clips = [x[: len(x) // length * length].reshape(-1, length) for x in joined]
    clips = [c[c.var(axis=1) > 0.01] for c in clips]  # a long pause is no test
    # Each speaker meets the next one in a ring, then the one after that, and so on. Any multiple of
    # the number of speakers thus holds all of them equally often, as first and as second.
    speaker_pairs = [
        (first, (first + distance) % len(speech))
        for distance in range(1, len(speech) // 2 + 1)
        for first in range(distance if 2 * distance == len(speech) else len(speech))
    ]
    clip_counts, trials = [0] * len(speech), []
    for turn in range(min(map(len, clips))):
        for speaker_pair in speaker_pairs:
            i, j = speaker_pair[:: (-1) ** turn]
            pair = np.stack(
                [normalize_power(clips[k][clip_counts[k] % len(clips[k])]) for k in (i, j)]
            )
            trials.append(Trial(speech[i].speaker, speech[j].speaker, pair))
            clip_counts[i], clip_counts[j] = clip_counts[i] + 1, clip_counts[j] + 1
    return trials[:count]
