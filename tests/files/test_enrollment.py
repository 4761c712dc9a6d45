from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gaomix
from gaomix.files.time_ranges import parse_time_ranges, read_solo_speech
from gaomix.scoring.metrics import compute_si_sdr
from tests.files.outputs import cut, read_outputs
from tests.signals import build_conversation, get_clip


@pytest.fixture(scope="module")
def conversation(speech, tmp_path_factory):
    sources = build_conversation(speech, [("allison", 0, 7), ("carlo", 6, 7)])
    path = tmp_path_factory.mktemp("conversation") / "talk.wav"
    gaomix.write_wav(path, sources.sum(axis=0), 8000)
    return path, sources


@pytest.mark.parametrize("kind", ["labels", "speakers"])
def test_the_outputs_get_the_speakers_names(conversation, speech, tmp_path, monkeypatch, kind):
    monkeypatch.delattr("gaomix.api.train_hmm")  # the neural method needs none
    path, sources = conversation
    (tmp_path / "names.txt").write_text("0\t7\tMary Ann\n6\t13\tA/B\n")
    gaomix.write_wav(tmp_path / "a.wav", get_clip(speech["allison"], 6, 20), 8000)
    arguments = {
        "labels": tmp_path / "names.txt",
        "speakers": {"A/B": ["0:07-0:10", (10, 13)], "Mary Ann": tmp_path / "a.wav"},
    }
    result = gaomix.separate_file(path, tmp_path, **{kind: arguments[kind]})
    assert result.speaker_paths == {
        "Mary Ann": tmp_path / "Mary Ann.wav",
        "A/B": tmp_path / "A_B.wav",
    }
    for name, source in zip(("Mary Ann", "A/B"), sources, strict=True):
        assert compute_si_sdr(gaomix.read_audio(result.speaker_paths[name]).samples, source) > 12
    assert (result.segments[0].speaker, result.segments[-1].speaker) == ("Mary Ann", "A/B")
    assert result.summary["overlap_seconds"] == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize(
    ("speakers", "message"),
    [
        ({"a": "0:05-1:00"}, "ends at 60 s, but .* lasts 13.0 s"),
        ({"a": "9-2"}, "got 9 to 2 s"),
        ({"a": (0, np.nan)}, "got 0 to nan s"),
        ({"a": "5s-20s"}, "neither an existing file nor a time range"),
        ({" ": "0-7"}, "not blank"),
        (["a"], "must map names"),
    ],
)
def test_a_bad_speaker_is_refused(conversation, tmp_path, speakers, message):
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.separate_file(conversation[0], tmp_path, speakers=speakers)
    assert not any(tmp_path.iterdir())


def test_the_label_file_is_never_replaced(conversation, tmp_path):
    (labels := tmp_path / "labels.txt").write_text("0\t7\ta\n")
    with pytest.raises(gaomix.InputError, match="labels.txt is an input"):
        gaomix.separate_file(conversation[0], tmp_path, labels=labels, force=True)


def test_time_ranges_are_parsed_to_seconds():
    assert parse_time_ranges("5-20.5, 1:00 - 1:02:03") == [(5, 20.5), (60, 3723)]
    assert parse_time_ranges("5-20.wav") == []


def test_only_solo_samples_are_read(tmp_path):
    ramp = np.arange(160_000, dtype=np.float32)
    gaomix.write_wav(tmp_path / "a.wav", ramp, 16000)
    first, second = read_solo_speech(tmp_path / "a.wav", [[(1, 6), (2, 3)], [(5, 9)]], None)
    assert_array_equal(first[0], ramp[16_000:80_000])
    assert_array_equal(second[0], ramp[96_000:144_000])


def test_a_skipped_run_enrolls_nobody(talk, monkeypatch):
    gaomix.separate_file("talk.wav", "out", speakers={"ann": "talk.wav"})
    monkeypatch.delattr("gaomix.files.separation.enroll_speakers")
    assert gaomix.separate_file("talk.wav", "out", speakers={"ann": "talk.wav"}).skipped
    gaomix.write_wav("ann.wav", talk[0], 8000)
    with pytest.raises(gaomix.InputError, match="other options"):
        gaomix.separate_file("talk.wav", "out", speakers={"ann": "ann.wav"})


def test_labels_are_obeyed_and_a_second_voice_is_kept(talk):
    Path("ann.txt").write_text("0\t3\tann\n")  # bo interjects from 1 to 2 s
    Path("bo.txt").write_text("4\t5\tbo\n6.1\t7\tbo\n9\t9.5\tbo\n")
    result = gaomix.separate_file("talk.wav", "out", labels=["ann.txt", "bo.txt"])
    assert result.segments == [
        (0, 3, "ann"),
        (1, 2, "bo"),
        (4, 5, "bo"),
        (6, 7, "bo"),
        (7.5, 8.5, "speaker-3"),
        (9, 9.5, "bo"),
    ]
    outputs = read_outputs(result)
    assert_allclose(cut(outputs["bo"], 6, 7), cut(talk[0], 6, 7))
    assert_allclose(cut(outputs["bo"], 9, 9.5), cut(talk[-1], 9, 9.5))
    assert_allclose(cut(outputs["ann"], 0, 3), cut(talk[0], 0, 3))
    assert_allclose(sum(outputs.values()), talk.sum(axis=0), atol=1e-6)


def test_a_name_with_little_speech_gets_the_speaker_in_its_range(talk):
    result = gaomix.separate_file("talk.wav", "out", speakers={"bo": "4.2-4.8"}, speaker_count=3)
    assert list(result.speaker_paths) == ["bo", "speaker-2", "speaker-3"]
    assert [x[:2] for x in result.segments if x.speaker == "bo"] == [(1, 2), (4, 5)]
    assert_array_equal(list(read_outputs(result).values()), talk[[1, 0, 2, 3]])
