"""Transcripts, a recogniser and word error counts. Only `Recogniser` needs PyTorch."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import jiwer

from gaomix.audio import resample, unit_power
from gaomix.corpus import RATE, Talker
from gaomix_core import Floats


def transcripts(talker: Talker) -> dict[Path, str]:
    """Find each recording's words: in LibriSpeech's ``*.trans.txt``, or a ``.txt`` beside it."""

    def read(path: Path) -> str:
        return path.read_text("utf-8-sig", errors="replace").strip() if path.is_file() else ""

    listed = {
        (table.parent, name): words
        for table in talker.folder.rglob("[!.]*.trans.txt")
        for name, _, words in (line.partition(" ") for line in read(table).splitlines())
    }
    found = {p: listed.get((p.parent, p.stem)) or read(p.with_suffix(".txt")) for p in talker.paths}
    return {path: words for path, words in found.items() if words}


def word_errors(said: str, heard: str, normalise: Callable[[str], str] = str) -> tuple[int, int]:
    """Return the substitutions, deletions and insertions together, and the number of words said."""
    said, heard = (" ".join(re.findall(r"[\w']+", normalise(t).lower())) for t in (said, heard))
    counts = jiwer.process_words(said, heard)
    return counts.substitutions + counts.deletions + counts.insertions, len(said.split())


class Recogniser:
    """A Whisper model from the Hugging Face hub or a folder, decoding English greedily."""

    def __init__(self, name: str) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._processor = transformers.WhisperProcessor.from_pretrained(name)
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(name)

    def normalise(self, text: str) -> str:
        """Spell numbers, titles and contractions one way, as Whisper's authors do."""
        return self._processor.tokenizer.normalize(text)

    def transcribe(self, signals: Sequence[Floats]) -> list[str]:
        """Transcribe signals at 8 kHz, of at most 30 s each."""
        wide = [0.05 * resample(unit_power(signal), RATE, 16000) for signal in signals]
        inputs = self._processor(wide, sampling_rate=16000, return_tensors="pt")
        # Whisper can repeat itself without end. No talker reaches seven tokens a second.
        limit = 10 + 7 * max(map(len, signals)) // RATE
        tokens = self._model.generate(**inputs, language="en", max_new_tokens=limit)
        return self._processor.batch_decode(tokens, skip_special_tokens=True)
