import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import gaomix


@pytest.mark.parametrize(
    ("command", "signal_number", "pattern"),
    [
        (
            "separate long.wav allison.npz carlo.npz --method hmm",
            signal.SIGTERM,
            "out/.gaomix*/scratch/*",
        ),
        ("train long.wav", signal.SIGINT, ".gaomix*/pending"),
    ],
)
def test_an_interrupted_command_leaves_no_file(run, sources, command, signal_number, pattern):
    gaomix.write_wav("long.wav", np.tile(sources[0], 300), 8000)
    before = set(os.listdir())
    with subprocess.Popen(
        [sys.executable, "-m", "gaomix", *command.split(), "-qo", "out"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),  # a shell may ignore it
    ) as process:
        while process.poll() is None and not any(Path().glob(pattern)):
            time.sleep(0.02)
        process.send_signal(signal_number)
        assert process.communicate()[1] == "gaomix: error: interrupted\n"
    assert process.returncode == 130
    assert set(os.listdir()) == before
