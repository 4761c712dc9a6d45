from gaomix.audio.discovery import list_audio_files


def test_a_scan_includes_audio_and_video_containers(tmp_path):
    expected = ["a.webm", "b.MP4", "c.mkv", "d.wma", "e.mov", "f.wav"]
    for name in [*expected, ".hidden.wav", "labels.txt", "model.npz"]:
        (tmp_path / name).touch()
    assert [path.name for path in list_audio_files(tmp_path)] == expected
