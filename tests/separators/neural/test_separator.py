import tracemalloc

import numpy as np
import pytest
from scipy.signal import lfilter

import gaomix
from gaomix.scoring.metrics import align_estimates, compute_si_sdr
from gaomix.scoring.metrics import compute_si_sdr_improvement as compute_improvement
from gaomix.separators.neural.separator import NeuralSeparator
from gaomix.study.datasets.trials import make_trials
from tests.signals import build_conversation, compute_ratio_db, get_clip

TURNS = [("carlo", 0, 6), ("june", 5, 6), ("carlo", 11.3, 4), ("allison", 14.5, 7), ("june", 21, 5)]


@pytest.fixture(scope="module")
def conversation(speech):
    return build_conversation(speech, TURNS)


def test_quality_floor_without_models_or_count(speech):
    scores, counts = [], []
    for trial in make_trials(list(speech.values()), "test", 9, seconds=6):
        estimates = gaomix.separate(trial.clips.sum(axis=0), 8000).sources
        scores.append(compute_improvement(align_estimates(estimates, trial.clips), trial.clips))
        counts.append(len(estimates))
    assert np.mean(scores) > 9
    assert counts.count(2) >= 8


def test_a_conversation_is_counted_and_ordered_by_appearance(conversation):
    result = gaomix.separate(conversation.sum(axis=0), 8000)
    assert len(result.sources) == 3
    assert compute_improvement(result.sources, conversation) > 12
    assert result.ssr_db == pytest.approx(compute_ratio_db(conversation), abs=1)


@pytest.mark.parametrize("speaker_count", [None, 3])
def test_three_speakers_at_once(speech, speaker_count):
    sources = np.stack([get_clip(x, 6) for x in speech.values()])
    estimates = gaomix.separate(sources.sum(axis=0), 8000, speaker_count=speaker_count).sources
    assert len(estimates) == 3
    assert compute_improvement(align_estimates(estimates, sources), sources) > 4


def test_one_speaker_in_noise_is_denoised(speech):
    clean = get_clip(speech["june"], 10)
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal(len(clean)))
    noise *= clean.std() / noise.std() * 10 ** (-5 / 20)
    result = gaomix.separate(clean + noise, 8000)
    assert len(result.sources) == 1
    assert np.isnan(result.ssr_db)
    assert compute_si_sdr(result.sources[0], clean) > 10
    assert compute_si_sdr(result.background, noise) > 3


@pytest.mark.parametrize(("speaker_count", "expected"), [(None, 1), (1, 1), (2, 2), (8, 8)])
@pytest.mark.parametrize("gain", [0, 1])
def test_a_short_clip_gets_the_given_number_of_outputs(sources, speaker_count, expected, gain):
    result = gaomix.separate(gain * sources[0, 8000:8800], 8000, speaker_count=speaker_count)
    assert result.sources.shape == (expected, 800)
    assert result.sources.any() == bool(gain)


def test_five_seconds_of_enrollment_name_and_order_the_outputs(speech, conversation):
    allison, june = (
        gaomix.train([np.concatenate(speech[x].training)[:44_000]], 8000)
        for x in ("allison", "june")
    )
    mixture = conversation.sum(axis=0)
    result = gaomix.separate(mixture, 8000, allison, june)
    assert compute_si_sdr(result.sources, conversation[[2, 1]]).min() > 10
    assert compute_si_sdr(result.background, conversation[0]) > 10
    for models, count, order in [([allison], None, [2, 0, 1]), ([june, allison], 3, [1, 2, 0])]:
        result = gaomix.separate(mixture, 8000, *models, speaker_count=count)
        assert compute_si_sdr(result.sources, conversation[order]).min() > 10


def test_an_absent_speaker_gets_silence(sources, models):
    with pytest.warns(UserWarning, match="model_b matches no speaker"):
        result = gaomix.separate(
            sources.sum(axis=0), 8000, *map(models.get, ["carlo", "june", "allison"])
        )
    assert not result.sources[1].any()
    assert compute_improvement(result.sources[[2, 0]], sources) > 6


def test_streaming_holds_no_audio(sources, monkeypatch):
    """Digital silence passes through the spool like any audio, without the network's time."""
    monkeypatch.setattr("gaomix.separators.neural.separator._SPOOL_MEMORY_BYTES", 1)

    def measure_peak_bytes(seconds):
        blocks = (np.zeros((2, 16000), np.float32) for _ in range(seconds))
        tracemalloc.start()
        length = sum(x.shape[2] for x in NeuralSeparator().separate_blocks(blocks, 16000))
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert length == 16000 * seconds
        return peak_bytes

    assert measure_peak_bytes(900) < measure_peak_bytes(60) + 20e6  # the audio is 115 MB
