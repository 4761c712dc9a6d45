import html
import io
import re

import av
import pytest

from gaomix.transcription.formats import format_subtitles, format_text
from gaomix.transcription.words import Utterance, Word


def build_utterance(start, speaker, text, word_seconds=0.3):
    words = [
        Word(start + index * word_seconds, start + (index + 1) * word_seconds, speaker, f" {word}")
        for index, word in enumerate(text.split())
    ]
    return Utterance(start, words[-1].end, speaker, words)


def read_cues(text, subtitle_format):
    """Return the start, the duration and the source text of each cue, as FFmpeg finds them."""
    with av.open(
        io.BytesIO(text.encode()), format=subtitle_format.replace("vtt", "webvtt")
    ) as file:
        packets = [packet for packet in file.demux() if packet.size]
        return [(x.pts / 1000, x.duration / 1000, bytes(x).decode()) for x in packets]


@pytest.mark.parametrize("subtitle_format", ["srt", "vtt"])
@pytest.mark.parametrize("word_seconds", [0.1, 0.9])
def test_cues_are_short_and_hold_every_word(subtitle_format, word_seconds):
    text = "The quick brown fox, it is said, jumps over the lazy dog. " * 9
    utterances = [
        build_utterance(3600, "Ann", text, word_seconds),
        build_utterance(3601, "Bo", "No."),
    ]
    cues = read_cues(format_subtitles(utterances, subtitle_format), subtitle_format)
    for _, duration, cue in cues:
        assert 0 < duration <= 7 and cue.count("\n") <= 1 and max(map(len, cue.split("\n"))) <= 42
    assert [x[0] for x in cues if x[2] == "Bo: No."] == [3601]
    assert [y for _, _, x in cues if x.startswith("Ann:") for y in x.split()[1:]] == text.split()


@pytest.mark.parametrize("subtitle_format", ["srt", "vtt"])
def test_names_and_words_stay_text(subtitle_format):
    name, text = "<b>A&amp;B", r"{\an8} a\Nb --> <i>"
    document = format_subtitles([build_utterance(0, name, text)], subtitle_format)
    ((_, _, cue),) = read_cues(document, subtitle_format)
    assert not re.search(r"<[bi]|\{\\|\\N|-->", cue)
    shown = html.unescape(cue).replace("\u2060", "")
    assert shown == f"{name}: {text}"


def test_the_text_joins_a_speakers_consecutive_turns():
    turns = [(59, "Ann", "Hello."), (60, "Ann", "And you?"), (3661, "Bo\nb", "Fine.")]
    assert format_text([build_utterance(*turn) for turn in turns]) == (
        "[00:00:59 - 00:01:01] Ann: Hello. And you?\n\n[01:01:01 - 01:01:02] Bo b: Fine.\n"
    )
