import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose

import gaomix
from gaomix.cli import main
from gaomix.cli.arguments import parse_arguments

TEXT_NAMES = {"labels.txt", "speakers.rttm", "summary.json"}


def list_outputs():
    names = {path.name for path in Path("out").iterdir()}
    assert names > TEXT_NAMES
    return sorted(names - TEXT_NAMES)


def test_one_command_finds_the_speakers(run, sources):
    assert "method: neural, 2 speakers" in run("separate mix.wav -o out")
    assert list_outputs() == ["background.wav", "speaker-1.wav", "speaker-2.wav"]
    total = sum(soundfile.read(path)[0] for path in Path("out").glob("*.wav"))
    assert_allclose(total, sources.sum(axis=0), atol=1e-6)
    assert "Skipped mix.wav" in run("separate mix.wav -o out")
    assert "with other options" in run("separate mix.wav -o out --speaker-count 1")
    assert "Removed out/speaker-2.wav" in run("separate mix.wav -o out --speaker-count 1 --force")
    assert list_outputs() == ["background.wav", "speaker-1.wav"]


def test_the_summary_names_the_method_and_an_unmatched_model(run, sources):
    assert "method: hmm" in run("separate mix.wav allison.npz carlo.npz -o hmm --ssr-db 0")
    gaomix.write_wav("alone.wav", sources[0], 8000)
    shutil.copy("carlo.npz", "background.npz")
    assert "background.npz matches no speaker" in run("separate alone.wav background.npz -o out")
    assert list_outputs() == ["background-1.wav", "background.wav", "speaker-2.wav"]


def test_the_command_gives_what_the_library_gives(run, sources, pair):
    mixture = soxr.resample(np.tile(sources.sum(axis=0), 3), 8000, 22050) * np.float32([[30], [-9]])
    gaomix.write_wav("long.wav", mixture, 22050)
    expected = gaomix.separate(mixture, 22050, *pair)
    assert f"SSR: {expected.ssr_db:+.1f} dB" in run(
        "separate long.wav allison.npz carlo.npz -o out"
    )
    outputs = [*expected.sources, expected.background]
    for name, source in zip(("allison", "carlo", "background"), outputs, strict=True):
        samples, sr = soundfile.read(f"out/{name}.wav")
        assert sr == 22050
        assert_allclose(samples.T, source, atol=1e-3)


def test_training_takes_untidy_directories_and_mixed_rates(run, speech):
    Path("her/__MACOSX").mkdir(parents=True)
    for junk in ("__MACOSX/a.wav", "._a.wav", "notes.txt"):
        Path("her", junk).write_text("junk")
    for name, sr, x in zip(
        ("à b.WAV", "c.flac"), (44100, 16000), speech["june"].training, strict=False
    ):
        soundfile.write(f"her/{name}", soxr.resample(x, 8000, sr), sr)
    assert "from 2 file(s)" in run("train her her/c.flac -o june.npz")
    assert gaomix.load_model("june.npz").seconds > 5
    assert "already exists" in run("train her -o june.npz")
    assert "is an input" in run("train her -o her/c.flac --force")


def test_nothing_is_overwritten_unasked(run):
    Path("other").mkdir()
    shutil.copy("carlo.npz", "other/allison.npz")
    command = "separate mix.wav allison.npz other/allison.npz -o out"
    run(command)
    assert list_outputs() == ["allison-1.wav", "allison-2.wav", "background.wav"]
    assert "Skipped" in run(command)
    assert "SSR" in run(f"{command} --force")
    shutil.copy("mix.wav", "carlo.wav")
    assert "is an input" in run("separate carlo.wav allison.npz carlo.npz -o . --force")
    assert "is an input" in run("separate carlo.wav allison.npz carlo.npz -o new/.. --force")
    shutil.copy("mix.wav", "speaker-3.wav")
    assert "is an input" in run("separate speaker-3.wav -o . --force")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("separate none.wav allison.npz carlo.npz -o out", "none.wav cannot be read"),
        ("separate mix.wav none.npz -o out", "none.npz cannot be read"),
        ("separate allison.npz carlo.npz -o out", "allison.npz is a model; name a recording"),
        ("separate mix.wav carlo.npz carlo.npz -o out", "are the same model"),
        ("separate mix.wav -o out --track 2", "track"),
        ("separate mix.wav . -o out --speaker a=0-9", "refer to one recording"),
        ("separate mix.wav . -o out --speaker-count 0", "from 1 to"),
        ("separate mix.wav allison.npz carlo.npz -o mix.wav", "mix.wav is a file"),
        ("separate mix.wav -o out --ssr-db 3", "needs exactly two models"),
        ("separate mix.wav -o out --speaker-count 21", "from 1 to"),
        ("train mix.wav -o out/m.npz", "mix.wav: 4.0 s of speech is too little"),
    ],
)
def test_bad_input_gets_one_line(run, command, message):
    assert message in run(command)
    assert not Path("out").exists()


def test_a_late_failure_keeps_the_earlier_output(run, sources):
    run("separate mix.wav allison.npz carlo.npz -o out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    soundfile.write("late.wav", np.append(np.tile(sources[0], 5), np.nan), 8000, "FLOAT")
    assert "late.wav holds NaN" in run("separate late.wav allison.npz carlo.npz -o out --force")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_model_is_recognized_under_any_name_and_position(run):
    shutil.copy("carlo.npz", "copy.model")
    message = run("separate mix.wav -o out carlo.npz --force copy.model")
    assert "(carlo.npz) and speaker copy (copy.model) are the same model" in message


def test_a_batch_survives_a_bad_file_and_resumes(run, capsys, sources):
    for name in ("calls/a.wav", "calls/day 2/a.wav"):
        gaomix.write_wav(name, sources[0, :8000], 8000)
    Path("calls/0.wav").write_text("junk")
    arguments = ["separate", "calls", "-o", "calls/out"]
    assert main(arguments) == 1
    out, err = capsys.readouterr()
    assert out.endswith("2 separated, 0 skipped, 1 failed\n")
    assert err.startswith("gaomix: error: calls/0.wav ") and err.count("\n") == 1
    assert sorted(Path().rglob("speaker-1.wav")) == [
        Path("calls/out/a/speaker-1.wav"),
        Path("calls/out/day 2/a/speaker-1.wav"),
    ]
    gaomix.write_wav("calls/0.wav", sources[1, :8000], 8000)
    assert run(" ".join(arguments)).endswith("1 separated, 2 skipped, 0 failed\n")


def test_evaluate_prints_a_table_or_json(run, capsys, sources):
    for index, source in enumerate(sources):
        gaomix.write_wav(f"refs/{index}.wav", source, 8000)
        gaomix.write_wav(f"out/{1 - index}.wav", source + 0.1 * sources[1 - index], 8000)
    arguments = "evaluate --references refs --estimates out --mixture mix.wav".split()
    assert main([*arguments, "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert [x["estimate"] for x in scores["speakers"]] == ["out/1.wav", "out/0.wav"]
    assert scores["mean"]["si_sdr_db"] == pytest.approx(20, abs=0.1)
    assert main(arguments) == 0
    last_row = capsys.readouterr().out.splitlines()[-1].split()
    assert_allclose(np.float64(last_row[1:]), list(scores["mean"].values()), atol=0.005)


def test_the_version_is_that_of_the_project(capsys):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"gaomix {project['version']}\n"
    assert gaomix.__version__ == project["version"]


def test_help_imports_nothing_heavy():
    code = "import sys, gaomix.cli; print({'numpy', 'numba', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_repeated_options_add_up():
    args = parse_arguments(
        "separate a --labels x b -o o --labels y -o o --speaker-count 2-4".split()
    )
    assert (args.labels, args.speaker_count) == ([Path("x"), Path("y")], (2, 4))
    assert args.inputs == [Path("a"), Path("b")]
    args = parse_arguments("evaluate --references a b --estimates c --references d".split())
    assert args.references == list(map(Path, "abd"))


@pytest.mark.parametrize(
    "command",
    [
        "separate a -o x -o y",
        "separate a -o x --speaker-count 2 b --speaker-count 3",
        "train a -o x --seed 0 --seed 1",
        "correct a --language de --language en",
        "evaluate --references a --estimates b --mixture c --mixture d",
    ],
)
def test_a_second_value_of_a_single_option_is_refused(capsys, command):
    with pytest.raises(SystemExit, match="2"):
        parse_arguments(command.split())
    assert "is given twice" in capsys.readouterr().err


@pytest.mark.parametrize("redirection", [">&- 2>&- <&-", ">/dev/full", "| true"])
def test_a_command_survives_its_standard_output(tmp_path, redirection):
    for name in "ab":
        shutil.copytree(Path(__file__).parents[1] / "data/output-0.6.0", tmp_path / name)
        (tmp_path / name / "labels.txt").write_text("0\t6\tann\n")
    script = f'set -o pipefail; "$0" -m gaomix correct a b {redirection}'
    done = subprocess.run(["bash", "-c", script, sys.executable], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "b/ann.flac").exists()


def test_a_stereo_array_is_one_recording(sources):
    with pytest.raises(gaomix.InputError, match=r"[34]\.\d s of speech is too little"):
        gaomix.train(np.stack([sources[0]] * 2), 8000)
