"""What holds for both methods, and the errors for bad arguments."""

import numpy as np
import pytest
import soxr
from numpy.testing import assert_allclose, assert_array_equal

import gaomix
from gaomix.scoring.metrics import compute_si_sdr_improvement as compute_improvement
from tests.signals import compute_ratio_db, get_clip

NOISE = np.random.default_rng(0).standard_normal(8000)


@pytest.fixture(scope="module", params=["neural", "hmm"])
def separate(request, pair):
    def separate(mixture, sr=8000, models=pair):
        result = gaomix.separate(mixture, sr, *models, method=request.param)
        assert result.sources.shape == (2, *mixture.shape)
        total = result.sources.sum(axis=0) + result.background
        assert_allclose(total, mixture, rtol=0, atol=1e-6 * abs(mixture).max())
        return result.sources

    return separate


@pytest.fixture(scope="module")
def clean_score(separate, sources):
    score = compute_improvement(separate(sources.sum(axis=0)), sources)
    assert score > 5
    return score


@pytest.mark.parametrize("sr", [11025, 16000, 44100, 96000])
def test_any_rate_gives_the_same_quality(separate, sources, clean_score, sr):
    resampled = soxr.resample(sources.T, 8000, sr).T[:, :-1]
    assert compute_improvement(separate(resampled.sum(axis=0), sr), resampled) > clean_score - 1


def test_the_high_band_goes_to_whoever_is_speaking(separate, sources):
    turns = soxr.resample(np.pad(sources, [(0, 0), (2000, 2000)]).ravel(), 8000, 48000)
    times = np.arange(len(turns)) / 48000
    # Faint copies around 6.5 and 14 kHz stand in for the band that the bundled speech lacks.
    turns = turns * (1 + 0.02 * np.cos(2 * np.pi * np.outer([6500, 14000], times)).sum(axis=0))
    outputs = np.vstack([separate(turns, 48000), turns])
    first, second, original = abs(np.fft.rfft(outputs.reshape(3, 2, -1)))[..., 50_000:]
    assert compute_ratio_db([first[0], second[0]]) > 10
    assert compute_ratio_db([second[1], first[1]]) > 10
    assert compute_ratio_db([first + second, original]) > -3


@pytest.mark.parametrize("scale", [1e-200, 3e4, 1e200])
def test_the_level_does_not_matter(separate, sources, scale):
    mixture = sources.sum(axis=0).astype(float)
    assert_allclose(separate(scale * mixture) / scale, separate(mixture), atol=1e-3)


@pytest.mark.parametrize("gain", [0, -1, 0.5])
def test_stereo_keeps_its_panning(separate, sources, clean_score, gain):
    outputs = separate(np.outer([gain, 1], sources.sum(axis=0)))
    assert compute_improvement(outputs[:, 1], sources) > clean_score - 0.2
    assert_allclose(outputs[:, 0], gain * outputs[:, 1], atol=1e-6)


@pytest.mark.parametrize("panning", [[[1, 0], [0, 0.8]], [[1, 1], [1, -1]]])
def test_no_panning_cancels_a_speaker(separate, sources, clean_score, panning):
    images = np.array(panning)[..., None] * sources[:, None]
    outputs = separate(images.sum(axis=0))
    assert compute_improvement(outputs.reshape(2, -1), images.reshape(2, -1)) > clean_score - 3


def test_an_offset_and_digital_silence_do_no_harm(separate, sources, clean_score):
    outputs = separate(sources.sum(axis=0) + 0.3)
    assert (
        compute_improvement(outputs - outputs.mean(axis=1, keepdims=True), sources)
        > clean_score - 0.2
    )
    outputs = separate(np.pad(sources.sum(axis=0), 100_000))
    assert compute_improvement(outputs[:, 100_000:-100_000], sources) > clean_score - 2
    assert not outputs[:, :99_960].any()


@pytest.mark.filterwarnings("ignore:.*matches no speaker")
@pytest.mark.parametrize(("sr", "count"), [(8000, 1), (8000, 800), (48000, 3), (1000, 500)])
def test_tiny_and_silent_inputs(separate, sr, count):
    assert np.isfinite(separate(NOISE[:count], sr)).all()
    assert not separate(np.zeros(count), sr).any()


@pytest.mark.parametrize("kind", ["level drop", "thump", "noise floor"])
def test_what_comes_before_the_speech_costs_little(separate, speech, sources, clean_score, kind):
    times = np.arange(8000) / 8000
    prefix = {
        "level drop": 30 * (get_clip(speech["allison"], 4, 20) + get_clip(speech["carlo"], 4, 20)),
        "thump": 7 * np.sin(2 * np.pi * 80 * times) * np.exp(-times / 0.1),
        "noise floor": 0.002 * np.random.default_rng(0).standard_normal(72_000),
    }[kind]
    outputs = separate(np.concatenate([prefix, sources.sum(axis=0)]))
    assert compute_improvement(outputs[:, len(prefix) :], sources) > clean_score - 2


def test_a_beep_or_a_level_drop_in_the_enrollment_costs_little(separate, speech, sources, pair):
    clean = np.concatenate(speech["allison"].training)[: 60 * 8000]
    beep = 44 * clean.std() * np.sin(2 * np.pi * np.arange(8000) / 8)
    scores = [
        compute_improvement(
            separate(sources.sum(axis=0), models=(gaomix.train([x], 8000), pair[1])), sources
        )
        for x in (clean, np.r_[beep, clean], np.r_[clean[:80_000], clean[80_000:] / 30])
    ]
    assert min(scores[1:]) > scores[0] - 1


def test_five_seconds_with_a_pause_are_enough_to_train(sources):
    assert gaomix.train([np.pad(sources[0], (8000, 0))], 8000).seconds == pytest.approx(
        4.2, abs=0.3
    )


@pytest.mark.parametrize(
    "option", [{"ssr_db": 0}, {"estimator": "optimum"}, {"tuning": gaomix.decoder.Tuning()}]
)
def test_an_option_of_the_hmm_selects_it(sources, pair, option):
    mixture = sources.sum(axis=0)
    expected = gaomix.separate(mixture, 8000, *pair, method="hmm", **option)
    assert_array_equal(gaomix.separate(mixture, 8000, *pair, **option).sources, expected.sources)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mixture": np.ones((8000, 2))}, "mixture .* transposed"),
        ({"mixture": np.ones((40, 8000))}, "40 channels"),
        ({"mixture": []}, "mixture .* not empty"),
        ({"mixture": [0, np.nan]}, "mixture holds NaN"),
        ({"mixture": NOISE * 1j}, "real samples"),
        ({"sr": 8}, "sr must be"),
        ({"model_b": "bob.npz"}, "model_b must come from"),
        ({"model_a": None}, "model_a must come from"),
        ({"ssr_db": np.nan}, "ssr_db"),
        ({"estimator": "best"}, "estimator must be"),
        ({"method": "nmf"}, "method must be"),
        ({"method": "neural", "ssr_db": 3}, "takes no ssr_db"),
        ({"model_b": None, "estimator": "mixmax"}, "estimator selects the HMM.*two models; got 1"),
        ({"method": "hmm", "speaker_count": 3}, "speaker_count=3"),
        ({"speaker_count": 1}, "less than the 2 models"),
        *(
            ({"speaker_count": count}, "from 1 to 20")
            for count in (0, 21, 2.5, "2", True, (3, 2), (2, 21), (1, 2, 3))
        ),
    ],
)
def test_separate_names_a_bad_argument(pair, change, message):
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.separate(
            **{"mixture": NOISE, "sr": 8000, "model_a": pair[0], "model_b": pair[1]} | change
        )


@pytest.mark.parametrize("method", ["neural", "hmm"])
def test_a_copy_of_a_model_is_not_a_second_speaker(pair, model_files, method):
    with pytest.raises(gaomix.InputError, match="model_a and model_b are the same model"):
        gaomix.separate(NOISE, 8000, pair[0], gaomix.load_model(model_files[0]), method=method)


def test_another_seed_does_not_make_a_second_speaker(speech):
    models = [gaomix.train([get_clip(speech["june"], 6)], 8000, seed=seed) for seed in (0, 1)]
    with pytest.raises(gaomix.InputError, match="are the same model"):
        gaomix.separate(NOISE, 8000, *models)


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        ([], "too little"),
        ([NOISE], "1.0 s of speech is too little"),
        ([np.pad(NOISE, 40_000)], "half of it pauses"),
        ([NOISE[:100]], "0.0 s of speech is too little"),
        ([NOISE, np.zeros(80000)], r"signals\[1\] is silent"),
        ([np.ones((80000, 2))], "transposed"),
        (np.ones((80000, 2)), "transposed"),
        ("alice.wav", "list of arrays"),
    ],
)
def test_train_names_a_bad_argument(signals, message):
    with pytest.raises(gaomix.InputError, match=message):
        gaomix.train(signals, 8000)
