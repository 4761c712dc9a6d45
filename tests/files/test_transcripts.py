import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pympi.Praat import TextGrid

import gaomix
from gaomix.api import Options
from tests.files.outputs import read_files, write_labels

EXPECTED = [
    (0, 3, "speaker-1", " ".join(["zero"] * 6)),
    (1, 2, "speaker-2", "one one"),
    (4, 5, "speaker-2", "one one"),
    (6, 7, "speaker-1", "zero zero"),
    (7.5, 8.5, "speaker-3", "two two"),
]


def read_transcript():
    document = json.loads(Path("out/transcript.json").read_bytes())
    return [(x["start"], x["end"], x["speaker"], x["text"]) for x in document["segments"]]


def read_textgrid():
    """praatio wrote it."""
    tiers = TextGrid("out/speakers.TextGrid").get_tiers()
    return sorted(
        (start, end, tier.name.replace('""', '"'), text.replace('""', '"'))
        for tier in tiers
        for start, end, text in tier.get_intervals()
        if text
    )


def read_eaf():
    root = ElementTree.parse("out/speakers.eaf").getroot()
    times = {x.get("TIME_SLOT_ID"): int(x.get("TIME_VALUE")) / 1000 for x in root.iter("TIME_SLOT")}
    return sorted(
        (
            times[x.get("TIME_SLOT_REF1")],
            times[x.get("TIME_SLOT_REF2")],
            tier.get("TIER_ID"),
            x[0].text,
        )
        for tier in root.iter("TIER")
        for x in tier.iter("ALIGNABLE_ANNOTATION")
    )


def test_a_finished_run_gets_exports_and_a_transcript(talk, recognizer, monkeypatch):
    gaomix.separate_file("talk.wav", "out")
    monkeypatch.delattr(Options, "build_separator")
    gaomix.separate_file("talk.wav", "out", export="TextGrid, eaf")
    assert read_textgrid() == read_eaf() == [(*x[:3], x[2]) for x in EXPECTED]
    result = gaomix.separate_file("talk.wav", "out", transcribe=True)
    assert read_transcript() == read_textgrid() == read_eaf() == EXPECTED  # and not the hum
    assert set(result.paths) == set(Path("out").iterdir())
    assert gaomix.separate_file("talk.wav", "out", transcribe=True).skipped
    Path("out/transcript.srt").unlink()
    gaomix.separate_file("talk.wav", "out", transcribe=True)
    assert Path("out/transcript.srt").exists() and len(recognizer.signals) == 3
    gaomix.separate_file("talk.wav", "out", language="de")
    assert len(recognizer.signals) == 6


def test_the_text_follows_corrections_without_a_recognizer(talk, recognizer):
    labels = gaomix.separate_file(
        "talk.wav", "out", transcribe=True, export="eaf,textgrid"
    ).segments
    name = '<Zoë & "Cy">'
    write_labels([(0, 2, "speaker-1"), (2, 3, name), *labels[2:], (9, 9.5, name)])
    assert not gaomix.correct("out").summary["transcript"]["is_complete"]
    split = [(0, 2, "speaker-1", "zero zero zero zero"), (2, 3, name, "zero zero")]
    assert read_transcript() == [*split, *EXPECTED[2:]]
    assert read_textgrid() == read_eaf() == [*read_transcript(), (9, 9.5, name, name)]
    write_labels([*labels, (9, 9.5, name)])
    gaomix.correct("out")
    assert read_transcript() == EXPECTED and len(recognizer.signals) == 3
    gaomix.correct("out", transcribe=True)
    assert read_transcript() == [*EXPECTED, (9, 9.5, name, "hum")]


def test_an_edited_transcript_is_never_lost(talk, recognizer):
    gaomix.separate_file("talk.wav", "out", transcribe=True)
    Path("out/transcript.txt").write_text("proofread")
    gaomix.separate_file("talk.wav", "out", transcribe=True, export="eaf")
    write_labels([(0, 3, "Ann")])
    with pytest.raises(gaomix.InputError, match="transcript.txt already exists"):
        gaomix.correct("out")
    (backup_path,) = gaomix.correct("out", force=True).backup_paths
    assert backup_path.read_text() == "proofread"


def test_no_speech_gives_empty_documents(talk, turns, recognizer):
    turns.clear()
    gaomix.separate_file("talk.wav", "out", transcribe=True, export=["eaf", "textgrid"])
    assert read_transcript() == read_textgrid() == read_eaf() == recognizer.signals == []


@pytest.mark.parametrize(
    ("options", "message"),
    [({"recognizer": "a"}, r'pip install ".\[recognition\]"'), ({"export": "pdf"}, "got 'pdf'")],
)
def test_a_missing_extra_or_format_is_refused_before_any_work(talk, monkeypatch, options, message):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    monkeypatch.delattr(Options, "build_separator")
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.separate_file("talk.wav", "out", **options)
    assert list(read_files(".")) == ["talk.wav"]
