import importlib.util
import sys
from pathlib import Path

import pytest

from gaomix import jit

ROOT = Path(__file__).parent.parent
SOURCE = """\
from gaomix.jit import jit_cached
from gaomix_offset import OFFSET

@jit_cached
def add_offset(x):
    return x + OFFSET
"""


@pytest.fixture
def run_module(tmp_path, monkeypatch):
    """Import a compiled module afresh, and return its result and its count of cache hits."""
    (tmp_path / "gaomix_sample.py").write_text(SOURCE)
    monkeypatch.setattr(jit, "_ROOT", tmp_path)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def run(offset=1):
        (tmp_path / "gaomix_offset.py").write_text(f"OFFSET = {offset}")
        jit._compute_source_digest.cache_clear()
        for name in ("gaomix_offset", "gaomix_sample"):
            spec = importlib.util.spec_from_file_location(name, tmp_path / f"{name}.py")
            module = importlib.util.module_from_spec(spec)
            monkeypatch.setitem(sys.modules, name, module)
            spec.loader.exec_module(module)
        return module.add_offset(1), module.add_offset.stats.cache_hits.total()

    return run


def test_an_edit_of_an_imported_file_invalidates_the_cache(run_module):
    assert [run_module(), run_module(), run_module(offset=4)] == [(2, 0), (2, 1), (5, 0)]


@pytest.mark.parametrize(
    "corrupt",
    [lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:300] + bytes(200) + x[500:]],
    ids=["empty", "truncated", "overwritten"],
)
def test_a_damaged_cache_file_is_replaced(run_module, tmp_path, corrupt):
    run_module()
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(corrupt(path.read_bytes()))
    assert [run_module(), run_module()] == [(2, 0), (2, 1)]


def test_a_full_disk_leaves_no_stale_code_in_use(run_module):
    resource = pytest.importorskip("resource")
    run_module()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = run_module(offset=4)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [result, run_module(offset=4)] == [(5, 0), (5, 0)]


def test_each_separator_depends_on_its_own_imports_only():
    hmm, neural = (
        {x.relative_to(ROOT).as_posix() for x in jit.find_dependencies(ROOT / "gaomix" / name)}
        for name in ("separators/hmm/forward_backward.py", "separators/neural/kernels.py")
    )
    assert {"gaomix_core.py", "gaomix_kernels.py", "gaomix/dsp/distances.py"} <= hmm
    assert not any("neural" in name for name in hmm)
    assert not any("hmm" in name or "core" in name for name in neural)
