from gaomix.study.display import escape_markdown, format_cell
from gaomix.study.statistics import Interval


def test_names_stay_text_in_markdown():
    assert not set(escape_markdown("<b>a|b</b> *$x$* [y]\n_z_")) & set("<>|*$[]_\n")


def test_a_rounded_zero_has_no_sign():
    assert [format_cell(x, 3, decimals=1) for x in (-0.03, 10.0, -2.34)] == ["0.0", "10.0", "-2.3"]
    assert Interval(-0.03, -0.04, 1).format("+.1f") == "+0.0 [+0.0, +1.0]"
