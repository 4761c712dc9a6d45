import pytest

from gaomix.files.naming import name_audio_file, name_speakers


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Al", "al"], ["Al-1", "al-2"]),
        (["a b", "a_b"], ["a b-1", "a_b-2"]),
        (["a/b", "a\tb"], ["a/b-1", "a\tb-2"]),
        (["NA", "NA_"], ["NA-1", "NA_-2"]),
        (["background", "speaker-3"], ["background-1", "speaker-3-2"]),
    ],
)
def test_names_that_would_collide_get_their_position(names, expected):
    assert name_speakers(names, 1) == [*expected, "speaker-3"]


def test_a_name_cannot_leave_the_directory_or_hide_its_file():
    assert name_audio_file("../a\\b", "wav") == "_._a_b.wav"
