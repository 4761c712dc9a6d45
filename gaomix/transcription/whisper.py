"""Recognize windows of up to 30 s with Whisper, in 8-bit integers on CTranslate2."""

import itertools
import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy import ctranslate2
lazy import tokenizers

from gaomix.arrays import Floats
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.errors import SetupError
from gaomix.parallel import CORE_COUNT, map_in_threads
from gaomix.transcription.models import FILTERS_NAME, LANGUAGES_NAME, TOKENIZER_NAME, fetch_model

WINDOW_SECONDS = 30
_FFT_LENGTH, _HOP_LENGTH = 400, 160
_ALIGNMENT_SECONDS = 0.02  # of one encoder frame
_RMS_LEVEL = 0.05
_BATCH_SIZE, _WORKER_COUNT = 4, min(CORE_COUNT, 4)
# CTranslate2 stops at half of `max_length`; the decoder has 448 positions.
_MAX_TOKEN_COUNT, _MAX_TOKENS_PER_SECOND = 224, 20
# Whisper's own tests for a repetition loop, and for a window without speech
_MAX_COMPRESSION_RATIO, _MAX_NO_SPEECH_PROBABILITY, _MIN_LOG_PROBABILITY = 2.4, 0.6, -1
# A window has another language than the recording only on this much evidence.
_MIN_LANGUAGE_PROBABILITY, _MIN_LANGUAGE_SECONDS = 0.9, 4
_UNSPACED_LANGUAGES = {"bo", "ja", "km", "lo", "my", "th", "yue", "zh"}


class Recognition(NamedTuple):
    """A window's ``(start, end, text)`` words. ``is_runaway`` marks a loop or a cut-off text."""

    words: list[tuple[float, float, str]]
    language: str
    is_runaway: bool

    @property
    def text(self) -> str:
        """The words as one string."""
        return "".join(text for _, _, text in self.words).strip()


class _Batch(NamedTuple):
    encoding: Any
    seconds: list[float]
    languages: list[tuple[str, float]]  # the most probable of each window, with its probability


@lru_cache(maxsize=1)
def load_recognizer(name: str) -> Recognizer:
    """Return the Whisper model with the hub name, or in the directory, ``name``."""
    return Recognizer(name, fetch_model(name))


class Recognizer:
    """A Whisper model that decodes greedily, so that equal runs give equal words."""

    def __init__(self, name: str, directory: Path) -> None:
        self._name = name
        try:
            self._model = ctranslate2.models.Whisper(
                str(directory),
                compute_type="int8",
                inter_threads=_WORKER_COUNT,
                intra_threads=CORE_COUNT // _WORKER_COUNT,
            )
        except RuntimeError as error:
            raise SetupError(f"{directory}, a copy of {name}, is damaged: delete it") from error
        self._tokenizer = tokenizers.Tokenizer.from_file(str(directory / TOKENIZER_NAME))
        self._filters = np.load(directory / FILTERS_NAME)
        self._language_codes = json.loads((directory / LANGUAGES_NAME).read_text())

    def parse_language(self, language: str | None) -> str | None:
        """Return the code of a language given as "de", "de-CH" or "German", or refuse it."""
        if language is None:
            return None if self._model.is_multilingual else "en"
        text = language.strip().lower()
        code = self._language_codes.get(text, text.replace("_", "-").partition("-")[0])
        is_known = code in self._language_codes.values() and self._get_token(code) is not None
        if not is_known or not (self._model.is_multilingual or code == "en"):
            raise SetupError(
                f"the recognizer {self._name} does not know the language {language!r}; "
                'give a code or an English name, such as "de" or "German"'
            )
        return code

    def recognize(
        self, signals: Iterable[Floats], language: str | None = None
    ) -> Iterator[Recognition]:
        """Yield the words of each mono 16 kHz signal, at any level and of at most 30 s.

        Without ``language``, the first few signals determine the default language.
        """
        code = self.parse_language(language)
        batches = map_in_threads(
            lambda batch: self._encode_batch(batch, code),
            itertools.batched(signals, _BATCH_SIZE, strict=False),
        )
        if (first := next(batches, None)) is None:
            return
        evidence: Counter[str] = Counter()
        for seconds, (detected, probability) in zip(first.seconds, first.languages, strict=True):
            evidence[detected] += round(1000 * seconds * probability)
        default = evidence.most_common(1)[0][0]
        for recognitions in map_in_threads(
            lambda batch: self._decode_batch(batch, default), itertools.chain([first], batches)
        ):
            yield from recognitions

    def compute_features(self, signal: Floats) -> Floats:
        """Return Whisper's log-mel spectrogram of a signal that is padded to 30 s."""
        padded = np.pad(signal, (0, WINDOW_SECONDS * WIDEBAND_RATE - len(signal)))
        frames = sliding_window_view(np.pad(padded, _FFT_LENGTH // 2, "reflect"), _FFT_LENGTH)
        window = np.hanning(_FFT_LENGTH + 1)[:-1].astype(np.float32)
        power = np.abs(np.fft.rfft(frames[::_HOP_LENGTH][:-1] * window)) ** 2
        levels = np.log10(np.maximum(power @ self._filters, 1e-10)).T
        return (np.maximum(levels, levels.max() - 8) + 4) / 4

    def _get_token(self, name: str) -> int:
        return self._tokenizer.token_to_id(f"<|{name}|>")

    def _encode_batch(self, signals: Sequence[Floats], language: str | None) -> _Batch:
        scaled = [_RMS_LEVEL / (x.std(dtype=np.float64) or 1) * (x - x.mean()) for x in signals]
        features = np.array(
            [self.compute_features(x.astype("f4")) for x in scaled], "f4", order="C"
        )
        encoding = self._model.encode(ctranslate2.StorageView.from_array(features))
        if language:
            languages = [(language, 1.0)] * len(signals)
        else:
            languages = [(x[0][0][2:-2], x[0][1]) for x in self._model.detect_language(encoding)]
        return _Batch(encoding, [len(x) / WIDEBAND_RATE for x in signals], languages)

    def _build_prompt(self, language: str) -> list[int]:
        task = [language, "transcribe"] if self._model.is_multilingual else []
        return [self._get_token(name) for name in ("startoftranscript", *task)]

    def _decode_batch(self, batch: _Batch, default_language: str) -> list[Recognition]:
        languages = [
            language
            if probability > _MIN_LANGUAGE_PROBABILITY and seconds > _MIN_LANGUAGE_SECONDS
            else default_language
            for seconds, (language, probability) in zip(batch.seconds, batch.languages, strict=True)
        ]
        limit = min(_MAX_TOKEN_COUNT, round(_MAX_TOKENS_PER_SECOND * (max(batch.seconds) + 1)))
        results = self._model.generate(
            batch.encoding,
            [[*self._build_prompt(x), self._get_token("notimestamps")] for x in languages],
            beam_size=1,
            max_length=2 * limit,
            return_scores=True,
            return_no_speech_prob=True,
        )
        end_token = self._get_token("endoftext")
        sequences = [[x for x in y.sequences_ids[0] if x < end_token] for y in results]
        alignments = self._model.align(
            batch.encoding,
            self._build_prompt(languages[0]),
            [tokens or [end_token] for tokens in sequences],
            [max(20, round(seconds * WIDEBAND_RATE / _HOP_LENGTH)) for seconds in batch.seconds],
        )
        recognitions = []
        for result, tokens, alignment, language in zip(
            results, sequences, alignments, languages, strict=True
        ):
            if (
                result.no_speech_prob > _MAX_NO_SPEECH_PROBABILITY
                and result.scores[0] < _MIN_LOG_PROBABILITY
            ):
                tokens = []
            text = self._tokenizer.decode(tokens).encode()
            is_loop = len(text) > _MAX_COMPRESSION_RATIO * len(zlib.compress(text))
            words = self._group_words(tokens, alignment.alignments, language)
            recognitions.append(Recognition(words, language, is_loop or len(tokens) >= limit - 1))
        return recognitions

    def _group_words(
        self, tokens: Sequence[int], path: Sequence[tuple[int, int]], language: str
    ) -> list[tuple[float, float, str]]:
        """Join tokens into words, and time them by a ``path`` of (token index, frame index)."""
        start_frames = dict(reversed(path))
        last_frame = path[-1][1] if path else 0
        words: list[tuple[float, float, str]] = []
        first = 0
        for stop in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[first:stop])
            if text.endswith("\ufffd") and stop < len(tokens):  # part of a UTF-8 character
                continue
            start, end = (
                _ALIGNMENT_SECONDS * start_frames.get(x, last_frame) for x in (first, stop)
            )
            has_letter = any(character.isalnum() for character in text)
            if (
                not words
                or text.startswith(" ")
                or (language in _UNSPACED_LANGUAGES and has_letter)
            ):
                words.append((start, end, text))
            else:  # the time of a punctuation mark is that of the pause after the word
                words[-1] = (words[-1][0], end if has_letter else words[-1][1], words[-1][2] + text)
            first = stop
        return words if any(x.isalnum() for _, _, text in words for x in text) else []
