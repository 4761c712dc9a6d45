import numpy as np
import pytest

from gaomix.study.datasets.conditions import simulate_condition
from gaomix.study.datasets.trials import Trial
from tests.signals import compute_ratio_db

NOISE = Trial(None, None, np.random.default_rng(0).standard_normal((2, 32000), "f4"))


def test_levels_are_as_named():
    assert compute_ratio_db(
        simulate_condition(NOISE, "12 dB apart", 8000, 0).references
    ) == pytest.approx(12, abs=0.2)
    mixture, references = simulate_condition(NOISE, "room and noise", 8000, 0)
    speech = references.sum(axis=0)
    assert compute_ratio_db([speech, mixture - speech]) == pytest.approx(10, abs=0.2)


def test_the_room_decays_by_30_db_in_half_its_reverberation_time():
    response = simulate_condition(
        Trial(None, None, np.eye(2, 8000, dtype="f4")), "room", 8000, 0
    ).references[0]
    assert compute_ratio_db([response[100:], response[1700:]]) == pytest.approx(30, abs=1.5)


def test_the_telephone_removes_low_frequencies():
    spectrum = abs(np.fft.rfft(simulate_condition(NOISE, "telephone", 8000, 0).mixture))
    assert compute_ratio_db([spectrum[4000:4400], spectrum[:400]]) > 30
