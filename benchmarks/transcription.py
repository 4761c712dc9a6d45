"""Compare gaomix's transcripts with those of the same Whisper model on the mixture.

The measure is the concatenated minimum-permutation word error rate (cpWER). A peer transcribes the
mixture, and gives each word the gaomix label that it overlaps most, or else the nearest one.
"""

import argparse
import itertools
import json
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
lazy import transformers

import gaomix
from gaomix.arrays import Floats
from gaomix.audio.discovery import list_audio_files
from gaomix.dsp.levels import normalize_power
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.study.datasets.corpus import Speaker, find_speakers, read_speech
from gaomix.study.recognition import count_word_errors, load_normalizer, transcribe_signal
from gaomix.transcription import DEFAULT_RECOGNIZER
from gaomix.transcription.whisper import WINDOW_SECONDS, load_recognizer

type TimedWords = list[tuple[float, float, str]]

_OVERLAP_SHARE = 0.3
_MAX_TURN_SECONDS = 12
_LANGUAGE = "en"


def build_conversation(
    speakers: Sequence[Speaker], seconds: float, rng: np.random.Generator
) -> tuple[Floats, list[list[Floats]]]:
    """Let speakers take turns of one sentence, which is cut at a pause if it is long.

    Return the mixture, and each speaker's sentences.
    """

    def read_sentences(speaker: Speaker) -> Iterator[Floats]:
        for index in itertools.cycle(rng.permutation(len(speaker.paths))):
            signal = 0.05 * normalize_power(read_speech(speaker.paths[index], sr=WIDEBAND_RATE))
            if len(signal) > (length := _MAX_TURN_SECONDS * WIDEBAND_RATE):
                frames = signal[length // 2 : length].reshape(-1, 3200)
                signal = signal[: length // 2 + 3200 * frames.var(axis=1).argmin() + 1600]
            loud = np.flatnonzero(np.abs(signal) > 0.05 * np.abs(signal).max())
            yield signal[max(0, loud[0] - 1600) : loud[-1] + 1600]

    readers, turns = list(map(read_sentences, speakers)), list[Floats]()
    while sum(map(len, turns)) < (1 + _OVERLAP_SHARE) * seconds * WIDEBAND_RATE:
        turns.append(next(readers[len(turns) % len(readers)]))
    lengths = np.array(list(map(len, turns)))
    shorter = np.minimum(lengths[:-1], lengths[1:])
    overlaps = shorter / shorter.sum() * lengths.sum() * _OVERLAP_SHARE / (1 + _OVERLAP_SHARE)
    starts = np.r_[0, np.cumsum(lengths[:-1] - overlaps)].astype(int)
    mixture = 1e-4 * rng.standard_normal(max(starts + lengths), np.float32)
    for start, turn in zip(starts, turns, strict=True):
        mixture[start : start + len(turn)] += turn
    return mixture, [turns[index :: len(speakers)] for index in range(len(speakers))]


def transcribe_clean_source(sentences: Sequence[Floats], recognizer: str) -> str:
    """Return the recognizer's transcript of one speaker's sentences, none of which is cut."""
    windows = [np.zeros(0, np.float32)]
    for sentence in (np.pad(x, 2400) for x in sentences):
        if len(windows[-1]) + len(sentence) > WINDOW_SECONDS * WIDEBAND_RATE:
            windows.append(sentence[:0])
        windows[-1] = np.concatenate([windows[-1], sentence])
    return " ".join(x.text for x in load_recognizer(recognizer).recognize(windows, _LANGUAGE))


def transcribe_in_windows(mixture: Floats, recognizer: str) -> TimedWords:
    """WhisperX's method: windows that are cut at pauses, and a time for each word."""
    words = transcribe_signal(load_recognizer(recognizer), mixture, WIDEBAND_RATE)
    return [(word.start, word.end, word.text) for word in words]


def transcribe_long_form(mixture: Floats, recognizer: str, *, per_word: bool = True) -> TimedWords:
    """transformers' sequential decoding: greedy and in float32, with times of words or segments."""
    transformers.logging.set_verbosity_error()
    pipeline = transformers.pipeline("automatic-speech-recognition", recognizer, dtype="float32")
    options = {"language": _LANGUAGE, "num_beams": 1}
    result = pipeline(
        mixture, return_timestamps="word" if per_word else True, generate_kwargs=options
    )
    return [
        (x["timestamp"][0], x["timestamp"][1] or x["timestamp"][0], x["text"])
        for x in result["chunks"]
    ]


def attach_labels(words: TimedWords, segments: Sequence[gaomix.SpeakerSegment]) -> list[str]:
    """Return the text of each speaker."""
    texts: dict[str, str] = defaultdict(str)
    for start, end, text in words if segments else []:
        overlaps = [(min(end, x.end) - max(start, x.start), x.speaker) for x in segments]
        texts[max(overlaps, key=lambda item: item[0])[1]] += text
    return list(texts.values())


def count_permuted_errors(
    references: Sequence[str], texts: Sequence[str], recognizer: str
) -> tuple[int, int]:
    """Return the word errors under the best pairing of speakers, and the references' word count."""
    size, normalize = max(len(references), len(texts)), load_normalizer(recognizer)
    references, texts = ([*x, *[""] * (size - len(x))] for x in (references, texts))
    counts = np.array([[count_word_errors(x, y, normalize) for y in texts] for x in references])
    errors, word_count = counts[linear_sum_assignment(counts[..., 0])].sum(axis=0)
    return errors, word_count


def read_clocks() -> Floats:
    """Return the wall-clock time and this process' CPU time, in seconds."""
    return np.array([time.perf_counter(), time.process_time()])


def separate_recording(path: Path, recognizer: str) -> tuple[gaomix.SeparatedFiles, Floats]:
    """Return a run with a fresh transcript, and the time that it took on both clocks."""
    separated = gaomix.separate_file(path, path.with_suffix(""), progress=False)
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(separated.summary_path.parent, directory, dirs_exist_ok=True)
        start = read_clocks()
        result = gaomix.separate_file(path, directory, recognizer=recognizer, progress=False)
        return result, read_clocks() - start


def list_recordings(args: argparse.Namespace) -> Iterator[tuple[Path, list[str]]]:
    """Write each mixture, and yield its path with the reference text of each speaker."""
    if args.kind == "calls":
        for source in list_audio_files(args.directory):
            channels, sr = gaomix.read_audio(source)
            gaomix.write_wav(path := args.cache / f"{source.stem}.wav", channels.sum(axis=0), sr)
            yield path, source.with_suffix(".txt").read_text().splitlines()
        return
    rng, speakers = np.random.default_rng(args.seed), find_speakers(args.directory)
    order = iter(np.tile(rng.permutation(len(speakers)), args.count * 3))
    for index in range(args.count):
        chosen = [speakers[next(order)] for _ in range(2 + index % 2)]
        mixture, sources = build_conversation(chosen, 60, rng)
        gaomix.write_wav(path := args.cache / f"{args.seed}-{index}.wav", mixture, WIDEBAND_RATE)
        cached = path.with_suffix(f".{Path(args.recognizer).name}.json")
        if not cached.exists():
            cached.write_text(
                json.dumps([transcribe_clean_source(x, args.recognizer) for x in sources])
            )
        yield path, json.loads(cached.read_text())


def measure_errors(args: argparse.Namespace) -> None:
    """Print the cpWER of each recording, and of all."""
    peers = {"windows": transcribe_in_windows, "long-form": transcribe_long_form}
    totals: dict[str, Floats] = defaultdict(lambda: np.zeros(2))
    for path, references in list_recordings(args):
        result, _ = separate_recording(path, args.recognizer)
        words = result.summary["transcript"]["words"]
        texts = {
            "gaomix": [
                "".join(x["text"] for x in words if x["speaker"] == name)
                for name in result.speaker_paths
            ]
        }
        mixture = gaomix.read_audio(path, sr=WIDEBAND_RATE).samples
        for peer in args.peers:
            cached = path.with_suffix(f".{Path(args.recognizer).name}.{peer}.json")
            if not cached.exists():
                cached.write_text(json.dumps(peers[peer](mixture, args.recognizer)))
            texts[f"peer ({peer})"] = attach_labels(json.loads(cached.read_text()), result.segments)
        counts = {
            x: count_permuted_errors(references, y, args.recognizer) for x, y in texts.items()
        }
        rates = ", ".join(f"{name} {x / y:.1%}" for name, (x, y) in counts.items())
        print(
            f"{path.stem}, {len(result.speaker_paths)} of {len(references)} speakers: {rates}",
            flush=True,
        )
        for name, count in counts.items():
            totals[name] += count
    for name, (errors, word_count) in totals.items():
        print(f"cpWER of {name}: {errors / word_count:.1%} of {word_count:.0f} words")


def measure_speed(args: argparse.Namespace) -> None:
    """Time both on one conversation, each with the loading of its model from the disk."""
    rng, speakers = np.random.default_rng(args.seed), find_speakers(args.directory)
    chosen = [speakers[index] for index in rng.permutation(len(speakers))[:6]]
    mixture, _ = build_conversation(chosen, 60 * args.count, rng)
    gaomix.write_wav(path := args.cache / f"speed-{args.count}.wav", mixture, WIDEBAND_RATE)
    load_recognizer(args.recognizer)  # downloads and converts it
    load_recognizer.cache_clear()
    _, seconds = separate_recording(path, args.recognizer)
    transcribe_long_form(mixture[:WIDEBAND_RATE], args.recognizer, per_word=False)  # imports it
    start = read_clocks()
    transcribe_long_form(mixture, args.recognizer, per_word=False)
    print(f"{len(mixture) / WIDEBAND_RATE:.0f} s of audio")
    for clock, own, peer in zip(("Wall", "CPU"), seconds, read_clocks() - start, strict=True):
        print(f"{clock} time: gaomix {own:.1f} s, transformers {peer:.1f} s, {peer / own:.2f}×")


def main() -> None:
    """Run one of the three measurements."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["conversations", "calls", "speed"])
    parser.add_argument(
        "directory",
        type=Path,
        help="an English corpus, or two-channel calls whose NAME.txt has a line for each side",
    )
    parser.add_argument("--recognizer", default=DEFAULT_RECOGNIZER)
    parser.add_argument(
        "--peers", nargs="*", choices=["windows", "long-form"], default=["windows", "long-form"]
    )
    parser.add_argument("--count", type=int, default=10, help="minutes of conversation")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keeps the separations and the peers' words")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        args.cache = args.cache or Path(directory)
        (measure_speed if args.kind == "speed" else measure_errors)(args)


if __name__ == "__main__":
    main()
