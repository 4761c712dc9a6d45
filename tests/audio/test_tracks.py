import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import gaomix
from gaomix.scoring.metrics import compute_si_sdr
from tests.audio.encoding import SR, encode_tracks

ID3V1_TAG = b"TAG" + b"x" * 125
PICTURE = np.random.default_rng(0).bytes(1 << 14)
ID3V2_TAG = b"ID3\3\0\0\0\1\0\0" + PICTURE


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.mka", "flac"), ("a.ogg", "flac")]
)
def test_several_tracks_need_a_track_number(tmp_path, stereo, name, codec):
    path = encode_tracks(tmp_path / name, codec, stereo)
    listing = rf"1: {codec}, 1 channel.*'eng'; 2: {codec}.*'ita'.*--track N.*track="
    with pytest.raises(gaomix.InputError, match=listing):
        gaomix.read_audio(path)
    for number, expected in enumerate(stereo, 1):
        assert compute_si_sdr(gaomix.read_audio(path, track=number).samples, expected) > 15
    for number in (0, 3, "1"):
        with pytest.raises(gaomix.InputError, match="has no audio track"):
            gaomix.read_audio(path, track=number)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_longer_video_stream_is_ignored(tmp_path, stereo, name):
    path = encode_tracks(tmp_path / name, "alac", stereo[:1], video_seconds=7)
    assert_allclose(gaomix.read_audio(path).samples, stereo[0], atol=1e-4)


@pytest.mark.parametrize("length", [4096 * 3, 4096 * 3 + 100, 4096 * 3 + 3000])
def test_alac_in_caf_has_its_exact_length(tmp_path, stereo, length):
    path = encode_tracks(tmp_path / "a.caf", "alac", stereo[:1, :length])
    assert_allclose(gaomix.read_audio(path).samples, stereo[0, :length], atol=1e-4)


@pytest.mark.parametrize("trailer", [bytes(8192), ID3V1_TAG, b"APETAGEX" + PICTURE], ids=len)
def test_mp3_padding_and_tags_are_skipped(tmp_path, stereo, trailer):
    path = encode_tracks(tmp_path / "a.mp3", "libmp3lame", stereo[:1])
    path.write_bytes(path.read_bytes() + trailer)
    samples, length = gaomix.read_audio(path).samples, stereo.shape[1]
    assert length <= len(samples) < length + 1152
    assert compute_si_sdr(samples[:length], stereo[0]) > 15


@pytest.mark.parametrize("tags", [b"", bytes(999), ID3V2_TAG, ID3V1_TAG + ID3V2_TAG], ids=len)
def test_concatenated_mp3_files_are_joined(tmp_path, stereo, tags):
    path = encode_tracks(tmp_path / "a.mp3", "libmp3lame", stereo[:1])
    path.write_bytes(path.read_bytes() + tags + path.read_bytes())
    assert len(gaomix.read_audio(path).samples) == pytest.approx(2 * stereo.shape[1], abs=SR / 10)


def test_overwritten_mp3_frames_are_refused(tmp_path, stereo):
    path = encode_tracks(tmp_path / "a.mp3", "libmp3lame", stereo[:1], options={"write_xing": "0"})
    data = path.read_bytes()
    path.write_bytes(data[:20000] + b"\1" * 3000 + data[23000:])
    with pytest.raises(gaomix.InputError, match="damaged before byte"):
        gaomix.read_audio(path)


@pytest.mark.parametrize("name", ["a.flac", "a.mka", "a.ogg"])
@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.99])
def test_a_flipped_bit_in_flac_is_refused(tmp_path, stereo, name, fraction):
    path = encode_tracks(tmp_path / name, "flac", stereo[:1])
    data = bytearray(path.read_bytes())
    data[int(fraction * len(data))] ^= 1
    path.write_bytes(data)
    with pytest.raises(gaomix.InputError, match="damaged"):
        gaomix.read_audio(path)


def test_a_change_of_rate_is_refused(tmp_path, stereo):
    for sr in (48000, 32000):
        soundfile.write(tmp_path / "part.mp3", stereo[0], sr)
        with (tmp_path / "a.mp3").open("ab") as file:
            file.write((tmp_path / "part.mp3").read_bytes())
    with pytest.raises(gaomix.InputError, match="changes its rate"):
        gaomix.read_audio(tmp_path / "a.mp3")
