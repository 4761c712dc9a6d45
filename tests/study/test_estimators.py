import pytest

from gaomix import InputError
from gaomix.study.estimators import load_estimators
from gaomix.study.plots.style import get_line_style
from gaomix_core import ESTIMATORS

FUNCTIONS = """\
from functools import partial
import numpy as np
from gaomix_core import ESTIMATORS, optimum, power_mean

def total(a, b): return a + b
def _helper(a, b): return 0
def unary(a): return a
norm, half = np.hypot, partial(power_mean, p=0.5)
"""


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (FUNCTIONS, ["total", "norm", "half"]),
        (FUNCTIONS + "ESTIMATORS = ESTIMATORS | {'My sum': total}", ["My sum"]),
    ],
)
def test_a_file_adds_its_estimators(tmp_path, source, expected):
    (tmp_path / "mine.py").write_text(source, "utf-8-sig")
    estimators = load_estimators(str(tmp_path / "mine.py"))
    assert list(estimators) == [*ESTIMATORS, *expected]
    assert estimators[expected[0]](3, 4) == 7


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1", "defines no estimator"),
        ("def f(a, b:", "SyntaxError"),
        ("def optimum(a, b): return a", "'optimum' is in use"),
        ("def first(a, b): return a", "'first' is in use"),
        ("def f(a, b): return a * b", "f is not homogeneous"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=cause):
        load_estimators(str(tmp_path / "mine.py"))


def test_added_estimators_never_look_like_those_of_the_thesis():
    thesis = [get_line_style(name) for name in ESTIMATORS]
    for style in (get_line_style(f"mine{index}") for index in range(50)):
        assert all(style[key] != x[key] for x in thesis for key in ("color", "linestyle"))
