"""The controls of notebook 14."""

import hashlib
import html
import io
import warnings
from pathlib import Path
from typing import Any
from uuid import uuid4

import ipywidgets
from IPython.display import display

import gaomix
from gaomix.audio.atomic import write_atomically
from gaomix.audio.labels import format_audacity_labels
from gaomix.digest import compute_file_digest
from gaomix.errors import InputError
from gaomix.files.manifest import SeparatedFiles
from gaomix.files.naming import EXPORT_NAMES, LABELS_NAME, escape_file_name
from gaomix.separators.neural.separator import MAX_SPEAKER_COUNT
from gaomix.study.display import format_picture
from gaomix.study.plots.controls import create_dropdown
from gaomix.study.plots.layout import describe_figure
from gaomix.study.review.downloads import find_file_url, write_archive, write_preview
from gaomix.study.review.jobs import JobRunner
from gaomix.study.review.timeline import format_clock, plot_timeline
from gaomix.study.review.turns import (
    TurnForm,
    format_clip_player,
    format_turn_player,
    sort_by_confidence,
)

_MAX_TRACK_NUMBER = 8


class ReviewPanel:
    """Separates a recording into a directory below ``root``, and lets the user correct it."""

    def __init__(self, recording_path: Path, root: Path) -> None:
        self._root, self._runner = root, JobRunner()
        self._path_field = ipywidgets.Text(
            str(recording_path),
            description="Recording",
            style={"description_width": "9em"},
            layout={"width": "40em"},
        )
        self._upload, self._file_name = ipywidgets.FileUpload(), ipywidgets.HTML()
        self._upload.observe(self._save_upload, "value")
        self._path_field.observe(self._show_file_name, "value")
        self._show_file_name()
        counts, tracks = (
            [(str(n + 1), n + 1) for n in range(x)] for x in (MAX_SPEAKER_COUNT, _MAX_TRACK_NUMBER)
        )
        self._speaker_count = create_dropdown("Speakers", [("Count them", None), *counts])
        self._track = create_dropdown("Audio track", [("The only one", None), *tracks])
        self._transcribe = ipywidgets.Checkbox(
            description="Transcribe", indent=False, layout={"width": "8em"}
        )
        self._apply_button = self._runner.create_button("Apply", self._apply_form)
        self._picture = ipywidgets.Image(layout={"max_width": "100%", "width": "760px"})
        self._players, self._results = ipywidgets.HTML(), ipywidgets.VBox()

    def display(self) -> None:
        """Separate the first recording, and show the controls. A static page shows its result."""
        self._separate_recording()
        rows = [
            [self._path_field, self._upload, self._file_name],
            [self._speaker_count, self._track, self._transcribe],
            [self._runner.create_button("Separate", self._separate_recording)],
        ]
        boxes = [ipywidgets.HBox(row, layout={"flex_flow": "wrap"}) for row in rows]
        bundle, metadata = ipywidgets.VBox([*boxes, self._results])._repr_mimebundle_(), {}
        note = "<p>No speech found</p>"
        if turns := sort_by_confidence(self._result):
            still, metadata = format_picture(bytes(self._picture.value), self._description, 700)
            bundle |= still
            note = f"{self._players.value}<p>The least confident turn:</p>"
            note += format_turn_player(self._result, turns[0])
        display(bundle, metadata=metadata | {"note": note}, raw=True)

    def _save_upload(self, _: Any) -> None:
        for file in self._upload.value:
            path = self._root / "uploads" / uuid4().hex[:6] / escape_file_name(file.name)
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(file.content)
            self._path_field.value = str(path)

    def _show_file_name(self, _: Any = None) -> None:
        self._file_name.value = f"<b>{html.escape(Path(self._path_field.value).name)}</b>"

    def _separate_recording(self) -> str:
        """The same recording and options reopen their directory, with its corrections."""
        self._results.children = []
        self._apply_button.children[-1].value = ""
        path = Path(self._path_field.value.strip().strip('"')).expanduser()
        if not path.is_file():
            raise InputError(f"{path} is not a file; upload one, or type its full path")
        options = {"speaker_count": self._speaker_count.value, "track": self._track.value}
        key = hashlib.sha256(f"{compute_file_digest(path)} {options}".encode()).hexdigest()
        directory = self._root / escape_file_name(f"{path.stem[:40]}-{key[:8]}")
        with warnings.catch_warnings(record=True) as caught:
            result = gaomix.separate_file(
                path,
                directory,
                transcribe=self._transcribe.value,
                export=EXPORT_NAMES,
                progress=False,
                **options,
            )
        self._recording_path, self._preview_path = path, Path(f"{directory}.flac")
        if not self._preview_path.exists():
            write_preview(self._preview_path, path, self._track.value)
        self._show_result(result)
        return " ".join(["Done.", *(str(x.message) for x in caught if x.category is UserWarning)])

    def _apply_form(self) -> str:
        """If the correction is refused, the labels are restored."""
        path = self._result.labels_path
        if compute_file_digest(path) != self._result.summary["sha256"][LABELS_NAME]:
            self._show_result(gaomix.correct(path.parent))
            return f"Applied the edits in {LABELS_NAME}, and not this form. Please choose again."
        earlier_labels = path.read_bytes()
        path.write_bytes(format_audacity_labels(self._form.build_labels()).encode())
        try:
            result = gaomix.correct(path.parent)
        except InputError, OSError:
            path.write_bytes(earlier_labels)
            raise
        self._show_result(result)
        return "Nothing to change." if result.skipped else "Applied."

    def _show_result(self, result: SeparatedFiles) -> None:
        self._result, seconds = result, result.summary["seconds"]
        count = len(result.speaker_paths)
        finding = f"{count} speaker{'s' * (count != 1)}" if result.segments else "No speech found"
        heading = f"{self._recording_path.name} ({format_clock(seconds)}): {finding}"
        children = [ipywidgets.HTML(f"<h3>{html.escape(heading)}</h3>{self._format_download()}")]
        if result.segments:
            self._form = TurnForm(result)
            self._show_time_range(0, seconds)
            time_range = ipywidgets.FloatRangeSlider(
                value=(0, seconds),
                max=seconds,
                description="Zoom (s)",
                continuous_update=False,
                readout_format=".1f",
                layout={"width": "760px"},
            )
            time_range.observe(lambda change: self._show_time_range(*change.new), "value")
            children += [
                self._picture,
                time_range,
                self._players,
                self._form.widget,
                self._apply_button,
            ]
        if path := result.transcript_paths.get("txt"):
            style = "max-height:30em;overflow:auto;white-space:pre-wrap;line-height:1.4"
            text = f'<div style="{style}">{html.escape(path.read_text("utf-8"))}</div>'
            children.append(ipywidgets.HTML(f"<h4>Transcript</h4>{text}"))
        self._results.children = children

    def _show_time_range(self, start: float, end: float) -> None:
        """Draw a time range, and cue the players at its start."""
        start = min(start, max(0, self._result.summary["seconds"] - 0.1))
        end = max(end, start + 0.1)
        figure = plot_timeline(self._recording_path.name, self._result, start, end)
        figure.savefig(png := io.BytesIO(), format="png", dpi=100)
        self._picture.value, self._description = png.getvalue(), describe_figure(figure)
        paths = [("The recording", self._preview_path), *self._result.speaker_paths.items()]
        self._players.value = "".join(_format_player(*x, start, end) for x in paths)

    def _format_download(self) -> str:
        directory = self._result.summary_path.parent
        if not find_file_url(self._result.summary_path):
            return f"The outputs are in {html.escape(str(directory))}"
        write_archive(path := Path(f"{directory}.zip"), self._result.paths)
        name = html.escape(f"{self._recording_path.stem}.zip")
        return (
            f'<a style="color:#0072B2;text-decoration:underline" download="{name}" '
            f'href="{html.escape(find_file_url(path) or "")}">Download all outputs</a> '
            f"({path.stat().st_size / 1e6:,.1f} MB)"
        )


def _format_player(label: str, path: Path, start: float, end: float) -> str:
    """Return a player of the whole file, or without a server, of the start of a time range."""
    if url := find_file_url(path):
        return (
            f'<div style="display:inline-block;margin:0 1em .5em 0">{html.escape(label)}<br>'
            f'<audio controls src="{html.escape(url)}#t={start:.2f}"></audio></div>'
        )
    return format_clip_player(label, path, start, end)
