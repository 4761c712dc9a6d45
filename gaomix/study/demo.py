"""Examples made of two speakers whom the network has never heard, and ``make demo``."""

import sys
from pathlib import Path

import numpy as np

import gaomix
from gaomix.cli import main as run_command
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.scoring.metrics import align_estimates, compute_si_sdr_improvement
from gaomix.study.datasets.corpus import find_speakers
from gaomix.study.datasets.trials import make_trials, split_speech
from gaomix.study.plots.spectrograms import plot_spectrogram_grid
from gaomix.study.plots.style import use_style


def write_example_exchange(corpus: Path, output_directory: Path) -> Path:
    """Write 8 s in which one speaker starts and another takes over, and return the path."""
    speech = [split_speech(speaker, minutes=2) for speaker in find_speakers(corpus)[:2]]
    first, second = make_trials(speech, "test", 1, seconds=5)[0].clips
    pause, path = np.zeros(3 * NARROWBAND_RATE), output_directory / "example.wav"
    gaomix.write_wav(path, 0.05 * (np.r_[first, pause] + np.r_[pause, second]), NARROWBAND_RATE)
    return path


def main(corpus: Path, output_directory: Path) -> int:
    """Leave audio and a picture in ``output_directory``, and return the exit status."""
    speech = [split_speech(speaker) for speaker in find_speakers(corpus)[:2]]
    sources = make_trials(speech, "test", 1, seconds=6)[0].apply_gains(0)
    sources *= 0.7 / np.abs(sources.sum(axis=0)).max()
    signals = {"mixture": sources.sum(axis=0)}
    signals |= {f"original-{x.speaker.name}": y for x, y in zip(speech, sources, strict=True)}
    for name, signal in signals.items():
        gaomix.write_wav(output_directory / f"{name}.wav", signal, NARROWBAND_RATE)

    arguments = ["separate", str(output_directory / "mixture.wav"), "-o", str(output_directory)]
    print("$ gaomix", *arguments, flush=True)
    if status := run_command([*arguments, "--force"]):
        return status
    paths = sorted(output_directory.glob("speaker-*.wav"))
    estimates = {path.stem: gaomix.read_audio(path).samples for path in paths}
    aligned = align_estimates(np.stack(list(estimates.values())), sources)
    print(f"SI-SDR improved by {compute_si_sdr_improvement(aligned, sources):.1f} dB")

    use_style()
    title = "A mixture, its two speakers, and the separated outputs"
    figure = plot_spectrogram_grid(title, signals | estimates, columns=1)
    figure.savefig(output_directory / "spectrograms.png", dpi=120)
    print(f"The originals and spectrograms.png are in {output_directory} too")
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
