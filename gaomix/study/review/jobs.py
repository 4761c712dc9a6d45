"""Buttons whose work runs in a thread, with its progress and its error beside them."""

import html
import threading
from collections.abc import Callable
from typing import Any

import ipywidgets

from gaomix.progress import redirect_progress


class JobRunner:
    """Runs one job at a time. The kernel stays free, so it discards the clicks made meanwhile."""

    def __init__(self) -> None:
        self._buttons: list[Any] = []

    def create_button(self, label: str, job: Callable[[], str]) -> Any:
        """Return a button that runs ``job``, and then shows the text that it returns."""
        button = ipywidgets.Button(
            description=label, button_style="primary", layout={"flex": "none"}
        )
        bar, status = ipywidgets.FloatProgress(max=1, layout={"display": "none"}), ipywidgets.HTML()
        self._buttons.append(button)

        def show_progress(title: str, fraction: float) -> None:
            bar.value, status.value = fraction, f"{title}… {fraction:.0%}"

        def run_job() -> None:
            try:
                with redirect_progress(show_progress):
                    status.value = html.escape(job())
            except Exception as error:  # ipywidgets would hide it in a log
                status.value = f'<b style="color:#D55E00">{html.escape(str(error))}</b>'
            finally:
                bar.layout.display = "none"
                self._disable_buttons(False)

        def start_job(_: Any) -> None:
            if not button.disabled:
                self._disable_buttons(True)
                bar.value, bar.layout.display, status.value = 0, None, "Working…"
                threading.Thread(target=run_job, daemon=True).start()

        button.on_click(start_job)
        return ipywidgets.HBox([button, bar, status])

    def _disable_buttons(self, is_disabled: bool) -> None:
        for button in self._buttons:
            button.disabled = is_disabled
