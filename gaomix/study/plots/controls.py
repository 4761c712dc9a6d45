"""Controls for JupyterLab. No recorded result depends on them."""

from collections.abc import Callable
from typing import Any

import ipywidgets
from IPython.display import display
from matplotlib.figure import Figure

from gaomix.study.display import escape_markdown, format_picture
from gaomix.study.plots.layout import describe_figure
from gaomix.study.plots.png import encode_figure

Draw = Callable[..., Figure | tuple[Figure, str]]
_WIDE: dict[str, Any] = {"style": {"description_width": "9em"}, "layout": {"width": "27em"}}


def create_slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    """Return a slider, over whole numbers if the step is an int."""
    kind = ipywidgets.IntSlider if isinstance(step, int) else ipywidgets.FloatSlider
    return kind(value=value, min=low, max=high, step=step, description=label, **_WIDE)


def create_dropdown(label: str, options: Any, index: int = 0) -> Any:
    """Return a drop-down menu."""
    return ipywidgets.Dropdown(options=list(options), index=index, description=label, **_WIDE)


def create_text_field(label: str, hint: str) -> Any:
    """Return a line of text that counts when Enter is pressed."""
    return ipywidgets.Text(description=label, placeholder=hint, continuous_update=False, **_WIDE)


def display_controls(draw: Draw, *, button: str = "", **controls: Any) -> None:
    """Redraw ``draw(**values)`` when a control moves, or when the ``button`` is pressed.

    ``draw`` returns a figure, or a figure and some HTML. Pages without a kernel show both
    for the starting values. That first call is not guarded, so an error in it fails a build.
    """
    picture, note = (
        ipywidgets.Image(layout={"max_width": "100%", "width": "760px"}),
        ipywidgets.HTML(),
    )
    positions: list[Any] = []

    def render() -> Figure:
        drawn = draw(**{name: control.value for name, control in controls.items()})
        figure, html = drawn if isinstance(drawn, tuple) else (drawn, "")
        if button or not positions:  # after a button, the panels may differ
            figure.draw_without_rendering()
            positions[:] = [ax.get_position(original=True) for ax in figure.axes]
        figure.set_layout_engine(None)  # the first layout serves all: it is the slowest step
        for ax, position in zip(figure.axes, positions, strict=True):
            ax.set_position(position)
        picture.value, note.value = encode_figure(figure), html
        picture.layout.display = None
        return figure

    def redraw(_: Any) -> None:
        note.value = "Working…" if button else note.value
        try:
            render()
        except Exception as error:  # ipywidgets would hide it in a log
            picture.layout.display = "none"  # it belongs to other values
            note.value = f'<b style="color:#D55E00">{escape_markdown(error)}</b>'

    description = describe_figure(render())
    widgets = list(controls.values())
    if button:
        widgets.append(ipywidgets.Button(description=button, button_style="primary"))
        widgets[-1].on_click(redraw)
    else:
        for control in widgets:
            control.observe(redraw, "value")
    box = ipywidgets.VBox([ipywidgets.HBox(widgets, layout={"flex_flow": "wrap"}), picture, note])
    still, metadata = format_picture(bytes(picture.value), description, 700)
    display(box._repr_mimebundle_() | still, metadata=metadata | {"note": note.value}, raw=True)
