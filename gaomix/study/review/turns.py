"""The form in which a user names the speakers and reassigns the least confident turns."""

import html
from pathlib import Path
from typing import Any

import ipywidgets
import soundfile

from gaomix.audio.labels import SpeakerSegment
from gaomix.dsp.channels import extract_principal_component
from gaomix.dsp.resampling import WIDEBAND_RATE, resample
from gaomix.files.documents import get_utterances
from gaomix.files.manifest import Label, SeparatedFiles, get_labels
from gaomix.files.naming import BACKGROUND_NAME, name_speakers
from gaomix.files.outputs import open_output
from gaomix.study.display import format_audio_players
from gaomix.study.review.timeline import format_clock

_PAGE_SIZE = 5
_MAX_CLIP_SECONDS, _MARGIN_SECONDS = 20, 0.2  # a clip is held inside the page


def sort_by_confidence(result: SeparatedFiles) -> list[Label]:
    """Return the turns, the least confident first."""
    return sorted(get_labels(result.summary), key=lambda x: x.confidence or 0)


def format_clip_player(label: str, path: Path, start: float, end: float) -> str:
    """Return a player that holds a time range of an output, or the start of a long one."""
    caption = f"{format_clock(start, 1)} to {format_clock(end, 1)}, {label}"
    if end - start > _MAX_CLIP_SECONDS:
        caption, end = f"{caption} (the first {_MAX_CLIP_SECONDS} s)", start + _MAX_CLIP_SECONDS
    sr, times = soundfile.info(path).samplerate, (start - _MARGIN_SECONDS, end + _MARGIN_SECONDS)
    with open_output(path) as read:
        clip = extract_principal_component(read(*(max(0, round(time * sr)) for time in times)))
    rate = min(sr, WIDEBAND_RATE)
    return format_audio_players({caption: resample(clip, sr, rate)}, rate)


def format_turn_player(result: SeparatedFiles, turn: Label) -> str:
    """Return a player of the turn in its speaker's output."""
    label = turn.speaker + (
        "" if turn.confidence is None else f", confidence {turn.confidence:.2f}"
    )
    return format_clip_player(label, result.speaker_paths[turn.speaker], turn.start, turn.end)


class TurnForm:
    """``widget`` shows the form. The choices on all of its pages count in `build_labels`."""

    def __init__(self, result: SeparatedFiles) -> None:
        self._result, self._turns = result, sort_by_confidence(result)
        self._texts = {x[:3]: x.text for x in get_utterances(result.summary)}
        self._choices: dict[Label, str] = {}
        names = list(result.speaker_paths)
        self._options = [(name, name) for name in names]
        self._options += [("A new speaker", name_speakers(names, 1)[-1])]
        self._options += [("Nobody: not speech", BACKGROUND_NAME)]
        self._name_fields = {
            name: ipywidgets.Text(name, description=name, style={"description_width": "9em"})
            for name in names
        }
        self._rows = ipywidgets.VBox()
        starts = range(0, len(self._turns), _PAGE_SIZE)
        pages = [
            (f"{x + 1} to {min(x + _PAGE_SIZE, starts.stop)} of {starts.stop}", x) for x in starts
        ]
        pager = ipywidgets.Dropdown(options=pages, description="Turns")
        pager.observe(lambda change: self._show_page(change.new), "value")
        self._show_page(0)
        self.widget = ipywidgets.VBox(
            [
                ipywidgets.HTML("<h4>Names</h4>Give two speakers one name to merge them."),
                ipywidgets.HBox([*self._name_fields.values()], layout={"flex_flow": "wrap"}),
                ipywidgets.HTML("<h4>Turns, the least confident first</h4>"),
                pager,
                self._rows,
            ]
        )

    def build_labels(self) -> list[SpeakerSegment[str]]:
        """Return all turns by time, with the chosen speakers under their new names."""
        names = {name: field.value.strip() or name for name, field in self._name_fields.items()}
        turns = sorted((x.start, x.end, self._choices.get(x, x.speaker)) for x in self._turns)
        return [SpeakerSegment(x, y, names.get(z, z)) for x, y, z in turns if z != BACKGROUND_NAME]

    def _show_page(self, first_index: int) -> None:
        self._rows.children = [self._create_row(x) for x in self._turns[first_index:][:_PAGE_SIZE]]

    def _create_row(self, turn: Label) -> Any:
        value = self._choices.get(turn, turn.speaker)
        choice = ipywidgets.Dropdown(
            options=self._options, value=value, description="Speaker", layout={"flex": "none"}
        )
        choice.observe(lambda change: self._choices.update({turn: change.new}), "value")
        player = ipywidgets.HTML(
            format_turn_player(self._result, turn), layout={"min_width": "26em"}
        )
        text = ipywidgets.HTML(html.escape(self._texts[turn[:3]][:200]), layout={"flex": "1"})
        return ipywidgets.HBox([player, choice, text], layout={"align_items": "center"})
