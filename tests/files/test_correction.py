import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyannote.database.util import load_rttm

import gaomix
from tests.files.outputs import cut, read_files, read_outputs, write_labels

ONE, TWO, THREE = "speaker-1", "speaker-2", "speaker-3"
LABELS = [(0, 3, ONE), (1, 2, TWO), (4, 5, TWO), (6, 7, ONE), (7.5, 8.5, THREE)]
BACKGROUND = "background"


def rename(names):
    return [(start, end, names.get(name, name)) for start, end, name in LABELS]


def replace(index, *labels):
    return [*LABELS[:index], *labels, *LABELS[index + 1 :]]


# The new labels; the new name of each old row; and the (row, start, end, name) that differ from it
EDITS = {
    "rename": (rename({TWO: "Bo"}), [ONE, "Bo", THREE], []),
    "swap": (rename({ONE: TWO, TWO: ONE}), [TWO, ONE, THREE], []),
    "merge": (rename({ONE: TWO}), [TWO, TWO, THREE], []),
    "merge into one label": (
        [(0, 7, ONE), LABELS[-1]],
        [ONE, ONE, THREE],
        [(3, 3, 4, ONE), (3, 5, 6, ONE)],
    ),
    "move": (replace(3, (6, 7, TWO)), [ONE, TWO, THREE], [(0, 6, 7, TWO)]),
    "move an overlapped turn": (replace(1, (1, 2, THREE)), [ONE, TWO, THREE], [(1, 1, 2, THREE)]),
    "split inside an overlap": (
        replace(0, (0, 1.5, ONE), (1.5, 3, "Cy")),
        [ONE, TWO, THREE],
        [(0, 1.5, 3, "Cy")],
    ),
    "delete": (replace(1), [ONE, TWO, THREE], [(1, 1, 2, BACKGROUND)]),
    "label as background": (
        replace(2, (4, 5, "Background")),
        [ONE, TWO, THREE],
        [(1, 4, 5, BACKGROUND)],
    ),
    "delete a speaker": (LABELS[:-1], [ONE, TWO, BACKGROUND], []),
    "delete all": ([], [BACKGROUND] * 3, []),
    "add": ([*LABELS, (9, 9.5, "Di")], [ONE, TWO, THREE], [(3, 9, 9.5, "Di")]),
    "add inside a turn": ([*LABELS, (6.5, 7, TWO)], [ONE, TWO, THREE], [(3, 6.5, 7, TWO)]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_moves_exactly_its_audio(talk, edit):
    labels, successors, moves = EDITS[edit]
    gaomix.separate_file("talk.wav", "out")
    Path("talk.wav").rename("moved.wav")
    write_labels(labels)
    result = gaomix.correct("out")
    outputs = read_outputs(result)
    assert set(outputs) == {*successors, BACKGROUND, *(move[3] for move in moves)}
    for time in np.arange(0, 10, 0.5):
        targets = dict(enumerate([*successors, BACKGROUND]))
        targets |= {row: name for row, start, end, name in moves if start <= time < end}
        for name, output in outputs.items():
            expected = talk[[row for row in targets if targets[row] == name]].sum(axis=0)
            assert_allclose(
                cut(output, time, time + 0.5), cut(expected, time, time + 0.5), atol=1e-7
            )
    assert_allclose(sum(outputs.values()), talk.sum(axis=0), atol=1e-6)
    assert set(result.paths) == set(Path("out").iterdir())
    assert json.loads(result.summary_path.read_text()) == result.summary
    if labels:
        annotation = load_rttm(result.rttm_path)["talk"]
        tracks = [(x.start, x.end, name) for x, _, name in annotation.itertracks(yield_label=True)]
        assert sorted(tracks) == sorted(result.segments)
        assert {x["name"]: x["seconds"] for x in result.summary["speakers"]} == dict(
            annotation.chart()
        )

    before = read_files("out")
    assert gaomix.correct("out").skipped and gaomix.separate_file("moved.wav", "out").skipped
    assert read_files("out") == before


def test_random_edits_keep_the_sum_and_give_the_labelled_speakers(talk):
    rng = np.random.default_rng(0)
    gaomix.separate_file("talk.wav", "out")
    for _ in range(8):
        times = np.sort(rng.choice(10_000, (6, 2), replace=False)) / 1000
        labels = [(*x, str(rng.choice([ONE, TWO, "a", "b"]))) for x in times.tolist()]
        write_labels(labels)
        outputs = read_outputs(gaomix.correct("out"))
        assert set(outputs) == {BACKGROUND, *(label[2] for label in labels)}
        assert_allclose(sum(outputs.values()), talk.sum(axis=0), atol=1e-6)


def test_a_moved_turn_is_certain_and_the_others_keep_their_confidence(talk):
    gaomix.separate_file("talk.wav", "out")
    write_labels([*rename({TWO: "Bo"})[:3], (6, 7, "Bo"), LABELS[4]])
    summary = gaomix.correct("out").summary
    assert [x["confidence"] for x in summary["segments"]] == [0.5, 0.6, 0.7, 1, 0.9]
    assert summary["ssr_db"] == pytest.approx(0, abs=0.1)  # 3 s of each tone


def test_a_merge_does_not_clip_flac(talk):
    talk *= 4
    gaomix.separate_file("talk.wav", "out", format="flac")
    write_labels(rename({TWO: ONE}))
    result = gaomix.correct("out")
    assert result.summary["gain"] < 0.7
    total = sum(read_outputs(result).values())
    assert_allclose(total, result.summary["gain"] * talk.sum(axis=0), atol=1e-6)


def test_force_discards_corrections_but_keeps_their_labels(talk):
    gaomix.separate_file("talk.wav", "out")
    write_labels(rename({ONE: "Ann"}))
    gaomix.correct("out")
    result = gaomix.separate_file("talk.wav", "out", force=True)
    assert result.segments == LABELS and not Path("out/Ann.wav").exists()
    assert "Ann" in Path("out/labels.txt.bak").read_text()


@pytest.mark.parametrize(
    ("labels", "own_name", "message"),
    [
        (rename({ONE: "Ann", TWO: "ann"}), "a", "would share a file"),
        ([(0, 60, ONE)], "a", "ends at 60 s, but the recording lasts 10.0 s"),
        ([("start", 1, ONE)], "a", "line 1"),
        ([(n / 100, 5, f"note {n}") for n in range(101)], "a", "101 speakers"),
        (rename({ONE: "Ann"}), "Ann.wav", "Ann.wav already exists"),
        (
            rename({ONE: "Ann"}),
            "speakers.rttm",
            "speakers.rttm already exists, and has been changed",
        ),
        (rename({ONE: TWO}), "speaker-2.wav", "speaker-2.wav is missing or has been changed"),
        (LABELS, "summary.json", "not an output directory"),
    ],
)
def test_a_refused_correction_changes_nothing(talk, labels, own_name, message):
    gaomix.separate_file("talk.wav", "out")
    write_labels(labels)
    Path("out", own_name).write_text("mine")
    before = read_files("out")
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.correct("out")
    assert read_files("out") == before
