import collections
import hashlib
import http.server
import shutil
import threading
from pathlib import Path

import pytest

from gaomix import InputError
from gaomix.study.datasets.corpus import find_speakers, sample_group, sample_pairs
from gaomix.study.datasets.download import Archive, fetch_corpus


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_the_bundled_speech_matches_its_checksums():
    data = Path(__file__).parents[3] / "data"
    listed = dict(line.split()[::-1] for line in (data / "SHA256SUMS").read_text().splitlines())
    paths = [path for speaker in find_speakers(data / "speech") for path in speaker.paths]
    assert listed == {
        p.relative_to(data).as_posix(): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths
    }


def test_speakers_are_found_in_an_unpacked_archive(tmp_path):
    make(tmp_path, "__MACOSX/top/a/x.wav", "top/dev/a/1/x.FLAC", "top/dev/a/1/._x.flac")
    make(tmp_path, "top/dev/b/y.wav", "top/dev/b/y.txt", "top/dev/notes/z.txt")
    (tmp_path / "top/empty").mkdir()
    (tmp_path / "top/SPEAKERS.TXT").write_text(";ID |SEX\na | F | x")
    found = [(t.name, t.sex, [p.name for p in t.paths]) for t in find_speakers(tmp_path)]
    assert found == [("a", "F", ["x.FLAC"]), ("b", "", ["y.wav"])]


@pytest.mark.parametrize("names", [["x.wav"], ["a/x.wav"], ["7/1/7-1-0.flac", "7/2/7-2-0.flac"]])
def test_one_speaker_is_refused(tmp_path, names):
    with pytest.raises(InputError, match="only one speaker"):
        find_speakers(make(tmp_path, *names))


def test_samples_are_seeded_distinct_and_even(tmp_path):
    speakers = find_speakers(make(tmp_path, *(f"{t}/{n}.wav" for t in "abcd" for n in range(5))))
    pairs = sample_pairs(speakers, 60, seed=1)
    assert pairs == sample_pairs(speakers, 60, seed=1) != sample_pairs(speakers, 60, seed=2)
    couples = collections.Counter(frozenset(r.speaker for r in pair) for pair in pairs)
    assert list(couples.values()) == [10] * 6
    assert len(set(map(frozenset, sample_pairs(speakers, 999, seed=1)))) == 6 * 25
    group = sample_group(speakers, 6, seed=0)
    assert (len(set(group)), len({r.speaker for r in group[:4]})) == (6, 4)


@pytest.fixture(params=["zip", "gztar"])
def host(request, tmp_path, monkeypatch):
    """A loopback server with one archive, whose transfer breaks off under /broken/."""
    monkeypatch.setenv("GAOMIX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    source = make(tmp_path / "source", "top/s1/a.wav", "top/s2/b.wav")
    packed = Path(shutil.make_archive(tmp_path / "corpus", request.param, source))
    body = packed.read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:50] if "broken" in self.path else body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/good/{packed.name}"
        yield server, Archive(url, f"md5:{hashlib.md5(body).hexdigest()}")
        server.shutdown()


def test_an_archive_is_fetched_once(host):
    server, archive = host
    directory = fetch_corpus("grid", archive)
    assert [speaker.name for speaker in find_speakers(directory)] == ["s1", "s2"]
    server.shutdown()
    server.server_close()
    assert fetch_corpus("grid", archive) == directory
    with pytest.raises(InputError, match="could not be fetched.*CORPUS=/path/to/other"):
        fetch_corpus("other", archive)


def test_a_bad_download_leaves_nothing(host, tmp_path):
    _, archive = host
    with pytest.raises(InputError, match="checksum"):
        fetch_corpus("grid", archive._replace(checksum="md5:" + "0" * 32))
    with pytest.raises(InputError, match="could not be fetched"):
        fetch_corpus("grid", archive._replace(url=archive.url.replace("good", "broken")))
    assert not list((tmp_path / "cache").iterdir())
