import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gaomix
from gaomix.scoring.metrics import compute_si_sdr_improvement

VERSION_1 = Path(__file__).parent / "data/carlo-v1.npz"


@pytest.mark.parametrize("method", ["neural", "hmm"])
def test_a_version_1_model_opens_whole_and_separates(tmp_path, sources, pair, method):
    model = gaomix.load_model(VERSION_1)
    model.save(tmp_path / "again.npz")
    with np.load(VERSION_1) as before, np.load(tmp_path / "again.npz") as after:
        assert before["format_version"] == 1
        for name in before:
            assert_array_equal(before[name], after[name])
    result = gaomix.separate(sources.sum(axis=0), 8000, pair[0], model, method=method)
    assert compute_si_sdr_improvement(result.sources, sources) > 3


def test_a_version_1_model_is_matched_through_its_codebook(sources, speech):
    carlo = gaomix.load_model(VERSION_1)
    result = gaomix.separate(sources.sum(axis=0), 8000, carlo)
    assert compute_si_sdr_improvement(result.sources, sources[::-1]) > 6
    with pytest.warns(UserWarning, match="model_a matches no speaker"):
        gaomix.separate(speech["june"].test[0], 8000, carlo)


@pytest.mark.parametrize("embedding", [np.ones(128), np.ones(4) / 2, np.full(128, np.nan)])
def test_a_wrong_embedding_is_refused(tmp_path, model_files, embedding):
    with np.load(model_files[0]) as arrays:
        assert arrays["format_version"] == 2
        np.savez(tmp_path / "bad.npz", **dict(arrays) | {"embedding": embedding})
    with pytest.raises(gaomix.InputError, match="bad.npz .*embedding"):
        gaomix.load_model(tmp_path / "bad.npz")


@pytest.mark.parametrize("method", ["neural", "hmm"])
def test_a_saved_model_gives_the_same_output(model_files, pair, sources, method):
    loaded = map(gaomix.load_model, model_files)
    one, other = (
        gaomix.separate(sources.sum(axis=0), 8000, *models, method=method)
        for models in (pair, loaded)
    )
    assert_array_equal(one.sources, other.sources)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("format_version", 3, "newer"),
        ("format_version", 2, "no embedding"),
        ("hops", [0, 256], "hop 0"),
        ("fine0_centres", np.ones((3, 5)), "do not fit"),
        ("fine1_centres", np.full((9, 321), np.nan), "not finite"),
        ("coarse0_counts", np.array([[{}]]), "type object"),
        ("level0_centres", np.ones((5000, 241)), "the limit is"),
    ],
)
def test_a_wrong_array_is_refused(tmp_path, name, value, message):
    with np.load(VERSION_1) as arrays:
        np.savez(tmp_path / "bad.npz", **dict(arrays) | {name: value})
    with pytest.raises(gaomix.InputError, match=f"bad.npz .*{message}"):
        gaomix.load_model(tmp_path / "bad.npz")


def test_a_huge_declared_array_is_refused_unread(tmp_path):
    header = io.BytesIO()
    shape = {"descr": "<i8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("format_version.npy", header.getvalue())
    with pytest.raises(gaomix.InputError, match="shape"):
        gaomix.load_model(tmp_path / "huge.npz")


def test_damage_is_refused_or_harmless(tmp_path):
    good, rng, refused = VERSION_1.read_bytes(), np.random.default_rng(0), 0
    expected = gaomix.load_model(VERSION_1).hmm.resolutions[1].fine.centroids
    for offset in [
        *rng.integers(len(good), size=15),
        *-rng.integers(1, 1000, 30),
        *range(0, 600, 20),
    ]:
        damaged = bytearray(good)
        damaged[offset] ^= 0x5A
        (tmp_path / "m.npz").write_bytes(damaged if offset % 5 else good[:offset])
        try:
            assert_array_equal(
                gaomix.load_model(tmp_path / "m.npz").hmm.resolutions[1].fine.centroids, expected
            )
        except gaomix.InputError:
            refused += 1
    assert refused > 40
