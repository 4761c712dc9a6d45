"""Recognized words, and the turns that they belong to."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

type Segment = tuple[float, float, str]


class Word(NamedTuple):
    """A word and its time in seconds. ``text`` starts with a space if one comes before it."""

    start: float
    end: float
    speaker: str
    text: str

    @property
    def center(self) -> float:
        """The time that decides which turn the word belongs to."""
        return (self.start + self.end) / 2


class Utterance(NamedTuple):
    """A turn and its words."""

    start: float
    end: float
    speaker: str
    words: list[Word]

    @property
    def text(self) -> str:
        """The words as one line."""
        return join_words(self.words)


def join_words(words: Iterable[Word]) -> str:
    """Return the words as one line."""
    return " ".join("".join(word.text for word in words).split())


def attach_words(segments: Sequence[Segment], words: Iterable[Word]) -> list[Utterance]:
    """Give each of the sorted ``segments`` its speaker's words, with their times clipped to it."""
    utterances = [Utterance(*segment, []) for segment in segments]
    turns = defaultdict(list)
    for utterance in utterances:
        turns[utterance.speaker].append(utterance)
    for word in words:
        if index := bisect.bisect_right(turns[word.speaker], word.center, key=lambda x: x.start):
            turn = turns[word.speaker][index - 1]
            start, end = (min(max(time, turn.start), turn.end) for time in word[:2])
            turn.words.append(word._replace(start=start, end=end))
    return utterances
