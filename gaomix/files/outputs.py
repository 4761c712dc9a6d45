"""Write the audio outputs: from a separator, and from earlier outputs by a routing."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from gaomix.arrays import Floats
from gaomix.audio.writing import FLAC_MAX_SAMPLE, open_flac_writer, open_wav_writer
from gaomix.files.manifest import Summary, get_audio_names, measure_speech
from gaomix.files.naming import BACKGROUND_NAME, name_audio_file
from gaomix.files.routing import Routing
lazy from gaomix.separators.base import OutputStream, SsrMeter

type ReadSamples = Callable[[int, int], Floats]

_BLOCK_LENGTH = 1 << 15
_CROSSFADE_SECONDS = 0.005  # where audio changes its output, so that neither one clicks


@contextmanager
def open_output(path: Path) -> Iterator[ReadSamples]:
    """Yield a function that reads ``(channels, samples)`` between two indices of an output."""
    with path.open("rb") as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:

        def read_samples(start: int, stop: int) -> Floats:
            if file.tell() != start:
                file.seek(min(start, file.frames))
            return file.read(stop - start, "float32", always_2d=True).T

        yield read_samples


def write_stream(
    stream: OutputStream, directory: Path, names: Sequence[str], sr: int, channels: int
) -> Summary:
    """Write a separator's outputs as WAV, under the first of ``names``. Describe the audio."""
    with ExitStack() as stack:
        blocks = stack.enter_context(closing(stream.read_blocks()))
        first_block = next(blocks)
        names = [*names[: len(first_block) - 1], BACKGROUND_NAME]
        paths = [directory / name_audio_file(name, "wav") for name in names]
        writers = [stack.enter_context(open_wav_writer(path, sr, channels)) for path in paths]
        has_signal = np.zeros(len(writers), bool)
        for block in itertools.chain([first_block], blocks):
            has_signal |= block.any(axis=(1, 2))
            for write, samples in zip(writers, block, strict=True):
                write(samples)
    return {
        "sample_rate": sr,
        "channels": channels,
        "seconds": stream.sample_count / sr,
        "speakers": [
            {"name": name, "file": paths[index].name, "is_silent": not has_signal[index]}
            for index, name in enumerate(names[:-1])
        ],
        "background_file": paths[-1].name,
        "ssr_db": None if math.isnan(stream.ssr_db) else stream.ssr_db,
        "gain": 1.0,
    }


def write_routed_outputs(
    summary: Summary,
    routing: Routing,
    find_file: Callable[[str], Path],
    reuse_file: Callable[[str, Path], object],
    directory: Path,
    audio_format: str,
) -> Summary:
    """Write the outputs that ``routing`` makes of those in ``summary``. Return the new summary.

    ``find_file`` gives the path of an old output's file name. An output whose samples stay the
    same is not written: ``reuse_file`` gets its old file name and its new path.
    """
    old_files = get_audio_names(summary)

    def find_source(name: str) -> Path:
        return find_file(old_files[name])

    routing = _drop_silent_moves(routing, find_source, summary["sample_rate"])
    names = [*routing.names, BACKGROUND_NAME]
    paths = {name: directory / name_audio_file(name, audio_format) for name in names}
    is_converted = not summary["background_file"].endswith(audio_format)
    intact = {} if is_converted else routing.find_intact_outputs()
    changed = {name: path for name, path in paths.items() if name not in intact}
    gain, peaks = 1.0, _mix_outputs(summary, routing, find_source, changed, 1.0)
    if audio_format == "flac" and max(peaks.values(), default=0) > 1:
        gain, intact = FLAC_MAX_SAMPLE / max(peaks.values()), {}  # one gain keeps the sum
        peaks = _mix_outputs(summary, routing, find_source, paths, gain)

    ssr_db = summary["ssr_db"]
    if [intact.get(x) for x in routing.names[:2]] != list(old_files)[:-1][:2]:
        first_paths = [find_source(intact[x]) if x in intact else paths[x] for x in names[:-1][:2]]
        ssr_db = _measure_ssr(first_paths, summary)
    for name, source in intact.items():
        reuse_file(old_files[source], paths[name])
    was_silent = {speaker["name"]: speaker["is_silent"] for speaker in summary["speakers"]}
    speakers = [
        {
            "name": name,
            "file": paths[name].name,
            "seconds": round(sum(x.end - x.start for x in routing.labels if x.speaker == name), 3),
            "is_silent": was_silent.get(intact[name], False) if name in intact else not peaks[name],
        }
        for name in routing.names
    ]
    return summary | {
        "speakers": speakers,
        "background_file": paths[BACKGROUND_NAME].name,
        "ssr_db": ssr_db,
        "gain": gain * summary["gain"],
        **measure_speech(routing.labels),
        "segments": [label._asdict() for label in routing.labels],
    }


def _split_blocks(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return itertools.pairwise([*range(start, stop, _BLOCK_LENGTH), stop])


def _drop_silent_moves(routing: Routing, find_source: Callable[[str], Path], sr: int) -> Routing:
    """Drop the moves of a source that is silent in all of them, so that it need not be written."""
    silent_sources = set()
    for source in {move.source for move in routing.moves}:
        moves = routing.find_moves(source, 0, math.inf)
        blocks = (x for y in moves for x in _split_blocks(round(y.start * sr), round(y.end * sr)))
        with open_output(find_source(source)) as read:
            if not any(read(*block).any() for block in blocks):
                silent_sources.add(source)
    return replace(routing, moves=[x for x in routing.moves if x.source not in silent_sources])


def _mix_outputs(
    summary: Summary,
    routing: Routing,
    find_source: Callable[[str], Path],
    paths: Mapping[str, Path],
    gain: float,
) -> dict[str, float]:
    """Write the new outputs in ``paths``, and return the peak of each before ``gain``."""
    sr, channels = summary["sample_rate"], summary["channels"]
    sources = dict.fromkeys(source for name in paths for source in routing.list_sources(name))
    peaks = dict.fromkeys(paths, 0.0)
    with ExitStack() as stack:
        readers = {x: stack.enter_context(open_output(find_source(x))) for x in sources}
        writers = {
            name: stack.enter_context(
                (open_flac_writer if path.suffix == ".flac" else open_wav_writer)(
                    path, sr, channels
                )
            )
            for name, path in paths.items()
        }
        for start, stop in _split_blocks(0, round(summary["seconds"] * sr)):
            blocks = {name: np.zeros((stop - start, channels), np.float32).T for name in paths}
            for source, read in readers.items():
                for target, part in _route_block(routing, source, read(start, stop), start, sr):
                    blocks[target] += part
            for name, block in blocks.items():
                peaks[name] = max(peaks[name], float(block.max()), -float(block.min()))
                writers[name](block if gain == 1 else gain * block)
    return peaks


def _route_block(
    routing: Routing, source: str, samples: Floats, offset: int, sr: int
) -> Iterator[tuple[str, Floats]]:
    """Yield the parts of a block that starts at the index ``offset``, each after its target."""
    first, last = offset / sr, (offset + samples.shape[1]) / sr
    moves = routing.find_moves(source, first - _CROSSFADE_SECONDS, last + _CROSSFADE_SECONDS)
    if not moves or (
        moves[0].start < first - _CROSSFADE_SECONDS and moves[0].end > last + _CROSSFADE_SECONDS
    ):
        yield routing.find_target(source, first), samples
        return
    times, gains = first + np.arange(samples.shape[1]) / sr, dict[str, Floats]()
    for move in moves:
        rise, fall = (((times - x) / _CROSSFADE_SECONDS + 0.5).clip(0, 1) for x in move[:2])
        gains[move.target] = gains.get(move.target, 0) + rise - fall
    gains[routing.successors[source]] = 1 - np.sum(list(gains.values()), axis=0)
    for target, target_gains in gains.items():
        yield target, samples * target_gains.astype(np.float32)


def _measure_ssr(paths: Sequence[Path], summary: Summary) -> float | None:
    if len(paths) < 2:
        return None
    meter = SsrMeter()
    with open_output(paths[0]) as read_first, open_output(paths[1]) as read_second:
        for block in _split_blocks(0, round(summary["seconds"] * summary["sample_rate"])):
            meter.add(np.array([read_first(*block), read_second(*block)], order="C"))
    return meter.ssr_db
