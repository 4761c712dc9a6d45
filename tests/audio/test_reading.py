import signal
import threading

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import gaomix
from gaomix.audio.reading import open_audio
from gaomix.scoring.metrics import compute_si_sdr
from tests.audio.encoding import SR, encode_tracks

FORMS = [
    *(("WAV", kind, 25) for kind in ("PCM_U8", "ULAW")),
    *(("WAV", kind, 60) for kind in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *((form, "PCM_24", 60) for form in ("WAVEX", "RF64", "W64", "CAF", "FLAC", "AIFF")),
    ("CAF", "ALAC_16", 60),
    ("NIST", "PCM_16", 60),
    ("OGG", "VORBIS", 12),
    ("OGG", "OPUS", 10),
    ("MP3", "MPEG_LAYER_III", 12),
]
each_form = pytest.mark.parametrize(("form", "kind", "floor_db"), FORMS)


@each_form
def test_each_format_reads_rightly_whatever_its_name(tmp_path, stereo, form, kind, floor_db):
    path = tmp_path / "mémo: 1.WAV"
    soundfile.write(path, stereo.T, 48000, kind, format=form)
    samples, sr = gaomix.read_audio(path)
    assert (sr, samples.shape) == (48000, stereo.shape)
    assert compute_si_sdr(samples, stereo).min() > floor_db
    assert_allclose(samples.std(), stereo.std(), rtol=0.1)


@each_form
def test_each_format_is_refused_when_cut(tmp_path, stereo, form, kind, floor_db):
    path = tmp_path / "cut"
    soundfile.write(path, stereo.T, 48000, kind, format=form)
    assert gaomix.read_audio(path).samples.shape == stereo.shape
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    with pytest.raises(gaomix.InputError, match="cut is truncated"):
        gaomix.read_audio(path)


def test_m4a_keeps_its_timing_and_length(tmp_path, stereo):
    with av.open(tmp_path / "memo.m4a", "w") as container:
        stream = container.add_stream("aac", 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(stereo[:1].copy(), format="fltp", layout="mono")
        frame.rate, frame.pts = 48000, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    samples, _ = gaomix.read_audio(tmp_path / "memo.m4a")
    assert samples.shape == stereo[0].shape
    assert compute_si_sdr(samples, stereo[0]) > 15


@pytest.mark.parametrize("channels", [1, 3, 8, 12])
def test_loud_float_audio_round_trips(tmp_path, channels):
    samples = 5 * np.random.default_rng(0).standard_normal((channels, 70001)).astype("f4")
    gaomix.write_wav(tmp_path / "loud.wav", samples, 8000)
    assert np.array_equal(gaomix.read_audio(tmp_path / "loud.wav").samples, samples.squeeze())


def test_a_latin_1_tag_is_no_obstacle(tmp_path):
    with soundfile.SoundFile(tmp_path / "tagged.wav", "w", 8000, 1) as file:
        file.title = "memo"
        file.write(np.full(99, 0.5))
    data = (tmp_path / "tagged.wav").read_bytes()
    (tmp_path / "tagged.wav").write_bytes(data.replace(b"memo", b"m\xe9mo"))
    assert_allclose(gaomix.read_audio(tmp_path / "tagged.wav").samples, np.full(99, 0.5))


def test_a_streamed_wav_with_placeholder_sizes_is_read(tmp_path, stereo):
    soundfile.write(tmp_path / "live.wav", stereo[0], 48000, "PCM_16")
    data = bytearray((tmp_path / "live.wav").read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    (tmp_path / "live.wav").write_bytes(data)
    assert_allclose(gaomix.read_audio(tmp_path / "live.wav").samples, stereo[0], atol=1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda p: None, "No such file"),
        (lambda p: p.touch(), "is empty"),
        (lambda p: p.write_text("not sound\n" * 99), "not audio"),
        (lambda p: soundfile.write(p, np.zeros(0), 8000), "is empty|not audio"),
        (lambda p: soundfile.write(p, np.ones(99), 8000, endian="BIG"), "big-endian WAV"),
        (lambda p: soundfile.write(p, np.zeros(999), 8000, "G721_32"), "G.721"),
        (lambda p: soundfile.write(p, np.zeros(999), 8000, "G723_40", format="AU"), "G.723"),
        (lambda p: soundfile.write(p, [0, np.nan], 8000, "FLOAT"), "NaN"),
        (lambda p: soundfile.write(p, np.zeros((99, 40)), 8000), "the limit is 32"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, make, message):
    make(tmp_path / "bad.wav")
    with pytest.raises(gaomix.InputError, match=f"bad.wav .*({message})"):
        gaomix.read_audio(tmp_path / "bad.wav")


@pytest.mark.parametrize("seconds", [-1, 0, np.nan, "3", None])
def test_invalid_seconds_are_refused(tmp_path, seconds):
    soundfile.write(tmp_path / "a.wav", np.zeros(99), 8000)
    with pytest.raises(gaomix.InputError, match="seconds must be a number above 0"):
        gaomix.read_audio(tmp_path / "a.wav", seconds=seconds)


GAP_CODECS = [
    ("webm", "libopus"),
    ("mka", "flac"),
    ("mkv", "aac"),
    ("ogg", "libopus"),
    ("ogg", "vorbis"),
    ("ogg", "flac"),
    ("m4a", "aac"),
    ("m4a", "alac"),
    ("ts", "mp2"),
    ("wma", "wmav2"),
]
each_container = pytest.mark.parametrize(("suffix", "codec"), GAP_CODECS)


def read_encoded(path, codec, samples, **options):
    result = gaomix.read_audio(encode_tracks(path, codec, [samples], **options))
    return np.atleast_2d(result.samples)[0]


@each_container
def test_a_gap_is_filled_with_silence(tmp_path, stereo, suffix, codec):
    path = tmp_path / f"a.{suffix}"
    expected = read_encoded(path, codec, stereo[0])
    options = {"page_duration": "50000"} if suffix == "ogg" else {}  # a page has one timestamp
    with pytest.warns(UserWarning, match="2.00 s of timestamp gaps"):
        samples = read_encoded(
            path, codec, stereo[0], delay=lambda time: 2 * (time > 1.5), options=options
        )
    assert len(samples) == pytest.approx(len(expected) + 2 * SR, abs=SR / 1000)
    assert not samples[round(1.7 * SR) : round(3.4 * SR)].any()
    assert_allclose(samples[:SR], expected[:SR], atol=1e-3)
    assert_allclose(samples[-SR:], expected[-SR:], atol=1e-3)


@each_container
@pytest.mark.filterwarnings("error")
def test_a_late_start_is_not_a_gap(tmp_path, stereo, suffix, codec):
    samples = read_encoded(tmp_path / f"a.{suffix}", codec, stereo[0], delay=lambda time: 30)
    tolerance = 0 if codec in ("flac", "alac") else 2048
    assert len(samples) == pytest.approx(stereo.shape[1], abs=tolerance)


def test_jitter_inserts_no_silence(tmp_path, stereo):
    rng = np.random.default_rng(0)
    samples = read_encoded(
        tmp_path / "a.mka", "flac", stereo[0], delay=lambda time: rng.uniform(0, 0.015)
    )
    assert_allclose(samples, stereo[0], atol=1e-4)


def test_a_huge_gap_is_refused(tmp_path, stereo):
    with pytest.raises(gaomix.InputError, match="gaps past the limit"):
        read_encoded(tmp_path / "a.webm", "libopus", stereo[0], delay=lambda time: 9e3 * (time > 1))


@pytest.mark.parametrize(("suffix", "codec"), [("ogg", "libopus"), ("ts", "mp2")])
def test_chained_streams_are_joined(tmp_path, stereo, suffix, codec):
    path = tmp_path / f"a.{suffix}"
    length = len(read_encoded(path, codec, stereo[0]))
    first = path.read_bytes()
    path.write_bytes(first + encode_tracks(path, codec, stereo[1:]).read_bytes())
    assert len(gaomix.read_audio(path).samples) == 2 * length


@pytest.mark.parametrize("subtype", ["OPUS", "VORBIS"])
def test_a_chained_ogg_declares_the_length_of_all_parts(tmp_path, stereo, subtype):
    for seconds in (1, 2, 1):
        soundfile.write(tmp_path / "part.ogg", stereo[0, : seconds * SR], SR, subtype)
        with (tmp_path / "a.ogg").open("ab") as file:
            file.write((tmp_path / "part.ogg").read_bytes())
    with open_audio(tmp_path / "a.ogg") as file:
        assert file.seconds == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mkv", "flac"), ("a.mkv", "libopus"), ("a.mp4", "aac"), ("a.mov", "alac"), ("a.ts", "mp2")],
)
@pytest.mark.parametrize("delay", [0.5, 12])
@pytest.mark.filterwarnings("error")
def test_audio_that_starts_after_its_video_keeps_its_delay(tmp_path, name, codec, delay):
    click = np.eye(1, SR, SR // 2)[0]
    path = tmp_path / name
    samples = read_encoded(path, codec, click, delay=lambda time: delay, video_seconds=14)
    assert np.abs(samples).argmax() / SR == pytest.approx(delay + 0.5, abs=0.005)
    with open_audio(path) as file:
        assert file.seconds >= delay + 0.9


def test_a_live_webm_without_a_duration_is_read(tmp_path, stereo):
    samples = read_encoded(tmp_path / "a.webm", "libopus", stereo[0], options={"live": "1"})
    assert samples.shape == stereo[0].shape
    assert compute_si_sdr(samples, stereo[0]) > 10


def test_an_interrupt_is_not_swallowed(tmp_path, stereo, monkeypatch):
    def create_resampler(*arguments, resampler_class=av.AudioResampler, **options):
        assert threading.current_thread() is not threading.main_thread()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return resampler_class(*arguments, **options)

    soundfile.write(tmp_path / "a.flac", stereo.T, SR)
    monkeypatch.setattr(av, "AudioResampler", create_resampler)
    with pytest.raises(KeyboardInterrupt), open_audio(tmp_path / "a.flac") as file:
        list(file.read_blocks())
