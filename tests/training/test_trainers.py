import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from training import activity_mixing, export  # noqa: E402

OPTIONS = {
    "separator": ["--step-count=8", "--frame-count=16"],  # The eighth step has three sources.
    "speaker": ["--step-count=2"],
    "activity": ["--step-count=2"],
}


@pytest.fixture(autouse=True)
def small_cpu_run(monkeypatch):
    """Also keeps the trainers' process-wide settings from reaching other tests."""
    monkeypatch.setattr(activity_mixing, "SEPARATED_CLIP_COUNT", 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for name in ("set_flush_denormal", "set_float32_matmul_precision"):
        monkeypatch.setattr(torch, name, lambda value: None)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_trainer_gives_weights_that_can_be_shipped(name, data_directory, tmp_path):
    arguments = [str(data_directory), str(tmp_path / "a.pt"), "--batch-size=2", *OPTIONS[name]]
    importlib.import_module(f"training.train_{name}").main(arguments)
    state = export.load_state(tmp_path / "a.pt")
    export.export_weights(state, tmp_path / "weights.npz")
    trained, shipped = (
        np.load(tmp_path / "weights.npz"),
        np.load(export.WEIGHTS_DIRECTORY / f"{name}.npz"),
    )
    assert {x: trained[x].shape for x in trained} == {x: shipped[x].shape for x in shipped}
    # Layer and batch normalization start with a bias of 0, which only a step can change.
    norm_bias = {"separator": "split_norm", "speaker": "layers.0.1", "activity": "exit.0"}[name]
    assert state[f"{norm_bias}.bias"].any()


def test_the_speakers_drawn_do_not_depend_on_the_hash_seed():
    code = (
        "import numpy as np; from training.mixing import draw_speaker_triples\n"
        "print(draw_speaker_triples(np.repeat(list('abcdef'), 3), np.arange(1, 19), 200).tolist())"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=Path(__file__).parents[2],
        )
        for seed in "12"
    )
    assert first == second


@torch.no_grad()
def test_the_shipped_detector_agrees_with_the_labels_of_the_training_examples(data_directory):
    torch.manual_seed(0)
    power, labels = activity_mixing.ActivityMixer(data_directory).draw_batch(48)
    is_detected = export.load_shipped_networks()[2](power) > 0
    assert 0.3 < labels.mean() < 0.7
    assert (is_detected == labels).float().mean() > 0.9
