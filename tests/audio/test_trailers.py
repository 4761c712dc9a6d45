import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

import gaomix

TRAILERS = {
    "boundary": b"\r\n------boundary7MA4YWxkTrZu0gW--\r\n",
    "html": b"<p>Thank you for your upload</p>\n" * 3000,
    "utf8": "Grüße, 日本語のメモ\n".encode() * 9,
    "binary": np.random.default_rng(0).bytes(5000),
}
each_subtype = pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])


def encode_file(path, samples, subtype, container="WAV"):
    soundfile.write(path, samples.T, 8000, subtype, format=container)
    return path.read_bytes(), soundfile.read(path, dtype="float32")[0].T


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_U8", "ULAW", "PCM_16", "PCM_24", "FLOAT")),
        *((container, "PCM_16") for container in ("RF64", "W64", "AIFF", "CAF", "AU", "NIST")),
    ],
)
def test_a_trailer_does_not_become_samples(tmp_path, sources, container, subtype):
    path = tmp_path / "a"
    data, expected = encode_file(path, sources, subtype, container)
    for trailer in [*TRAILERS.values(), b"OK\r\n", b"a device\0\0", "a note\r\n".encode("utf-16")]:
        path.write_bytes(data + trailer)
        with pytest.warns(UserWarning, match=f"{len(trailer):,} bytes that are not audio"):
            assert_array_equal(gaomix.read_audio(path).samples, expected)


@each_subtype
@pytest.mark.parametrize("declared_length", [0, 9000])
@pytest.mark.parametrize("name", ["boundary", "binary"])
def test_samples_between_a_stale_header_and_a_trailer_are_read(
    tmp_path, sources, subtype, declared_length, name
):
    path = tmp_path / "a.wav"
    early, _ = encode_file(path, sources[0, :declared_length], subtype)
    complete, expected = encode_file(path, sources[0], subtype)
    path.write_bytes(early + complete[len(early) :] + TRAILERS[name])
    with pytest.warns(UserWarning, match="not audio"):
        samples = gaomix.read_audio(path).samples
    assert len(samples) == pytest.approx(len(expected), abs=2)
    assert_array_equal(samples[: len(expected) - 2], expected[:-2])


@each_subtype
@pytest.mark.parametrize("declared_length", [0, 9000, 31990])
@pytest.mark.filterwarnings("error")
def test_loud_audio_after_a_stale_header_is_no_trailer(tmp_path, sources, subtype, declared_length):
    path = tmp_path / "a.wav"
    clipped, noise = (20 * sources[0]).clip(-1, 1), np.random.default_rng(0).normal(0, 0.3, 32000)
    sudden = sources[0] * 1e-3  # ends within its first loud vowel
    sudden[-800:] = 0.99 * np.sin(2 * np.pi * 700 / 8000 * np.arange(800))
    for samples in (clipped, noise, sudden, *[32768 * sources[0]] * (subtype == "FLOAT")):
        early, _ = encode_file(path, samples[:declared_length], subtype)
        complete, expected = encode_file(path, samples, subtype)
        path.write_bytes(early + complete[len(early) :])
        assert_array_equal(gaomix.read_audio(path).samples, expected)
