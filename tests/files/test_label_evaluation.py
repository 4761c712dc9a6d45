import json
from pathlib import Path

import numpy as np
import pytest

import gaomix
from gaomix.audio.labels import format_audacity_labels, format_rttm
from gaomix.cli import main

# Each speaker has 10 s outside the collars. The estimate misses 2 s, and confuses 1 s.
REFERENCE = [(0, 10.25, "ann"), (20, 30.25, "bo")]
ESTIMATE = [(0, 4, "x"), (6, 10.25, "x"), (20, 24, "y"), (24, 25, "x"), (25, 30.25, "y")]


def write_rttm(path, recording_name, segments):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(format_rttm(segments, recording_name))


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    """Two labelled recordings, with the outputs of a batch in a subdirectory."""
    monkeypatch.chdir(tmp_path)
    for name, estimate in (("a", ESTIMATE), ("b", REFERENCE)):
        write_rttm(f"corpus/{name}.rttm", name, REFERENCE)
        write_rttm(f"corpus/out/{name}/speakers.rttm", name, estimate)
        for path in (f"corpus/{name}.wav", f"corpus/out/{name}/speaker-1.wav"):
            gaomix.write_wav(path, np.sin(np.arange(4000)), 8000)


@pytest.mark.parametrize(
    ("references", "estimates", "der", "note"),
    [
        ("corpus/a.rttm", "corpus/out/a/speakers.rttm", 0.15, None),
        ("corpus/a.rttm", "corpus/out/a", 0.15, None),
        ("corpus/a.rttm", "corpus/out", 0.15, "b has no reference"),
        ("corpus", "corpus/out", 0.075, None),
        (["corpus/a.rttm", "corpus/b.rttm"], "corpus/out", 0.075, None),
        ("corpus", "corpus/out/a", 0.575, "b has no estimate"),
        ("corpus/b.rttm", "corpus/out/a", 0.15, "for a is scored against b"),
    ],
)
def test_recordings_are_matched_by_name(references, estimates, der, note):
    result = gaomix.evaluate(references, estimates)
    assert result.total.der == pytest.approx(der)
    assert [note in x for x in result.notes] == [True] * bool(note)


def test_audacity_labels_and_an_empty_estimate_are_scored():
    Path("labels.txt").write_text(format_audacity_labels(REFERENCE))
    assert gaomix.evaluate("labels.txt", "corpus/out/a").total.der == pytest.approx(0.15)
    write_rttm("corpus/out/a/speakers.rttm", "a", [])
    assert gaomix.evaluate("labels.txt", "corpus/out/a").total.miss == 1


def test_two_output_directories_are_scored_as_audio():
    assert isinstance(gaomix.evaluate("corpus/out/a", "corpus/out/b"), gaomix.Evaluation)


@pytest.mark.parametrize(
    ("references", "estimates", "message"),
    [
        ("corpus/a.rttm", "corpus/a.wav", "a.wav in the estimates has none"),
        ("corpus/a.rttm", np.zeros(8000), "the estimates must be RTTM files"),
        ("corpus/a.rttm", "missing", "missing cannot be read"),
        ("corpus/a.rttm", ["corpus", "corpus/out"], "both label the recording a"),
        ("corpus", "c.rttm", r"in both the references \(a, b\) and the estimates \(c\)"),
    ],
)
def test_labels_that_cannot_be_paired_are_refused(references, estimates, message):
    write_rttm("c.rttm", "c", ESTIMATE)
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.evaluate(references, estimates)


def test_the_command_prints_a_table_or_json(capsys):
    arguments = "evaluate --references corpus --estimates corpus/out".split()
    assert main(arguments) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[1] == ["a", "15.0", "10.0", "0.0", "5.0", "2", "2"]
    assert rows[3] == ["Total", "7.5", "5.0", "0.0", "2.5", "4", "4"]
    assert main([*arguments, "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert (document["recordings"]["a"]["miss"], document["total"]["correct_count"]) == (0.1, 2)
