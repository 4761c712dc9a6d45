"""Transcribe each speaker's labelled turns, packed into the recognizer's windows.

Where nobody else is labelled, the recognizer hears the recording itself, so that an artifact of
the separation costs no word. Where somebody is, it hears the speaker's output alone.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.channels import extract_principal_component
from gaomix.dsp.resampling import WIDEBAND_RATE, resample
from gaomix.progress import create_progress_bar
from gaomix.transcription.whisper import WINDOW_SECONDS, Recognition, Recognizer
from gaomix.transcription.words import Segment, Word

type Span = tuple[float, float]

_MARGIN_SECONDS = 0.3  # around a label, which may cut off a soft sound
_FADE_SECONDS = 0.02
_MIN_FILL_SECONDS = 22  # a window that is this full does not cut a turn to take more
_PAUSE_SECONDS = 0.2  # a turn is cut at its quietest part of this length
_MAX_WORDLESS_SECONDS = 4  # more labelled time than this without a word suggests skipped text
_MIN_RETRY_SECONDS = 3
_MAX_WORD_SECONDS = 1


class _Window(NamedTuple):
    """Time ranges of one speaker that the recognizer hears in sequence."""

    speaker: str
    spans: list[Span]

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self.spans)


def transcribe_speakers(
    recognizer: Recognizer,
    read_outputs: Callable[[int, int], Floats],
    sr: int,
    seconds: float,
    names: Sequence[str],
    segments: Sequence[Segment],
    *,
    language: str | None = None,
    progress: bool | None = False,
) -> tuple[list[Word], list[str]]:
    """Return the words of all ``segments`` by time, and the languages by their number of words.

    ``read_outputs(start, stop)`` returns ``(outputs, channels, samples)``, in the order of
    ``names``, between two sample indices. The outputs add up to a recording of ``seconds``.
    """
    speech = _SpeechReader(read_outputs, sr, seconds, names, segments)
    windows = [x for name in names for x in speech.pack_windows(name, speech.list_spans(name))]
    windows.sort(key=lambda x: -x.seconds)  # the first ones determine the default language
    words: list[Word] = []
    languages: Counter[str] = Counter()
    total_seconds, done_seconds = round(sum(x.seconds for x in windows)), 0.0
    with create_progress_bar("Transcribing", total_seconds, "s", progress) as bar:
        for attempt_index in itertools.count():
            retries = []
            results = recognizer.recognize(map(speech.read_window, windows), language)
            for window, result in zip(windows, results, strict=True):
                if result.is_runaway:
                    retries += (halves := speech.halve_window(window))
                    done_seconds += 0 if halves else window.seconds
                    continue
                words += (new_words := speech.locate_words(window, result))
                languages[result.language] += len(new_words)
                skipped = [] if attempt_index else speech.find_skipped_windows(window, result)
                retries += skipped
                done_seconds += window.seconds - sum(x.seconds for x in skipped)
                bar.update(round(done_seconds) - bar.n)
            if not (windows := retries):
                break
            if len(+languages) == 1:  # a short window gives little evidence of its own
                language = next(iter(+languages))
    return sorted(words, key=lambda x: x.center), [x for x, _ in (+languages).most_common()]


class _SpeechReader:
    """Cuts each speaker's turns into windows, and maps times in a window back to the recording."""

    def __init__(
        self,
        read_outputs: Callable[[int, int], Floats],
        sr: int,
        seconds: float,
        names: Sequence[str],
        segments: Sequence[Segment],
    ) -> None:
        self._read_outputs, self._sr, self._seconds, self._names = read_outputs, sr, seconds, names
        self._times = np.reshape([segment[:2] for segment in segments], (-1, 2))
        self._rows = np.array([names.index(segment[2]) for segment in segments], int)

    def list_spans(self, speaker: str) -> list[Span]:
        """Return a speaker's turns with their margins, joined where those overlap."""
        spans: list[Span] = []
        for start, end in self._get_turns(speaker).tolist():
            start, end = max(0, start - _MARGIN_SECONDS), min(end + _MARGIN_SECONDS, self._seconds)
            if spans and start <= spans[-1][1]:
                start = spans.pop()[0]
            spans.append((start, end))
        return spans

    def pack_windows(self, speaker: str, spans: Sequence[Span]) -> Iterator[_Window]:
        """Fill windows with consecutive spans, since each window costs the same however full."""
        window = _Window(speaker, [])
        for start, end in spans:
            while window.seconds + end - start > WINDOW_SECONDS:
                if window.seconds < _MIN_FILL_SECONDS:
                    bounds = (
                        start + x - window.seconds for x in (_MIN_FILL_SECONDS, WINDOW_SECONDS)
                    )
                    window.spans.append((start, start := self._find_pause(speaker, *bounds)))
                yield window
                window = _Window(speaker, [])
            window.spans.append((start, end))
        if window.spans:
            yield window

    def halve_window(self, window: _Window) -> list[_Window]:
        """Return the parts before and after a pause near the middle, or none if it is too short."""
        if window.seconds < _MIN_RETRY_SECONDS:
            return []
        signal = self.read_window(window)
        third = len(signal) // 3
        middle = third / WIDEBAND_RATE + _find_quietest_time(signal[third:-third])
        return [_crop_window(window, 0, middle), _crop_window(window, middle, window.seconds)]

    def find_skipped_windows(self, window: _Window, result: Recognition) -> list[_Window]:
        """Return the long parts of a window that got no word, unless that is the whole of it."""
        starts = [start for start, _, _ in result.words]
        bounds = zip(
            [0, *(x + _MAX_WORD_SECONDS for x in starts)], [*starts, window.seconds], strict=True
        )
        return [
            _crop_window(window, x, y)
            for x, y in bounds
            if starts and y - x > _MAX_WORDLESS_SECONDS
        ]

    def read_window(self, window: _Window) -> Floats:
        """Return a window as mono at 16 kHz."""
        signal = np.concatenate([self._read_span(window.speaker, *x) for x in window.spans], axis=1)
        signal -= signal.mean(axis=1, keepdims=True)
        mono = extract_principal_component(signal / (np.abs(signal).max() or 1))
        return resample(mono, self._sr, WIDEBAND_RATE)[: WINDOW_SECONDS * WIDEBAND_RATE]

    def locate_words(self, window: _Window, result: Recognition) -> list[Word]:
        """Return the words on the recording's time axis, each inside a turn of its speaker."""
        turns, words = self._get_turns(window.speaker), []
        for start, end, text in result.words:
            # The pause before a word is aligned to the word, so its end is the more reliable time.
            start = max(start, end - _MAX_WORD_SECONDS)
            spans = _crop_window(window, start, max(end, start + 0.02)).spans or window.spans[-1:]
            start, end = max(reversed(spans), key=lambda span: round(span[1] - span[0], 1))
            overlaps = np.minimum(turns[:, 1], end) - np.maximum(turns[:, 0], start)
            first, last = turns[overlaps.argmax()].tolist()
            start = round(max(first, min(start, last - 0.002)), 3)
            words.append(Word(start, round(max(start, min(end, last)), 3), window.speaker, text))
        return words

    def _get_turns(self, speaker: str) -> Floats:
        return self._times[self._rows == self._names.index(speaker)]

    def _find_pause(self, speaker: str, start: float, end: float) -> float:
        if end - start < 2 * _PAUSE_SECONDS:
            return start
        return start + _find_quietest_time(self.read_window(_Window(speaker, [(start, end)])))

    def _read_span(self, speaker: str, start: float, end: float) -> Floats:
        """Return the sum of all outputs, which fades to the speaker's own where others speak."""
        outputs = self._read_outputs(round(start * self._sr), round(end * self._sr))
        row, times = self._names.index(speaker), start + np.arange(outputs.shape[2]) / self._sr
        others = self._times[self._rows != row] + (-_MARGIN_SECONDS, _MARGIN_SECONDS)
        gains = np.ones(len(times), np.float32)
        for first, last in others[(others[:, 0] < end) & (others[:, 1] > start)]:
            distances = np.maximum(first - times, times - last)
            np.minimum(gains, (1 + distances / _FADE_SECONDS).clip(0, 1), out=gains)
        return outputs[row] + gains * (outputs.sum(axis=0) - outputs[row])


def _crop_window(window: _Window, first: float, last: float) -> _Window:
    """Return the part of a window between two times on its own axis."""
    spans, offset = [], 0.0
    for start, end in window.spans:
        cropped = (start + max(0, first - offset), min(end, start + last - offset))
        spans += [cropped] if cropped[0] < cropped[1] else []
        offset += end - start
    return _Window(window.speaker, spans)


def _find_quietest_time(signal: Floats) -> float:
    length = round(_PAUSE_SECONDS * WIDEBAND_RATE)
    energy = np.cumsum(np.square(signal, dtype=np.float64))
    return float(np.argmin(energy[length:] - energy[:-length]) + length / 2) / WIDEBAND_RATE
