import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

import gaomix
from tests.audio.encoding import SR, encode_tracks

TRAILERS = {
    "none": b"",
    "list": b"LIST\x12\0\0\0INFOINAM\6\0\0\0memo\0\0",
    "id3": b"id3 \x14\0\0\0ID3\3\0\0\0\0\0\x0a" + bytes(10),
    "id3v1": b"TAG" + b"x" * 125,
}


def write_bytes(path, samples, container, subtype="PCM_16"):
    soundfile.write(path, samples.T, SR, subtype, format=container)
    return path.read_bytes()


@pytest.mark.parametrize("container", ["WAV", "RF64", "W64", "AIFF", "CAF"])
@pytest.mark.parametrize("declared_length", [0, 9000])
@pytest.mark.parametrize("trailer", TRAILERS.values(), ids=TRAILERS)
def test_a_stale_header_loses_no_sample(tmp_path, stereo, container, declared_length, trailer):
    path = tmp_path / "stale"
    early = write_bytes(path, stereo[:, :declared_length], container)
    complete = write_bytes(path, stereo, container)
    expected = soundfile.read(path, dtype="float32")[0].T
    path.write_bytes(early + complete[len(early) :] + trailer)
    assert_array_equal(gaomix.read_audio(path).samples, expected)


@pytest.mark.parametrize("container", ["WAV", "RF64", "W64", "AIFF", "CAF"])
def test_a_file_that_was_never_closed_is_read(tmp_path, stereo, container):
    with soundfile.SoundFile(tmp_path / "a", "w", SR, 2, "PCM_24", format=container) as file:
        file.write(stereo.T)
        (tmp_path / "crashed").write_bytes((tmp_path / "a").read_bytes() + b"\1")
    expected = soundfile.read(tmp_path / "a", dtype="float32")[0].T
    assert_array_equal(gaomix.read_audio(tmp_path / "crashed").samples, expected)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24"])
@pytest.mark.parametrize("trailer", [*TRAILERS.values(), b"abcd\2\0\0\0xy", bytes(500)], ids=len)
def test_metadata_and_padding_are_not_samples(tmp_path, stereo, subtype, trailer):
    path = tmp_path / "a.wav"
    data = write_bytes(path, stereo[0, :9001], "WAV", subtype)
    expected = soundfile.read(path, dtype="float32")[0]
    path.write_bytes(data + trailer)
    assert_array_equal(gaomix.read_audio(path).samples, expected)


def test_joined_wav_files_are_refused(tmp_path, stereo):
    path = tmp_path / "a.wav"
    path.write_bytes(2 * write_bytes(path, stereo[0, :1000], "WAV"))
    with pytest.raises(gaomix.InputError, match="several files joined, at byte 2,044"):
        gaomix.read_audio(path)


def test_a_placeholder_sample_count_is_ignored(tmp_path, stereo):
    path = tmp_path / "a.wav"
    data = bytearray(write_bytes(path, stereo[0], "WAV", "IMA_ADPCM"))
    expected = soundfile.read(path, dtype="float32")[0]
    for offset in (data.index(b"fact") + 8, data.index(b"data") + 4):
        data[offset : offset + 4] = b"\xff" * 4
    path.write_bytes(data)
    assert gaomix.read_audio(path).samples.shape == expected.shape


def test_an_empty_wav_with_metadata_is_empty(tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(write_bytes(path, np.zeros(0), "WAV") + TRAILERS["list"])
    with pytest.raises(gaomix.InputError, match="is empty"):
        gaomix.read_audio(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"a.{suffix}", "pcm_s16le") for suffix in ("wav", "w64", "caf", "avi", "mkv")),
        *((f"a.{suffix}", "libopus") for suffix in ("webm", "ogg")),
        ("a.aiff", "pcm_s16be"),
        ("a.caf", "alac"),
        ("a.flac", "flac"),
        ("a.m4a", "aac"),
        ("a.wma", "wmav2"),
    ],
)
def test_truncation_is_refused_at_any_offset(tmp_path, stereo, name, codec):
    path = encode_tracks(tmp_path / name, codec, stereo[:1])
    data = path.read_bytes()
    for size in (len(data) // 10, len(data) // 8192 * 4096, len(data) - 300):
        path.write_bytes(data[:size])
        with pytest.raises(gaomix.InputError, match="is truncated"):
            gaomix.read_audio(path)


def test_ogg_truncated_between_pages_is_refused(tmp_path, stereo):
    path = tmp_path / "a.ogg"
    data = write_bytes(path, stereo, "OGG", "VORBIS")
    path.write_bytes(data[: data.rindex(b"OggS")])
    with pytest.raises(gaomix.InputError, match="truncated.*no end-of-stream page"):
        gaomix.read_audio(path)
