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


RTTM_LINES = (
    "SPEAKER my talk 1 0.5 1.75 <NA> <NA> Mary Ann <NA> <NA>",
    "SPEAKER my_talk 1 2 1 <NA> <NA> José 0.9 <NA>",
)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(RTTM_LINES),
        "\ufeff{}\r\n\ufeff{}\r\n".format(*RTTM_LINES),
        "\ufeff{}\ufeff{}".format(*RTTM_LINES),
        "SPKR-INFO my_talk 1 <NA> <NA> <NA> unknown José <NA>\n" + "\n".join(RTTM_LINES),
        '"SPEAKER"\t"my talk"\t1\t0,5\t1,75\t<NA>\t<NA>\t"Mary Ann"\t<NA>\t<NA>\n' + RTTM_LINES[1],
        "\ufeff0.5\t2.25\tMary\xa0Ann\n\ufeff2\t3\tJose\u0301\xa0\n",
        '"0.5"\t"2.25"\t"Mary Ann"\tcheck this\n\t\t\t\n2\t3\tJosé\t\n',
        "Start (s);End (s);Speaker;Note\n0,5;2,25;Mary Ann;loud\n2;3;José;\n",
        'start,end,name\n"0,5",2.25,Mary Ann\n2, 3, "José"\n',
    ],
)
def test_joined_files_and_spreadsheets_give_the_same_labels(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text)
    assert read_labels(path, "my talk") == SEGMENTS


@pytest.mark.parametrize("name", ['"Bud"', '"Bud" Lee', '"a', 'a "b"', "Lee, Ann; PhD", "7", "#1"])
def test_a_written_name_is_read_back(tmp_path, name):
    segments = [SpeakerSegment(0, 1, name)]
    (path := tmp_path / "a.txt").write_text(format_audacity_labels(segments))
    assert read_labels(path, "a") == segments


@pytest.mark.parametrize(
    ("field", "stem"),
    [("Talk", "talk"), ("in/talk.wav", "talk"), ("ES1", "ES1.Mix-Headset"), ("waveform", "talk")],
)
def test_an_rttm_may_spell_the_recording_differently(tmp_path, field, stem):
    (path := tmp_path / "a.rttm").write_text(format_rttm(SEGMENTS[1:], field))
    assert read_labels(path, stem) == SEGMENTS[1:]


def test_an_empty_file_can_be_allowed(tmp_path):
    (path := tmp_path / "a.txt").write_text("\n")
    assert read_labels(path, "a", allow_empty=True) == []


def test_the_recording_selects_the_lines_of_a_shared_rttm(tmp_path):
    text = ";; comment\n" + format_rttm(SEGMENTS[:1], "a") + format_rttm(SEGMENTS[1:], "b 2")
    (path := tmp_path / "a.txt").write_text(text)
    assert read_labels(path, "b 2") == SEGMENTS[1:]
    with pytest.raises(InputError, match="labels a, b_2, and not c"):
        read_labels(path, "c")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no labelled time ranges"),
        (b"SPEAKER b 1 0 1 <NA> <NA> ann <NA> <NA>", "labels b, and not a"),
        (b"SPEAKER a.2 1 0 1 <NA> <NA> ann <NA> <NA>", "labels a.2, and not a"),
        (b"SPEAKER a 1 0 1 <NA> <NA> Dr Ann", "not an RTTM record"),
        (b"SPEAKER a 1 0 1 <NA> <NA> Speaker 1 <NA>", "not an RTTM record"),
        (b"SPEAKER a 1 0 1 <NA> <NA> <NA> <NA> <NA>", "no speaker name"),
        (b"SPEAKER a 1 0 1 <NA> <NA> ann <NA> <NA>\nSPEKAER a 1 2 1", "line 2"),
        (b"SPEAKER a 1 0 1 <NA> <NA> ann <NA> <NA>\n1 2 bo", "mixes Audacity labels and RTTM"),
        (b"start\tduration\tspeaker\n0\t1\ta", "line 1, is not an Audacity label"),
        (b"1 013,2\t1 020,0\tann", "not an Audacity label"),
        (b"#VALUE!\t1\tann", "not an Audacity label"),
        (b"1\t3\t2.0\tann", "not an Audacity label"),
        (b"0\t1\tann1\t2\tbo", "not an Audacity label"),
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
