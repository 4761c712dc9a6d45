import copy
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

import gaomix
from gaomix.dsp.resampling import resample
from gaomix.scoring.diarization import score_diarization
from gaomix.scoring.metrics import align_estimates, compute_si_sdr
from gaomix.scoring.metrics import compute_si_sdr_improvement as compute_improvement
from gaomix.separators.neural.chunk import SeparatedChunk, separate_chunk
from gaomix.separators.neural.network import (
    STFT,
    apply_filter,
    compute_spectra,
    load_separation_network,
)
from gaomix.separators.neural.separator import NeuralSeparator
from gaomix.study.datasets.trials import make_trials
from tests.signals import (
    SOUND_KINDS,
    build_conversation,
    compute_ratio_db,
    get_clip,
    synthesize_sound,
)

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
    assert compute_ratio_db([result.background, conversation.sum(axis=0)]) < -17
    expected = [(start, start + seconds, name) for name, start, seconds in TURNS]
    assert score_diarization(expected, result.segments).der < 0.1


@pytest.mark.parametrize(("speaker_count", "expected"), [(3, 3), ((2, 4), 3), ((1, 2), 2), (5, 3)])
def test_a_count_bounds_the_speakers_and_splits_nobody(conversation, speaker_count, expected):
    result = gaomix.separate(conversation.sum(axis=0), 8000, speaker_count=speaker_count)
    assert sum(source.any() for source in result.sources) == expected


def test_a_clip_with_a_count_is_no_worse_than_the_network(sources):
    wideband = resample(sources, 8000, 16000)
    network, spectrum = load_separation_network(), compute_spectra(wideband.sum(axis=0))
    filters = network.decode(network.encode(spectrum), 2)
    own = np.stack([STFT.invert(apply_filter(x, spectrum), wideband.shape[1]) for x in filters])
    outputs = gaomix.separate(wideband.sum(axis=0), 16000, speaker_count=2).sources
    scores = [compute_improvement(align_estimates(x, wideband), wideband) for x in (outputs, own)]
    assert scores[0] > scores[1] - 0.05


@pytest.mark.parametrize("kind", SOUND_KINDS)
def test_a_sound_is_no_speaker(speech, kind):
    sound = synthesize_sound(kind, 4)
    result = gaomix.separate(sound, 8000)
    assert (len(result.sources), result.segments) == (0, [])
    assert_array_equal(result.background, sound)
    turns = [get_clip(speech[name], 3) for name in ("june", "carlo")]
    result = gaomix.separate(np.concatenate([turns[0], sound, turns[1]]), 8000)
    assert len(result.sources) == 2
    assert not any(start < 6.5 and end > 3.5 for start, end, _ in result.segments)
    assert not result.sources[:, 4 * 8000 : 6 * 8000].any()


def test_speech_in_loud_noise_is_labelled(speech):
    clean = get_clip(speech["carlo"], 4)
    noise = np.random.default_rng(0).normal(0, clean.std() * 10 ** (-3 / 20), len(clean))
    assert sum(end - start for start, end, _ in gaomix.separate(clean + noise, 8000).segments) > 3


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


@pytest.mark.parametrize(
    ("speaker_count", "expected"), [(None, 1), (1, 1), (2, 2), (8, 8), (20, 20), ((2, 4), 2)]
)
@pytest.mark.parametrize("gain", [0, 1])
def test_a_short_clip_gets_the_given_number_of_outputs(sources, speaker_count, expected, gain):
    result = gaomix.separate(gain * sources[0, 8000:8800], 8000, speaker_count=speaker_count)
    assert result.sources.shape == (expected if gain or speaker_count else 0, 800)
    assert bool(result.segments) == bool(gain)
    assert result.sources.any() == bool(gain)


def test_five_seconds_of_enrollment_name_and_order_the_outputs(speech, conversation):
    allison, june = (
        gaomix.train([np.concatenate(speech[x].training)[:44_000]], 8000)
        for x in ("allison", "june")
    )
    mixture = conversation.sum(axis=0)
    result = gaomix.separate(mixture, 8000, allison, june, speaker_count=2)
    assert compute_si_sdr(result.sources, conversation[[2, 1]]).min() > 10
    assert compute_si_sdr(result.background, conversation[0]) > 10
    for models, count, order in [
        ([allison], None, [2, 0, 1]),
        ([allison, june], None, [2, 1, 0]),
        ([june, allison], 3, [1, 2, 0]),
    ]:
        result = gaomix.separate(mixture, 8000, *models, speaker_count=count)
        assert compute_si_sdr(result.sources, conversation[order]).min() > 10
        assert {segment.speaker for segment in result.segments} == {0, 1, 2}


def test_a_stranger_does_not_take_an_absent_speakers_output(sources, models):
    with pytest.warns(UserWarning, match="model_b matches no speaker"):
        result = gaomix.separate(sources.sum(axis=0), 8000, models["allison"], models["june"])
    assert not result.sources[1].any()
    assert compute_improvement(result.sources[[0, 2]], sources) > 6


def test_an_absent_speaker_gets_silence(sources, models):
    with pytest.warns(UserWarning, match="model_b matches no speaker"):
        result = gaomix.separate(
            sources.sum(axis=0), 8000, *map(models.get, ["carlo", "june", "allison"])
        )
    assert not result.sources[1].any()
    assert compute_improvement(result.sources[[2, 0]], sources) > 6


def test_streaming_holds_no_audio(conversation, monkeypatch):
    """Each chunk gets a fresh copy of one real result, which saves the networks' time."""
    mixture = resample(conversation.sum(axis=0), 8000, 16000)[None, 32000:][:, :81920]
    template = separate_chunk(mixture, 16000, map, source_count=2, has_enrollments=False)

    def copy_chunk(chunk, *_, **__):
        sources = template.sources.take(range(chunk.shape[1]), axis=2, mode="wrap")
        return SeparatedChunk(chunk, sources, copy.deepcopy(template.segments))

    monkeypatch.setattr("gaomix.separators.neural.separator.separate_chunk", copy_chunk)
    monkeypatch.setattr("gaomix.separators.neural.separator._SPOOL_MEMORY_BYTES", 1)

    def measure_peak_bytes(seconds):
        blocks = (mixture[:, :16000].copy() for _ in range(seconds))
        tracemalloc.start()
        outputs = NeuralSeparator().separate_blocks(blocks, 16000)
        length, energy = sum(np.array([x.shape[2], np.square(x[:-1]).sum()]) for x in outputs)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert length == 16000 * seconds
        assert energy / length > 0.5 * mixture.var()  # the speech reached the speakers
        return peak_bytes

    measure_peak_bytes(10)  # compiles
    assert measure_peak_bytes(900) < measure_peak_bytes(60) + 20e6  # each source is 58 MB
