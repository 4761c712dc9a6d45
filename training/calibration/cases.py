"""Run the networks on real, degraded, re-cut and simulated recordings, and cache the segments."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.recordings import (
    CONDITIONS,
    Recording,
    Speaker,
    degrade_recording,
    load_speakers,
    read_calls,
    read_recordings,
    simulate_recordings,
)
from gaomix.arrays import Floats
from gaomix.audio.labels import SpeakerSegment
from gaomix.separators.neural.chunk import SeparatedChunk
from gaomix.separators.neural.enrollment import embed_speech
from gaomix.separators.neural.evidence import Evidence, EvidenceCollector
from gaomix.separators.neural.separator import CHUNKING, NeuralSeparator
from gaomix.study.datasets.corpus import find_speakers

_CUT_CHUNK_COUNTS = {"real": 13, "degraded": 19}  # about 60 and 90 s
_SHORT_SECONDS = 20


class Case(NamedTuple):
    """A recording's segments and its reference. Copies of a real recording share its ``name``.

    A simulated case has ``projections``, the ``(segment, speaker)`` share of each segment that
    belongs to each source. Its ``enrollments`` are those of its speakers, then of an absent one.
    """

    name: str
    kind: str
    group: str
    seconds: float
    turns: Sequence[SpeakerSegment]
    evidence: Evidence | None
    projections: Floats | None = None
    enrollments: Sequence[Floats] = ()

    @property
    def weight(self) -> float:
        """The weight in its group: its speech for a real recording, and 1 for a simulated one."""
        return sum(x.end - x.start for x in self.turns) if self.projections is None else 1.0


def load_cached[Item](
    build: Callable[[Path], Iterable[Item]], directory: Path, cache_directory: Path
) -> list[Item]:
    """Return ``build(directory)``. Delete the cache after a change of the first pass."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(bytes(directory.resolve())).hexdigest()[:16]
    if not (path := cache_directory / f"{build.__name__}-{key}.pickle").exists():
        path.write_bytes(pickle.dumps(list(build(directory))))
    return pickle.loads(path.read_bytes())


def simulate_corpus(corpus: Path) -> Iterator[tuple[Recording, list[Speaker]]]:
    """Yield recordings of each condition, and the speakers who are absent from each.

    A corpus of over 10 speakers gives only its calibration half, so that the other can test.
    """
    is_large = len(find_speakers(corpus)) > 10
    speakers = load_speakers(corpus, "calibration" if is_large else "all")
    for kind, condition in CONDITIONS.items():
        count = len(speakers) if condition.seconds < _SHORT_SECONDS else len(speakers) // 3
        for recording in simulate_recordings(speakers, kind, count):
            yield recording, [x for x in speakers if all(x is not y for y in recording.speakers)]


def _separate_chunks(recording: Recording, enrollments: Sequence[Floats]) -> list[SeparatedChunk]:
    separator = NeuralSeparator(enrollments)
    return list(separator.separate_chunks([recording.mixture[None]], recording.sr))


def _collect_evidence(chunks: Sequence[SeparatedChunk], sr: int) -> EvidenceCollector:
    collector = EvidenceCollector(sr, CHUNKING.get_overlap_length(sr))
    for chunk in chunks:
        collector.add_chunk(chunk)
    return collector


def build_real_cases(directory: Path) -> Iterator[Case]:
    """Yield each labelled recording, a degraded copy, and excerpts of both."""
    for original in read_recordings(directory):
        for group, recording in (("real", original), ("degraded", degrade_recording(original))):
            chunks, length = _separate_chunks(recording, ()), _CUT_CHUNK_COUNTS[group]
            cuts = [("re-cut", x, length) for x in range(0, len(chunks) - length + 3, length)]
            for cut_group, first, count in [(group, 0, len(chunks)), *cuts]:
                collector = _collect_evidence(chunks[first : first + count], recording.sr)
                offset, seconds = (
                    first * (CHUNKING.seconds - CHUNKING.overlap_seconds),
                    collector.seconds,
                )
                turns = [
                    SpeakerSegment(max(start - offset, 0), min(end - offset, seconds), speaker)
                    for start, end, speaker in recording.turns
                    if offset < end and start < offset + seconds
                ]
                evidence = collector.build_evidence()
                yield Case(original.name, original.kind, cut_group, seconds, turns, evidence)


def build_simulated_cases(corpus: Path) -> Iterator[Case]:
    """Yield a case for each recording of `simulate_corpus`."""
    rng = np.random.default_rng(0)
    for recording, absent in simulate_corpus(corpus):
        named = [*recording.speakers, *(absent[x] for x in rng.permutation(len(absent))[:1])]
        group = "turns" if CONDITIONS[recording.kind].turn_seconds else "continuous"
        group = "many speakers" if len(recording.speakers) > 4 else group
        enrollments = [embed_speech([x.enrollment]) for x in named]
        yield _build_case(recording, group, enrollments)


def build_call_cases(directory: Path) -> Iterator[Case]:
    """Yield a case for each two-channel call, whose sides are its sources."""
    return (_build_case(recording, "calls", ()) for recording in read_calls(directory))


def _build_case(recording: Recording, group: str, enrollments: Sequence[Floats]) -> Case:
    chunks = _separate_chunks(recording, enrollments)
    collector = _collect_evidence(chunks, recording.sr)
    reference = recording.name, recording.kind, group, collector.seconds, recording.turns
    projections = _project_segments(recording, chunks, collector)
    return Case(*reference, collector.build_evidence(), projections, enrollments)


def _project_segments(
    recording: Recording, chunks: Sequence[SeparatedChunk], collector: EvidenceCollector
) -> Floats:
    assert recording.sources is not None
    rows, offset = [], 0
    for chunk, excerpts in zip(chunks, collector.excerpts, strict=True):
        references = recording.sources[:, offset : offset + chunk.mixture.shape[1]]
        for source_index, span in excerpts:
            products = (references[:, span] @ chunk.sources[source_index, 0, span]).clip(1e-12)
            rows.append(products / products.sum())
        offset += chunk.mixture.shape[1] - CHUNKING.get_overlap_length(recording.sr)
    return np.reshape(rows, (-1, len(recording.sources)))
