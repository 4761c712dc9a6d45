"""A corpus' transcripts, the words in a signal, and word error counts."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import jiwer
lazy import transformers

from gaomix.arrays import Floats
from gaomix.study.datasets.corpus import Speaker
from gaomix.transcription.speakers import transcribe_speakers
from gaomix.transcription.whisper import Recognizer
from gaomix.transcription.words import Word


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


def transcribe_signal(recognizer: Recognizer, signal: Floats, sr: int) -> list[Word]:
    """Return the English words in a mono signal, which ``--transcribe`` would take for one turn."""
    seconds = len(signal) / sr

    def read_outputs(start: int, stop: int) -> Floats:
        return signal[None, None, start:stop]

    turns = [(0.0, seconds, "")]
    return transcribe_speakers(recognizer, read_outputs, sr, seconds, [""], turns, language="en")[0]


def count_word_errors(
    reference: str, hypothesis: str, normalize: Callable[[str], str] = str
) -> tuple[int, int]:
    """Return the sum of substitutions, deletions and insertions, and the reference's length."""
    reference, hypothesis = (
        " ".join(re.findall(r"[\w']+", normalize(t).lower())) for t in (reference, hypothesis)
    )
    counts = jiwer.process_words(reference, hypothesis)
    return counts.substitutions + counts.deletions + counts.insertions, len(reference.split())


@cache
def load_normalizer(recognizer: str) -> Callable[[str], str]:
    """Return Whisper's function that spells English numbers, titles and contractions one way."""
    return transformers.WhisperTokenizer.from_pretrained(recognizer).normalize
