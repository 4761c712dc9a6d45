import numpy as np
import pytest

import gaomix
from gaomix.scoring.metrics import align_estimates, compute_si_sdr, compute_si_sdr_improvement
from tests.signals import build_conversation, compute_ratio_db, get_clip, synthesize_sound


def test_what_the_channels_keep_apart_stays_apart(speech):
    """One person on both sides is the hardest case: only the channels tell the sides apart."""
    sides = np.zeros((2, 7 * 8000), np.float32)
    sides[0, :32000], sides[1, 24000:] = (get_clip(speech["june"], 4, x) for x in (0, 10))
    outputs = gaomix.separate(sides, 8000).sources
    assert len(outputs) == 2
    for output, expected in zip(outputs, np.eye(2)[..., None] * sides, strict=True):
        assert compute_ratio_db([expected, output - expected]) > 25


def test_speakers_who_share_a_channel_are_separated(speech, sources):
    third = get_clip(speech["june"], sources.shape[1] / 8000)
    outputs = gaomix.separate(np.stack([sources.sum(axis=0), third]), 8000).sources
    assert len(outputs) == 3
    assert compute_si_sdr_improvement(align_estimates(outputs[:, 0], sources), sources) > 8
    assert compute_si_sdr(align_estimates(outputs[:, 1], third[None]), third) > 25


def test_a_line_echo_is_no_speaker(speech):
    sides = build_conversation(speech, [("carlo", 0, 3), ("june", 3, 3)])
    echo = 0.1 * np.pad(sides[::-1], [(0, 0), (1600, 0)])[:, :-1600]
    assert len(gaomix.separate(sides + echo, 8000).sources) == 2


@pytest.mark.parametrize(("kind", "speech_gain"), [("hiss", 0), ("buzz", 0), ("hiss", 0.5)])
def test_a_bad_channel_does_not_hurt_a_good_one(sources, kind, speech_gain):
    mixture = sources.sum(axis=0)
    bad = 2 * synthesize_sound(kind, len(mixture) / 8000) + speech_gain * mixture
    mono = gaomix.separate(mixture, 8000).sources
    stereo = gaomix.separate(np.stack([bad, mixture]), 8000).sources[:, 1]
    assert len(stereo) == 2
    scores = [compute_si_sdr(align_estimates(x, sources), sources).mean() for x in (mono, stereo)]
    assert scores[1] > scores[0] - 1
