"""A transcript as readable text and as subtitles."""

import html
import itertools
import math
import re
import textwrap
from collections.abc import Iterator, Sequence

lazy import pysubs2

from gaomix.transcription.words import Utterance, Word, join_words

_LINE_LENGTH, _MAX_LINE_COUNT = 42, 2
_MIN_CUE_SECONDS, _MAX_CUE_SECONDS = 1, 7
_MAX_PAUSE_SECONDS = 2  # inside a cue or a paragraph
_MAX_PARAGRAPH_SECONDS = 60
_WORD_JOINER = "\u2060"


def format_time(seconds: float) -> str:
    """Return a time as hours, minutes and seconds, rounded down."""
    minutes, whole_seconds = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{whole_seconds:02}"


def format_text(utterances: Sequence[Utterance]) -> str:
    """Return a paragraph for each turn, with its times and its speaker."""
    return "\n".join(
        f"[{format_time(x.start)} - {format_time(math.ceil(x.end))}] "
        f"{_format_name(x.speaker)}: {x.text}\n"
        for x in _join_turns(utterances)
    )


def format_subtitles(utterances: Sequence[Utterance], subtitle_format: str) -> str:
    """Return "srt" or "vtt" subtitles. Simultaneous speakers get simultaneous cues."""
    cues = [cue for turn in _join_turns(utterances) for cue in _split_cues(turn.words)]
    cues.sort(key=lambda cue: cue[0].start)
    subtitles = pysubs2.SSAFile()
    for cue, next_cue in itertools.zip_longest(cues, cues[1:]):
        start, next_start = cue[0].start, next_cue[0].start if next_cue else math.inf
        end = max(cue[-1].end, min(start + _MIN_CUE_SECONDS, next_start), start + 0.1)
        times = (round(1000 * start), round(1000 * min(end, start + _MAX_CUE_SECONDS)))
        lines = [_escape_line(line, subtitle_format) for line in _wrap_cue(cue)]
        subtitles.append(pysubs2.SSAEvent(*times, r"\N".join(lines)))
    return subtitles.to_string(subtitle_format, keep_ssa_tags=True)


def _format_name(name: str) -> str:
    return re.sub(r"[\s\x00-\x1f]", " ", name)


def _join_turns(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Join a speaker's consecutive turns across short pauses."""
    turns: list[Utterance] = []
    for utterance in utterances:
        if (
            turns
            and turns[-1].speaker == utterance.speaker
            and utterance.start - turns[-1].end < _MAX_PAUSE_SECONDS
            and utterance.end - turns[-1].start < _MAX_PARAGRAPH_SECONDS
        ):
            turns[-1] = turns[-1]._replace(
                end=utterance.end, words=turns[-1].words + utterance.words
            )
        else:
            turns.append(utterance)
    return turns


def _split_cues(words: Sequence[Word]) -> Iterator[list[Word]]:
    """End a cue when it is full, at a pause, or with a sentence that fills a line."""
    cue: list[Word] = []
    for word in words:
        if cue and (
            len(_wrap_cue([*cue, word])) > _MAX_LINE_COUNT
            or word.end - cue[0].start > _MAX_CUE_SECONDS
            or word.start - cue[-1].end > _MAX_PAUSE_SECONDS
            or (cue[-1].text.endswith(tuple(".?!。？！")) and len(_wrap_cue(cue)) > 1)
        ):
            yield cue
            cue = []
        cue.append(word)
    yield cue


def _wrap_cue(words: Sequence[Word]) -> list[str]:
    name = _format_name(words[0].speaker)
    name = name if len(name) < _LINE_LENGTH else name[: _LINE_LENGTH - 2] + "…"
    return textwrap.wrap(f"{name}: {join_words(words)}", _LINE_LENGTH, break_on_hyphens=False)


def _escape_line(line: str, subtitle_format: str) -> str:
    """Keep a player from reading text as markup.

    SRT has no escapes, so an invisible character interrupts whatever could be a tag or a time.
    """
    if subtitle_format == "vtt":
        return html.escape(line, quote=False).replace("\\", "&#92;").replace("{", "&#123;")
    return re.sub(r"[<{\\]|&(?=#?\w+;)|--(?=>)", rf"\g<0>{_WORD_JOINER}", line)
