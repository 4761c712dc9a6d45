import numpy as np

from gaomix.study.datasets.corpus import Speaker
from gaomix.study.datasets.trials import Speech, make_trials


def test_held_out_speech_is_not_trained_on(speech):
    for part in speech.values():
        segments = [x.tobytes() for x in part.training + part.tuning + part.test]
        assert len(set(segments)) == len(segments) == len(part.speaker.paths)


def test_trials_hold_every_speaker_equally_in_both_positions():
    noise = np.random.default_rng(0).standard_normal(40_000)
    speech = [Speech(Speaker(str(n), None, ()), [], [], [noise], 16000) for n in range(6)]
    trials = make_trials(speech, "test", 12, seconds=1)
    assert trials[0].clips.shape == (2, 16000)
    for names in zip(*((x.first.name, x.second.name) for x in trials), strict=True):
        assert sorted(names) == sorted("012345" * 2)
    assert len({frozenset(x[:2]) for x in make_trials(speech, "test", 15, seconds=1)}) == 15
