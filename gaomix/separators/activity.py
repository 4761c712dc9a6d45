"""Label the outputs of a separator that does not detect speech itself."""

from collections.abc import Generator, Iterable

import numpy as np

from gaomix.arrays import Floats
from gaomix.dsp.channels import downmix_spectra
from gaomix.dsp.chunking import Chunking
from gaomix.dsp.resampling import WIDEBAND_RATE
from gaomix.separators.analysis import AnalysisChunk
from gaomix.separators.neural.network import FRAME_SECONDS, compute_spectra
from gaomix.separators.neural.segments import detect_speech
from gaomix.separators.neural.settings import SETTINGS
from gaomix.separators.turns import Activity, Turn, clip_turns, find_turns


def join_and_label(
    chunks: Iterable[Floats], chunking: Chunking, sr: int
) -> Generator[Floats, None, list[Turn]]:
    """Join ``(speakers + 1, channels, samples)`` chunks into blocks, and return their turns.

    A turn's confidence is its speaker's mean share of the speakers' power.
    """
    rows, sample_offset, seconds = [], 0, 0.0

    def detect_in_chunks() -> Generator[Floats]:
        nonlocal sample_offset, seconds
        for chunk in chunks:
            speakers = chunk[:-1]
            signal = AnalysisChunk(speakers.reshape(-1, chunk.shape[2]), sr, WIDEBAND_RATE).signal
            spectra = compute_spectra(signal.reshape(*speakers.shape[:2], -1))
            for index, source in enumerate(detect_speech(list(map(downmix_spectra, spectra)))):
                frames = np.flatnonzero(source.activity > SETTINGS.speech_threshold)
                offset = round(sample_offset / sr / FRAME_SECONDS)
                rows.append((frames + offset, np.full(len(frames), index), source.share[frames]))
            seconds = (sample_offset + chunk.shape[2]) / sr
            sample_offset += chunk.shape[2] - chunking.get_overlap_length(sr)
            yield chunk

    yield from chunking.join(detect_in_chunks(), sr)
    frames, speakers, shares = map(np.concatenate, zip(*rows, strict=True))
    activity = Activity(frames, np.arange(len(frames), dtype=np.int32), np.ones_like(shares))
    return clip_turns(find_turns(activity, speakers, shares, FRAME_SECONDS, SETTINGS), seconds)
