"""A corpus' transcripts, and word error counts."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import jiwer
lazy import transformers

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


@cache
def load_normalizer(recognizer: str) -> Callable[[str], str]:
    """Return Whisper's function that spells English numbers, titles and contractions one way."""
    return transformers.WhisperTokenizer.from_pretrained(recognizer).normalize
