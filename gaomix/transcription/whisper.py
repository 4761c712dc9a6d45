"""Recognize windows of up to 30 s with Whisper, in 8-bit integers on CTranslate2."""

import itertools
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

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
_BATCH_SIZE, _WORKER_COUNT = 8, min(CORE_COUNT, 4)
# CTranslate2 stops at half of `max_length`; the decoder has 448 positions.
_MAX_TOKEN_COUNT, _MAX_TOKENS_PER_SECOND = 224, 20
# Whisper's own tests for a repetition loop, and for a window without speech
_MAX_COMPRESSION_RATIO, _MAX_NO_SPEECH_PROBABILITY, _MIN_LOG_PROBABILITY = 2.4, 0.6, -1
_MAX_FILLER_TOKEN_COUNT = 5  # for silence, Whisper confidently writes "you" or "Thank you."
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


class _Encoding(NamedTuple):
    """A window's ``(1, frames, width)`` encoder output, and its most probable language."""

    values: Floats
    seconds: float
    language: str
    language_probability: float


@lru_cache(maxsize=1)
def load_recognizer(name: str) -> Recognizer:
    """Return the Whisper model with the hub name, or in the directory, ``name``."""
    return Recognizer(name, fetch_model(name))


class Recognizer:
    """A Whisper model that decodes greedily, so that equal runs give equal words."""

    def __init__(self, name: str, directory: Path) -> None:
        self._name = name
        # Without this cache, page faults in its large buffers take a third of the encoder's time.
        os.environ.setdefault("CT2_CPU_ALLOCATOR_CACHE_MB", "1024")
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
        encodings = map_in_threads(lambda signal: self._encode_signal(signal, code), signals)
        batches = itertools.batched(encodings, _BATCH_SIZE, strict=False)
        if (first := next(batches, None)) is None:
            return
        evidence: dict[str, float] = defaultdict(float)
        for encoding in first:
            evidence[encoding.language] += encoding.seconds * encoding.language_probability
        default = max(evidence, key=evidence.__getitem__)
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

    def _encode_signal(self, signal: Floats, language: str | None) -> _Encoding:
        scaled = _RMS_LEVEL / (signal.std(dtype=np.float64) or 1) * (signal - signal.mean())
        features = self.compute_features(scaled.astype(np.float32))
        values, probability = self._model.encode(_view_array(features[None])), 1.0
        if language is None:
            token, probability = self._model.detect_language(values)[0][0]
            language = token.strip("<|>")
        return _Encoding(np.array(values), len(signal) / WIDEBAND_RATE, language, probability)

    def _build_prompt(self, language: str) -> list[int]:
        task = [language, "transcribe"] if self._model.is_multilingual else []
        return [self._get_token(name) for name in ("startoftranscript", *task)]

    def _decode_batch(self, batch: Sequence[_Encoding], default_language: str) -> list[Recognition]:
        batch = [
            x
            if x.language_probability > _MIN_LANGUAGE_PROBABILITY
            and x.seconds > _MIN_LANGUAGE_SECONDS
            else x._replace(language=default_language)
            for x in batch
        ]
        seconds = max(x.seconds for x in batch)
        limit = min(_MAX_TOKEN_COUNT, round(_MAX_TOKENS_PER_SECOND * (seconds + 1)))
        results = self._model.generate(
            _view_array(np.concatenate([x.values for x in batch])),
            [[*self._build_prompt(x.language), self._get_token("notimestamps")] for x in batch],
            beam_size=1,
            max_length=2 * limit,
            return_scores=True,
            return_no_speech_prob=True,
        )
        recognitions, end_token = [], self._get_token("endoftext")
        for encoding, result in zip(batch, results, strict=True):
            tokens = [x for x in result.sequences_ids[0] if x < end_token]
            is_doubtful = (
                result.scores[0] < _MIN_LOG_PROBABILITY or len(tokens) <= _MAX_FILLER_TOKEN_COUNT
            )
            if result.no_speech_prob > _MAX_NO_SPEECH_PROBABILITY and is_doubtful:
                tokens = []
            text = self._tokenizer.decode(tokens).encode()
            is_loop = len(text) > _MAX_COMPRESSION_RATIO * len(zlib.compress(text))
            words = self._align_words(encoding, tokens) if tokens else []
            is_runaway = is_loop or len(tokens) >= limit - 1
            recognitions.append(Recognition(words, encoding.language, is_runaway))
        return recognitions

    def _align_words(
        self, encoding: _Encoding, tokens: list[int]
    ) -> list[tuple[float, float, str]]:
        """Join tokens into words, and time them by the decoder's attention."""
        language, frame_count = encoding.language, encoding.seconds * WIDEBAND_RATE / _HOP_LENGTH
        (alignment,) = self._model.align(
            _view_array(encoding.values),
            self._build_prompt(language),
            [tokens],
            max(20, round(frame_count)),  # its median filter needs a few frames
        )
        path = alignment.alignments  # of (token index, frame index)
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
        if language not in _UNSPACED_LANGUAGES:  # the first word follows another window's last
            words = [(start, end, " " + text.lstrip()) for start, end, text in words]
        # A lone dash would announce another speaker.
        words = [word for word in words if word[2].strip(" -–—")]
        return words if any(x.isalnum() for _, _, text in words for x in text) else []


def _view_array(array: Floats) -> ctranslate2.StorageView:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(array, np.float32))
