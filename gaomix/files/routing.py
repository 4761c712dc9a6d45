"""Work out where each output's audio goes when the labels change.

Every sample of every output has exactly one destination, so the outputs keep their sum.
"""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gaomix.files.manifest import Label
from gaomix.files.naming import BACKGROUND_NAME

_TIME_TOLERANCE_SECONDS = 0.002  # an editor rounds times to samples or milliseconds
_OWN_NAME_WEIGHT = 10  # a speaker is renamed if under a tenth as much time keeps their name
_MIN_MISSED_SECONDS = 1  # a shorter unlabelled part of a given range is a pause
_MAX_REMAINDER_SECONDS = 0.5  # of a turn, outside the range that a user gave for it


class Move(NamedTuple):
    """A time range in which the audio of ``source`` goes to ``target``."""

    start: float
    end: float
    source: str
    target: str


@dataclass(frozen=True)
class Routing:
    """Each old output goes to its item of ``successors``, except during ``moves``, by start time.

    ``labels`` are the new labels, and ``names`` the new speakers in output order.
    """

    names: list[str]
    labels: list[Label]
    successors: dict[str, str]
    moves: list[Move]

    @cached_property
    def _moves_by_source(self) -> dict[str, list[Move]]:
        moves = defaultdict(list)
        for move in self.moves:
            moves[move.source].append(move)
        return moves

    def find_moves(self, source: str, start: float, end: float) -> list[Move]:
        """Return the moves of ``source`` that overlap a time range."""
        moves = self._moves_by_source.get(source, [])
        first = bisect.bisect_right(moves, start, key=lambda move: move.end)
        return moves[first : bisect.bisect_right(moves, end, key=lambda move: move.start)]

    def find_target(self, source: str, time: float) -> str:
        """Return the output to which ``source`` goes at ``time``."""
        moves = self.find_moves(source, time, time)
        return moves[0].target if moves else self.successors[source]

    def list_sources(self, target: str) -> list[str]:
        """Return the old outputs that contribute to a new one."""
        moved = {move.source for move in self.moves if move.target == target}
        return [x for x, successor in self.successors.items() if successor == target or x in moved]

    def find_intact_outputs(self) -> dict[str, str]:
        """Return the new outputs that are one old output, whole, with that output's name."""
        sources = {x: self.list_sources(x) for x in [*self.names, BACKGROUND_NAME]}
        return {
            target: names[0]
            for target, names in sources.items()
            if len(names) == 1 and names[0] not in self._moves_by_source
        }


def route_edited_labels(
    names: Sequence[str], old_labels: Sequence[Label], new_labels: Sequence[Label]
) -> Routing:
    """Return the routing that turns the outputs ``names``, with ``old_labels``, into new ones.

    A turn that no new label covers goes to the background. A new label that covers no old turn
    takes the background, and whatever else is unlabelled there.
    """
    intervals = list(_sweep_labels(old_labels, new_labels))
    new_names = list(dict.fromkeys(label.speaker for label in sorted(new_labels)))
    successors = _find_successors(names, intervals, new_names)
    moves = []
    for start, end, old, new in intervals:
        targets = {x.speaker: y.speaker for x, y in _match_labels(old, new, successors)}
        for source in (x.speaker for x in old if x.speaker not in targets):
            is_merged = any(x.speaker == successors[source] for x in new)
            targets[source] = successors[source] if is_merged else BACKGROUND_NAME
        if missed := [x for x in new if x.speaker not in targets.values()]:
            missed_names = {x.speaker for x in missed}
            target = min(missed, key=lambda x: x.end - x.start).speaker
            unlabelled = (x for x in successors if successors[x] not in missed_names)
            targets = dict.fromkeys(unlabelled, target) | targets
        moves += [Move(start, end, *x) for x in targets.items() if x[1] != successors[x[0]]]
    ordered = dict.fromkeys([*(successors[name] for name in names), *new_names])
    output_names = [name for name in ordered if name != BACKGROUND_NAME]
    return _build_routing(output_names, old_labels, _merge_labels(new_labels), successors, moves)


def route_given_ranges(
    names: Sequence[str], labels: Sequence[Label], ranges: Sequence[Label], named_count: int
) -> Routing:
    """Return the routing that gives each name the speech in its ``ranges``.

    The first ``named_count`` of ``names`` are the user's. Time in the ranges of two names stays as
    it was separated, and so does a second voice inside a range.
    """
    successors = {name: name for name in [*names, BACKGROUND_NAME]}
    if not ranges:
        return Routing(list(names), list(labels), successors, [])
    intervals = list(_sweep_labels(labels, ranges))
    successors |= _identify_unnamed_speakers(intervals, names[:named_count])
    parts: dict[Label, list[Move]] = defaultdict(list)
    moves, new_labels = [], []
    for start, end, old, given in intervals:
        targets = {x: successors[x.speaker] for x in old}
        if (owner := _get_sole_speaker(given)) and not old:
            new_labels.append(Label(start, end, owner))
            if end - start >= min(_MIN_MISSED_SECONDS, given[0].end - given[0].start):
                moves += [Move(start, end, x, owner) for x in successors]
        elif owner and owner not in targets.values():
            targets[max(old, key=lambda x: _compute_jaccard_index(x, given[0]))] = owner
        for label, target in targets.items():
            parts[label].append(Move(start, end, label.speaker, target))
    for label, turn_parts in parts.items():
        turn_parts = _absorb_remainder(label, turn_parts, successors[label.speaker], ranges)
        moves += turn_parts
        new_labels += [Label(x.start, x.end, x.target) for x in turn_parts]

    # An unnamed speaker whose turns have all moved is removed, and the others are renumbered.
    remaining = {x.speaker for x in new_labels}
    for move in moves:
        if move.source in names[named_count:] and successors[move.source] not in remaining:
            successors[move.source] = move.target
    kept = [*names[:named_count], *(x for x in names[named_count:] if successors[x] == x)]
    renames = dict(zip(kept, names, strict=False)) | {BACKGROUND_NAME: BACKGROUND_NAME}
    return _build_routing(
        [renames[name] for name in kept],
        labels,
        _merge_labels((x._replace(speaker=renames[x.speaker]) for x in new_labels), abutting=True),
        {source: renames[target] for source, target in successors.items()},
        [x._replace(target=renames[x.target]) for x in moves if x.target != successors[x.source]],
    )


class _Interval(NamedTuple):
    """A time range in which no label starts or ends, and the labels of two lists that cover it."""

    start: float
    end: float
    old: list[Label]
    new: list[Label]


def _sweep_labels(old: Sequence[Label], new: Sequence[Label]) -> Iterator[_Interval]:
    times = sorted({time for label in (*old, *new) for time in (label.start, label.end)})
    starts = defaultdict(list)
    for list_index, labels in enumerate((old, new)):
        for label in labels:
            starts[label.start, list_index].append(label)
    active: list[list[Label]] = [[], []]
    for start, end in itertools.pairwise(times):
        active = [[x for x in active[n] + starts[start, n] if x.end > start] for n in (0, 1)]
        yield _Interval(start, end, *active)


def _get_sole_speaker(labels: Sequence[Label]) -> str | None:
    return labels[0].speaker if len({label.speaker for label in labels}) == 1 else None


def _compute_jaccard_index(a: Label, b: Label) -> float:
    return (min(a.end, b.end) - max(a.start, b.start)) / (max(a.end, b.end) - min(a.start, b.start))


def _has_same_times(a: Label, b: Label) -> bool:
    return max(abs(a.start - b.start), abs(a.end - b.end)) < _TIME_TOLERANCE_SECONDS


def _match_labels(
    old: Sequence[Label], new: Sequence[Label], successors: Mapping[str, str]
) -> list[tuple[Label, Label]]:
    """Pair simultaneous labels: by equal times, then by name, then by similar times."""

    def rank_pair(pair: tuple[Label, Label]) -> tuple[bool, bool, bool, float]:
        a, b = pair
        names = (successors.get(a.speaker) == b.speaker, a.speaker == b.speaker)
        return _has_same_times(a, b), *names, _compute_jaccard_index(a, b)

    pairs: list[tuple[Label, Label]] = []
    for a, b in sorted(itertools.product(old, new), key=rank_pair, reverse=True):
        if not any(a is x or b is y for x, y in pairs):
            pairs.append((a, b))
    return pairs


def _find_successors(
    names: Sequence[str], intervals: Sequence[_Interval], new_names: Collection[str]
) -> dict[str, str]:
    """Return the new name of each old output: the one that takes most of its labelled time."""
    scores: dict[str, dict[str, float]] = {name: defaultdict(float) for name in names}
    for start, end, old, new in intervals:
        for a, b in _match_labels(old, new, {}):
            is_certain = len(old) == len(new) == 1 or _has_same_times(a, b)
            weight = (_OWN_NAME_WEIGHT if a.speaker == b.speaker else 1) if is_certain else 1e-3
            scores[a.speaker][b.speaker] += weight * (end - start)
    labelled = {label.speaker for interval in intervals for label in interval.old}
    successors = {}
    for name, score in scores.items():
        is_deleted = name in labelled and name not in new_names
        default = BACKGROUND_NAME if is_deleted else name
        successors[name] = max(score, key=score.__getitem__, default=default)
    return successors | {BACKGROUND_NAME: BACKGROUND_NAME}


def _identify_unnamed_speakers(
    intervals: Sequence[_Interval], given_names: Sequence[str]
) -> dict[str, str]:
    """Give a name that the separator did not recognize to the speaker who fills its ranges."""
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    for start, end, old, given in intervals:
        if (owner := _get_sole_speaker(given)) and (speaker := _get_sole_speaker(old)):
            seconds[speaker, owner] += end - start
    recognized = {label.speaker for interval in intervals for label in interval.old}
    seen_speakers, seen_owners, identities = set(given_names), set[str](), {}
    for speaker, owner in sorted(seconds, key=seconds.__getitem__, reverse=True):
        if speaker not in seen_speakers and owner not in seen_owners | recognized:
            identities[speaker] = owner
        seen_speakers.add(speaker)
        seen_owners.add(owner)
    return identities


def _absorb_remainder(
    turn: Label, parts: list[Move], successor: str, ranges: Sequence[Label]
) -> list[Move]:
    """Move the whole of a turn that a range covers but for its edges."""
    seconds: Counter[str] = Counter()
    for part in parts:
        seconds[part.target] += part.end - part.start  # type: ignore[assignment]
    target = seconds.most_common(1)[0][0]
    if target == successor or seconds[successor] > _MAX_REMAINDER_SECONDS:
        return parts
    if any(x.speaker == successor and _compute_jaccard_index(turn, x) > 0 for x in ranges):
        return parts
    return [x._replace(target=target) if x.target == successor else x for x in parts]


def _merge_labels(labels: Iterable[Label], *, abutting: bool = False) -> list[Label]:
    """Join each speaker's labels where they overlap, and optionally where they abut."""
    merged: list[Label] = []
    for label in sorted(labels, key=lambda x: (x.speaker, x.start)):
        gap = label.start - merged[-1].end if merged and merged[-1].speaker == label.speaker else 1
        if gap < 0 or (abutting and gap == 0):
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, label.end))
        else:
            merged.append(label)
    return merged


def _build_routing(
    names: list[str],
    old_labels: Sequence[Label],
    new_labels: Sequence[Label],
    successors: dict[str, str],
    moves: Iterable[Move],
) -> Routing:
    """Keep the confidence of the turns that have stayed. One that the user has set gets 1."""
    confidences: dict[Label, list[float | None]] = {label: [] for label in new_labels}
    for _, _, old, new in _sweep_labels(old_labels, new_labels):
        for label in new:
            confidences[label] += [
                x.confidence for x in old if successors[x.speaker] == label.speaker
            ]
    labels = [
        label._replace(confidence=min(values, key=lambda x: x or 0, default=1.0))
        for label, values in confidences.items()
    ]
    labels.sort(key=lambda x: (x.start, x.end, names.index(x.speaker)))
    return Routing(names, labels, successors, sorted(moves))
