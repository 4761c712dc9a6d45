from gaomix.study.plots.layout import (
    add_legend,
    describe_figure,
    fit_layout,
    move_titles_to_caption,
)
from gaomix.study.plots.style import create_panels


def draw_figure():
    figure, axes = create_panels("Fig. 5.1. 50% of it", 1, 2, width=3.4, height=2.6)
    for index in range(5):
        axes[0].plot([0, index], label=f"A curve numbered {index}")
    axes[0].set(xlabel="Time", ylabel="A label that is longer than its axis (dB)")
    axes[1].set_title("a_$b$", loc="left", parse_math=False)
    axes[0].set_title("With $x_1$", loc="left")
    add_legend(figure, axes[0])
    return figure, axes


def test_long_labels_and_legends_stay_inside_the_figure():
    figure, axes = draw_figure()
    fit_layout(figure)
    figure.draw_without_rendering()
    for artist in (axes[0].yaxis.label, figure.legends[0]):
        assert figure.bbox.count_contains(artist.get_window_extent().corners()) == 4


def test_the_description_names_axes_and_curves():
    description = describe_figure(draw_figure()[0])
    assert description.startswith("Fig. 5.1. 50% of it. ")
    assert "(dB) against Time" in description and "A curve numbered 4" in description


def test_titles_become_an_escaped_caption():
    figure, axes = draw_figure()
    assert move_titles_to_caption(figure) == r"50\% of it. (a)~With $x_1$. (b)~a\_\$b\$."
    assert [figure.get_suptitle(), axes[1].get_title("left")] == ["", "(b)"]
