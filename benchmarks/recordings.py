"""Recordings with known speakers: simulated from a corpus, or real ones with RTTM labels."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

import gaomix
from gaomix.arrays import Floats
from gaomix.audio.discovery import list_audio_files
from gaomix.audio.labels import SpeakerSegment, read_labels
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.resampling import NARROWBAND_RATE, resample
from gaomix.dsp.resampling import WIDEBAND_RATE as RATE
from gaomix.separators.turns import find_runs
from gaomix.study.datasets.corpus import find_speakers, read_speech

ENROLLMENT_SECONDS = 10
_MAX_SPEAKER_SECONDS = 120
_SPEECH_RANGE_DB, _MIN_PAUSE_SECONDS = 30, 0.3  # of the reference labels of a clean source


class Condition(NamedTuple):
    """How to mix. Without ``turn_seconds``, all speakers speak throughout.

    A turn starts ``gap_seconds`` after the previous one. ``effects`` apply to all speakers, except
    "mixed", which draws a room or a telephone line for each.
    """

    speaker_count: int
    seconds: float
    effects: tuple[str, ...] = ()
    turn_seconds: tuple[float, float] | None = None
    gap_seconds: tuple[float, float] = (-2, 0.7)


CONDITIONS = {
    "clean": Condition(2, 6),
    "8 kHz": Condition(2, 6, ("8 kHz",)),
    "12 dB apart": Condition(2, 6, ("12 dB apart",)),
    "room": Condition(2, 6, ("room",)),
    "room and noise": Condition(2, 6, ("room", "noise")),
    "telephone": Condition(2, 6, ("telephone", "8 kHz")),
    "three speakers": Condition(3, 6),
    "one speaker": Condition(1, 12, ("mixed", "noise")),
    "short dialogue": Condition(2, 12, (), (2.5, 5), (-0.3, 0.7)),
    "long overlap": Condition(2, 40),
    "conversation of 2": Condition(2, 60, (), (2, 9)),
    "conversation of 4": Condition(4, 90, (), (2, 9)),
    "introductions of 10": Condition(10, 40, (), (2.5, 3.5), (0.2, 0.7)),
    "news of 7": Condition(7, 90, ("mixed",), (3, 14), (0, 0.7)),
}


class Speaker(NamedTuple):
    """One speaker's speech at 16 kHz, in two parts that share no sample."""

    enrollment: Floats
    speech: Floats


class Recording(NamedTuple):
    """A mono mixture and its reference turns.

    A simulated one also has its ``sources``, and the ``speakers`` that they come from.
    """

    name: str
    kind: str
    mixture: Floats
    sr: int
    turns: Sequence[SpeakerSegment]
    sources: Floats | None = None
    speakers: Sequence[Speaker] = ()


def load_speakers(corpus: Path, half: str) -> list[Speaker]:
    """Return the "calibration" or the "test" half of a corpus' speakers, or "all" of them."""
    selection = {"calibration": slice(0, None, 2), "test": slice(1, None, 2), "all": slice(None)}
    speakers = []
    for speaker in find_speakers(corpus)[selection[half]]:
        parts: list[Floats] = []
        for path in speaker.paths:
            if sum(map(len, parts)) < _MAX_SPEAKER_SECONDS * RATE:
                parts.append(normalize_power(read_speech(path, sr=RATE)))
        speakers.append(Speaker(*np.split(np.concatenate(parts), [ENROLLMENT_SECONDS * RATE])))
    return speakers


def simulate_recordings(speakers: Sequence[Speaker], kind: str, count: int) -> Iterator[Recording]:
    """Yield ``count`` seeded recordings under ``CONDITIONS[kind]``; none with too few speakers."""
    condition, rng = CONDITIONS[kind], np.random.default_rng(zlib.crc32(kind.encode()))
    for index in range(count if len(speakers) >= condition.speaker_count else 0):
        chosen = [speakers[x] for x in rng.permutation(len(speakers))[: condition.speaker_count]]
        sources = _arrange_turns(chosen, condition, rng)
        turns = [turn for row in enumerate(sources) for turn in _label_source(*row)]
        sources *= 0.05 * 10 ** (rng.uniform(-2, 2, (len(sources), 1)) / 20)
        effects = condition.effects
        sources[0] *= 10 ** (-12 / 20) if "12 dB apart" in effects else 1
        for source in sources:
            own = [str(rng.choice(["", "room", "telephone"]))] if "mixed" in effects else effects
            source[:] = _apply_channel(source, own, rng)
        sr = NARROWBAND_RATE if "8 kHz" in effects else RATE
        sources = resample(sources, RATE, sr)
        mixture = sources.sum(axis=0)
        mixture = _add_noise(mixture, 10, rng) if "noise" in effects else mixture
        yield Recording(f"{kind} {index}", kind, mixture, sr, turns, sources, chosen)


def _arrange_turns(
    speakers: Sequence[Speaker], condition: Condition, rng: np.random.Generator
) -> Floats:
    """Return a row for each speaker. All have one turn, in order, before anyone has a second."""
    sources = np.zeros((len(speakers), round(condition.seconds * RATE)), np.float32)
    positions = [int(rng.integers(len(x.speech))) for x in speakers]

    def add_turn(index: int, start: int, length: int) -> None:
        samples = np.arange(length)
        clip = normalize_power(speakers[index].speech.take(positions[index] + samples, mode="wrap"))
        clip *= np.minimum(1, np.minimum(samples, samples[::-1]) / (0.02 * RATE))
        sources[index, start : start + length] += clip[: sources.shape[1] - start]
        positions[index] += length

    if condition.turn_seconds is None:
        for index in range(len(speakers)):
            add_turn(index, 0, sources.shape[1])
        return sources
    start = index = turn_count = 0
    while start < sources.shape[1] - RATE:
        add_turn(index, start, length := round(rng.uniform(*condition.turn_seconds) * RATE))
        start += length + round(rng.uniform(*condition.gap_seconds) * RATE)
        turn_count += 1
        step = 1 if turn_count < len(speakers) else rng.integers(1, len(speakers))
        index = (index + int(step)) % len(speakers)
    return sources


def _label_source(index: int, source: Floats) -> list[SpeakerSegment[int]]:
    step = RATE // 100
    power = uniform_filter1d(source**2, 3 * step)[::step]
    is_speech = power > 10 ** (-_SPEECH_RANGE_DB / 10) * np.percentile(power[power > 1e-6], 90)
    runs = find_runs(is_speech, round(100 * _MIN_PAUSE_SECONDS))
    return [SpeakerSegment(start / 100, stop / 100, index) for start, stop in runs]


def _apply_channel(source: Floats, effects: Sequence[str], rng: np.random.Generator) -> Floats:
    """Apply a room (a direct path and decaying noise) or a telephone band, at the same level."""
    output = source
    if "room" in effects:
        rt60, direct_to_reverberant_db = rng.uniform(0.25, 0.55), rng.uniform(-3, 3)
        times = np.arange(round(rt60 * RATE)) / RATE
        tail = rng.standard_normal(len(times)) * 10 ** (-3 * times / rt60) * (times > 0.003)
        tail *= 10 ** (-direct_to_reverberant_db / 20) / np.linalg.norm(tail)
        output = fftconvolve(source, tail + (times == 0))[: len(source)]
    if "telephone" in effects:
        output = sosfilt(butter(4, [300, 3400], "bandpass", fs=RATE, output="sos"), output)
    return (output * source.std() / output.std()).astype(np.float32)


def _add_noise(signal: Floats, snr_db: float, rng: np.random.Generator) -> Floats:
    noise = lfilter([1], [1, -rng.uniform(0.8, 0.98)], rng.standard_normal(len(signal)))
    return signal + normalize_power(noise) * np.float32(signal.std() * 10 ** (-snr_db / 20))


def read_recordings(directory: Path) -> Iterator[Recording]:
    """Yield each ``KIND_NAME`` audio file of ``directory``, with the turns of its RTTM file."""
    for path in list_audio_files(directory):
        samples, sr = gaomix.read_audio(path)
        turns = read_labels(path.with_suffix(".rttm"), path.stem)
        mixture = np.atleast_2d(samples).sum(axis=0)
        yield Recording(path.stem, path.stem.split("_")[0], mixture, sr, turns)


def read_calls(directory: Path) -> Iterator[Recording]:
    """Yield each two-channel call of ``directory``, with its sides summed."""
    for path in list_audio_files(directory):
        sides, sr = gaomix.read_audio(path)
        rows = enumerate(normalize_power(resample(sides, sr, RATE)))
        turns = [turn for row in rows for turn in _label_source(*row)]
        yield Recording(path.stem, "calls", sides.sum(axis=0), sr, turns, sides)


def degrade_recording(recording: Recording) -> Recording:
    """Return a copy at another speed, with noise, and in a room or on a telephone line."""
    rng = np.random.default_rng(zlib.crc32(recording.name.encode()))
    stretch = rng.choice([0.92, 1.08])
    mixture = resample(recording.mixture, recording.sr, round(RATE * stretch))
    mixture = _apply_channel(mixture, [str(rng.choice(["", "room", "telephone"]))], rng)
    turns = [x._replace(start=x.start * stretch, end=x.end * stretch) for x in recording.turns]
    mixture = _add_noise(mixture, rng.uniform(15, 30), rng)
    return recording._replace(kind="degraded", mixture=mixture, sr=RATE, turns=turns)
