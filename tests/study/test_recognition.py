import pytest

from gaomix.study.datasets.corpus import find_speakers
from gaomix.study.recognition import count_word_errors, find_transcripts


@pytest.mark.parametrize(
    ("hypothesis", "errors"),
    [("It's a fine day.", 0), ("it's fine day today", 2), ("", 4), ("a b c d e f", 6)],
)
def test_word_errors(hypothesis, errors):
    assert count_word_errors("IT'S A FINE DAY", hypothesis) == (errors, 4)


def test_transcripts_in_both_layouts(tmp_path):
    files = {"7/1/7-1-0.flac": "", "7/1/7-1.trans.txt": "7-1-0 HI THERE\r\n", "7/1/7-1-1.flac": ""}
    for name, text in (files | {"b/x.wav": "", "b/x.txt": "\ufeffGood day\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    assert [list(find_transcripts(t).values()) for t in find_speakers(tmp_path)] == [
        ["HI THERE"],
        ["Good day"],
    ]
