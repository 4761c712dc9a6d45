from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soxr
from numpy.testing import assert_allclose, assert_array_equal

from gaomix.dsp.stft import compute_power
from gaomix.scoring.metrics import compute_si_sdr_improvement
from gaomix.separators.base import run_separator
from gaomix.study.baselines import auditory
from gaomix.study.baselines.casa import CasaSeparator, Regions, regroup_regions
from gaomix.study.baselines.pitch import decode_pitches, track_pitches
from gaomix.study.datasets.corpus import find_speakers
from gaomix.study.datasets.trials import make_trials, split_speech

SR = 8000


def synthesize_vowels(seconds=1):
    """Return two harmonic signals, and their pitches: one rises while the other falls."""
    pitches = np.geomspace([120, 220], [135, 195], seconds * SR).T
    phases = 2 * np.pi * np.cumsum(pitches, axis=1) / SR
    return 0.1 * sum(np.sin(n * phases + n * n) / n for n in range(1, 13)), pitches


def analyze_signal(signal):
    power = compute_power(auditory.STFT.transform(signal.astype("f4")))
    return auditory.compute_cochleagram(power), auditory.compute_correlogram(power)


def separate_by_casa(mixture, sr=SR):
    return run_separator(CasaSeparator(), mixture, sr)


@pytest.mark.parametrize("channel", [15, 30, 50])
def test_the_filters_are_gammatones(channel):
    center, t = auditory.CENTER_FREQUENCIES[channel], np.arange(8000) / 32000
    bandwidth = 0.6 * 1.019 * 24.7 * (4.37e-3 * center + 1)  # Glasberg and Moore's ERB
    impulse = t**3 * np.exp(-2 * np.pi * bandwidth * t) * np.cos(2 * np.pi * center * t)
    frequencies = center + bandwidth * np.linspace(-3, 3, 13)
    power = abs(scipy.signal.freqz(impulse, worN=frequencies, fs=32000)[1]) ** 2
    responses = auditory.compute_gammatone_responses(frequencies)[channel]
    assert_allclose(responses, power / power[6], rtol=0.01)


def test_a_tone_excites_its_channel_and_correlates_at_its_periods():
    cochleagram, correlogram = analyze_signal(np.sin(2 * np.pi * 260 * np.arange(SR) / SR))
    channel = cochleagram[30].argmax()
    assert channel == abs(auditory.CENTER_FREQUENCIES - 260).argmin()
    peaks, _ = scipy.signal.find_peaks(correlations := correlogram[30, :, channel])
    assert_allclose(auditory.PITCHES[peaks], 260 / np.arange(4, 0, -1), rtol=0.025)
    assert (np.diff([0.5, *correlations[peaks], 1]) > 0).all()  # the period above its multiples
    assert_allclose(auditory.expand_mask(np.ones(64)), 1, rtol=1e-6)


@pytest.mark.parametrize("is_present", [[1, 1], [1, 0], [0, 1]])
def test_each_pitch_is_tracked_and_none_is_invented(is_present):
    vowels, pitches = synthesize_vowels()
    found = decode_pitches(track_pitches(*analyze_signal(is_present @ vowels)))[:, 3:-4]
    expected = pitches[np.flatnonzero(is_present), :: auditory.STFT.hop_length][:, 3:-3]
    assert_allclose(found[~np.isnan(found).all(axis=1)], expected[:, : found.shape[1]], rtol=0.03)


def test_regrouping_undoes_swapped_segments():
    pitches = np.array([[100, 105, np.nan, np.nan, 120, 95], [200, 190, 230, 220, 180, np.nan]])
    masks = np.broadcast_to(np.array([0.7, 0.3])[:, None, None], (2, 6, 4))
    expected = Regions(masks, pitches, np.array([0, 0, 1, 1, 2, 3]))
    for is_swapped in np.array([[0, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 0]], bool):
        regrouped = regroup_regions(expected.swap_tracks(is_swapped), np.ones((6, 4)))
        assert_array_equal(regrouped.pitches, pitches)
        assert_array_equal(regrouped.masks, masks)


def test_the_lower_pitch_comes_first_in_every_chunk():
    vowels, _ = synthesize_vowels(seconds=11)
    result = separate_by_casa(vowels.sum(axis=0))
    assert_allclose(result.sources.sum(axis=0), vowels.sum(axis=0), atol=1e-7)
    for span in (np.s_[:, :SR], np.s_[:, -SR:]):
        assert compute_si_sdr_improvement(result.sources[span], vowels[span]) > 6


def test_quality_floor_on_a_man_and_a_woman():
    speakers = {x.name: x for x in find_speakers(Path(__file__).parents[3] / "data/speech")}
    speech, scores = [split_speech(speakers[x], minutes=1.5) for x in ("nsh", "ivrvoice")], []
    for trial in make_trials(speech, "test", 4, seconds=3):
        sources = separate_by_casa(trial.clips.sum(axis=0)).sources
        expected = trial.clips[:: 1 if trial.first.sex == "M" else -1]
        scores.append(compute_si_sdr_improvement(sources, expected))
    assert np.mean(scores) > 3


def test_rate_level_offset_and_channels_do_not_matter():
    vowels, _ = synthesize_vowels()
    expected = compute_si_sdr_improvement(separate_by_casa(vowels.sum(axis=0)).sources, vowels)
    resampled = soxr.resample(vowels.T, SR, 44100).T
    stereo = np.outer([1e-5, -1e-5], resampled.sum(axis=0)) + 1e-4
    sources = separate_by_casa(stereo, 44100).sources[:, 0] - 5e-5
    assert compute_si_sdr_improvement(sources, resampled) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("mixture", [np.zeros(SR), np.random.default_rng(0).normal(size=SR // 4)])
def test_silence_and_noise_give_finite_sources(mixture):
    assert_allclose(separate_by_casa(mixture).sources.sum(axis=0), mixture, atol=1e-7)
