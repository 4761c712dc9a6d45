"""Transcripts, a recognizer and word error counts. Only `Recognizer` needs PyTorch."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import jiwer

from gaomix.arrays import Floats
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.resampling import WIDEBAND_RATE, resample
from gaomix.study.datasets.corpus import Speaker


def find_transcripts(speaker: Speaker) -> dict[Path, str]:
    """Find each recording's words: in LibriSpeech's ``*.trans.txt``, or a ``.txt`` beside it."""

    def read(path: Path) -> str:
        return path.read_text("utf-8-sig", errors="replace").strip() if path.is_file() else ""

    listed = {
        (table.parent, name): words
        for table in speaker.directory.rglob("[!.]*.trans.txt")
        for name, _, words in (line.partition(" ") for line in read(table).splitlines())
    }
    found = {
        p: listed.get((p.parent, p.stem)) or read(p.with_suffix(".txt")) for p in speaker.paths
    }
    return {path: words for path, words in found.items() if words}


def count_word_errors(
    reference: str, hypothesis: str, normalize: Callable[[str], str] = str
) -> tuple[int, int]:
    """Return the sum of substitutions, deletions and insertions, and the reference's length."""
    reference, hypothesis = (
        " ".join(re.findall(r"[\w']+", normalize(t).lower())) for t in (reference, hypothesis)
    )
    counts = jiwer.process_words(reference, hypothesis)
    return counts.substitutions + counts.deletions + counts.insertions, len(reference.split())


class Recognizer:
    """A Whisper model from the Hugging Face hub or a directory, decoding English greedily."""

    def __init__(self, name: str) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._processor = transformers.WhisperProcessor.from_pretrained(name)
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(name)

    def normalize(self, text: str) -> str:
        """Spell numbers, titles and contractions one way, as Whisper's authors do."""
        return self._processor.tokenizer.normalize(text)

    def transcribe(self, signals: Sequence[Floats], sr: int) -> list[str]:
        """Transcribe signals of at most 30 s each."""
        wide = [0.05 * resample(normalize_power(signal), sr, WIDEBAND_RATE) for signal in signals]
        inputs = self._processor(wide, sampling_rate=WIDEBAND_RATE, return_tensors="pt")
        # Whisper can repeat itself without end. No speaker reaches seven tokens a second.
        limit = 10 + 7 * max(map(len, signals)) // sr
        is_multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        language = "en" if is_multilingual else None  # an English-only model refuses one
        tokens = self._model.generate(**inputs, language=language, max_new_tokens=limit)
        return self._processor.batch_decode(tokens, skip_special_tokens=True)
