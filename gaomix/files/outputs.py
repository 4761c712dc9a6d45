"""Stream one recording through a separator, into audio files and label files."""

import itertools
import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from gaomix.audio.labels import SpeakerSegment, format_audacity_labels, format_rttm
from gaomix.audio.reading import AudioFile
from gaomix.audio.writing import convert_to_flac, open_wav_writer
from gaomix.digest import compute_file_digest
from gaomix.files.naming import BACKGROUND_NAME, LABELS_NAME, RTTM_NAME, name_audio_file
from gaomix.files.summary import Summary, measure_speech
from gaomix.parallel import map_in_threads
from gaomix.separators.base import OutputStream, Separator


def write_outputs(
    file: AudioFile,
    separator: Separator,
    directory: Path,
    possible_names: Sequence[str],
    audio_format: str,
    progress: bool | None,
) -> Summary:
    """Write all outputs but the summary, and return the part of the summary that describes them."""
    stream = OutputStream(separator, file.read_blocks(), file.sr, file.seconds, progress)
    with ExitStack() as stack:
        blocks = stack.enter_context(closing(stream.read_blocks()))
        first_block = next(blocks)
        names = [*possible_names[: len(first_block) - 1], BACKGROUND_NAME]
        wav_paths = [directory / name_audio_file(name, "wav") for name in names]
        writers = [
            stack.enter_context(open_wav_writer(path, file.sr, file.channels, file.seconds))
            for path in wav_paths
        ]
        has_signal = np.zeros(len(writers), bool)
        for block in itertools.chain([first_block], blocks):
            has_signal |= block.any(axis=(1, 2))
            for write, samples in zip(writers, block, strict=True):
                write(samples)

    audio_paths = [directory / name_audio_file(name, audio_format) for name in names]
    gain = convert_to_flac(wav_paths, audio_paths) if audio_format == "flac" else 1.0
    segments = [SpeakerSegment(x.start, x.end, names[x.speaker]) for x in stream.turns]
    (directory / RTTM_NAME).write_text(format_rttm(segments, Path(file.path).stem), newline="\n")
    (directory / LABELS_NAME).write_text(format_audacity_labels(segments), newline="\n")
    paths = [*audio_paths, directory / RTTM_NAME, directory / LABELS_NAME]
    digests = map_in_threads(compute_file_digest, paths)
    return {
        "sample_rate": file.sr,
        "channels": file.channels,
        "seconds": stream.sample_count / file.sr,
        "speakers": [
            {
                "name": name,
                "file": audio_paths[index].name,
                "seconds": round(sum(x.end - x.start for x in segments if x.speaker == name), 3),
                "is_silent": not has_signal[index],
            }
            for index, name in enumerate(names[:-1])
        ],
        "background_file": audio_paths[-1].name,
        **measure_speech(segments),
        "ssr_db": None if math.isnan(stream.ssr_db) else stream.ssr_db,
        "gain": gain,
        "sha256": {path.name: digest for path, digest in zip(paths, digests, strict=True)},
        "segments": [segment._asdict() for segment in segments],
    }
