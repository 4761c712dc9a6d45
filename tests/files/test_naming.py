import pytest

from gaomix.files.naming import name_audio_file, name_speakers


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Al", "al"], ["Al-1", "al-2"]),
        (["a b", "a_b"], ["a b-1", "a_b-2"]),
        (["a/b", "a\tb"], ["a/b-1", "a\tb-2"]),
        (["NA", "NA_"], ["NA-1", "NA_-2"]),
        (["background", "a?", "a*"], ["background-1", "a?-2", "a*-3"]),
    ],
)
def test_names_that_would_collide_get_their_position(names, expected):
    assert name_speakers(names, 1) == [*expected, f"speaker-{len(names) + 1}"]


def test_an_unnamed_speaker_skips_a_number_that_is_a_name():
    assert name_speakers(["Speaker-2"], 2) == ["Speaker-2", "speaker-3", "speaker-4"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../a\\b", "_._a_b.wav"),
        ('Q: "who?" <a|b>*', "Q_ _who__ _a_b__.wav"),
        ("con", "_con.wav"),
        ("Aux.1", "_Aux.1.wav"),
        ("Conrad Jr.", "Conrad Jr..wav"),
    ],
)
def test_a_file_name_is_visible_local_and_valid_on_windows(name, expected):
    assert name_audio_file(name, "wav") == expected
