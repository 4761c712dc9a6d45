import numpy as np

from gaomix.separators.neural.settings import SETTINGS
from gaomix.separators.turns import Activity, Turn, clip_turns, find_turns


def test_only_a_long_pause_ends_a_turn():
    ranges = [(0, 10), (13, 23), (35, 45), (5, 20), (50, 60)]
    frames = np.concatenate([np.arange(*x) for x in ranges])
    indices = np.repeat(np.arange(5), np.ptp(ranges, axis=1))
    activity = Activity(frames, indices, np.ones(len(frames)))
    speakers, confidences = np.array([0, 0, 0, 1, -1]), np.array([1, 0.5, 0.2, 0.9, 1])
    turns = find_turns(activity, speakers, confidences, 0.1, SETTINGS)
    expected = [Turn(0, 2.25, 0, 0.75), Turn(0.42, 1.95, 1, 0.9), Turn(3.42, 4.4, 0, 0.2)]
    assert clip_turns(turns, 4.4) == expected
