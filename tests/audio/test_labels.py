import pytest
from pyannote.database.util import load_rttm

from gaomix import InputError, SpeakerSegment
from gaomix.audio.labels import format_audacity_labels, format_rttm, read_labels

SEGMENTS = [SpeakerSegment(0.5, 2.25, "Mary Ann"), SpeakerSegment(2, 3, "José")]


@pytest.mark.parametrize(
    ("name", "field"),
    [("a b\tc\n", "a_b_c_"), ('"a', "_a"), ("NA", "NA_"), ("007", "007"), ("Zoë", "Zoë")],
)
def test_any_name_is_one_field_of_each_format(tmp_path, name, field):
    segments = [SpeakerSegment(0.5, 2.25, name), SpeakerSegment(2, 3, "b")]
    (path := tmp_path / "a.rttm").write_text(format_rttm(segments, name))
    tracks = load_rttm(path)[field].itertracks(yield_label=True)
    assert [(*span, label) for span, _, label in tracks] == [(0.5, 2.25, field), (2, 3, "b")]
    assert [x.count("\t") for x in format_audacity_labels(segments).splitlines()] == [2, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_audacity_labels_as_people_save_them(tmp_path, encoding):
    text = "0,5\t2,25\tMary Ann\r\n\\\t100.0\t900.0\r\n\r\n1.0\t1.0\t\r\n2 3 José \r\n"
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_labels(path, "a") == SEGMENTS


def test_the_recording_selects_the_lines_of_a_shared_rttm(tmp_path):
    text = ";; comment\n" + format_rttm(SEGMENTS[:1], "a") + format_rttm(SEGMENTS[1:], "b 2")
    (path := tmp_path / "a.txt").write_text(text)
    assert read_labels(path, "b 2") == SEGMENTS[1:]
    with pytest.raises(InputError, match="2 recordings, and none is named c"):
        read_labels(path, "c")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no labelled time ranges"),
        (b"0\t1\ta\nstart\tend\tb", "line 2, is not an Audacity label"),
        (b"SPEAKER a 1 0.5", "line 1, is not an RTTM record"),
        (b"3\t1\ta", "invalid time range: 3 to 1 s"),
        (b"nan\t1\ta", "invalid time range"),
        (b"0\t1\t", "no speaker name"),
        (b"\x80\x81", "not a label file"),
    ],
)
def test_a_bad_label_file_is_refused(tmp_path, content, message):
    (path := tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_labels(path, "a")
