import pytest

from gaomix import InputError
from gaomix.study.runner import parameters


def test_parameters_keep_their_types_or_are_refused():
    known = {"pairs": 3, "ssrs_db": [0.0], "window": "Hann", "step": 1.0}
    parsed = parameters.parse_settings("ssrs_db=[-5, 2.5] window=12  step=1e-3", known)
    assert parsed == {"ssrs_db": [-5, 2.5], "window": "12", "step": 0.001}
    for bad in ("pairs=2.5", "pairs=True", "pairs", "ssrs_db=[]", "ssrs_db=3", "step=nan"):
        with pytest.raises(InputError):
            parameters.parse_settings(bad, known)
    with pytest.raises(InputError, match="Did you mean pairs"):
        parameters.parse_settings("piars=3", known)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("o'brien/a.wav", "o'brien/a.wav"),
        ("o'brien/d'arcy 2.wav", "o'brien/d'arcy 2.wav"),
        ("'tis.wav", "'tis.wav"),
        ("'Kaiser 4.54'", "Kaiser 4.54"),
        ('"a pairs=9"', "a pairs=9"),
        ("$HOME `x` \\", "$HOME `x` \\"),
        ("", ""),
    ],
)
def test_text_stays_text(text, expected):
    parsed = parameters.parse_settings(f"first={text} pairs=2", {"first": "", "pairs": 1})
    assert parsed == {"first": expected, "pairs": 2}
