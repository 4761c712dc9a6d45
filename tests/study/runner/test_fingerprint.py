import pytest

from gaomix.study.runner import fingerprint

FILES = {
    "gaomix/__init__.py": "if TYPE_CHECKING:\n    from gaomix.api import score\n",
    "gaomix/api.py": '''\
"""A docstring."""
from math import sqrt
lazy from gaomix.network import load
LIMIT = 3  # a comment
UNUSED = 4
def score(x: int) -> float:
    if x > LIMIT:
        raise ValueError("a message")
    return sqrt(x) + load()
@overload(score)
def _compile_score():
    return 9
def parse_arguments():
    return 5
''',
    "gaomix/network/__init__.py": "def load():\n    return 6\n",
    "gaomix/network/weights.npz": "weights",
    "gaomix/study/plots/style.py": "def plot(x):\n    return 7\n",
    "cells": """\
import gaomix
from gaomix.study.plots.style import plot
plot(gaomix.score(2))
---
display_controls(8)
""",
}


@pytest.fixture
def compute_fingerprint(tmp_path, monkeypatch):
    def clear_caches():
        fingerprint._load_namespace.cache_clear()
        fingerprint._list_weight_digests.cache_clear()

    def compute(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace(old, new))
        clear_caches()
        return fingerprint.compute_fingerprint((tmp_path / "cells").read_text().split("---"))

    monkeypatch.setattr(fingerprint, "_ROOT", tmp_path)
    yield compute
    clear_caches()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("A docstring", "Another", set()),
        ("a comment", "another", set()),
        ("a message", "another", set()),
        ("x: int", "x: float", set()),
        ("UNUSED = 4", "UNUSED = 0", set()),
        ("return 5", "return 0", set()),
        ("return 7", "return 0", {"presentation"}),
        ("controls(8)", "controls(0)", {"presentation"}),
        ("LIMIT = 3", "LIMIT = 0", {"analysis"}),
        ("from math", "from cmath", {"analysis"}),
        ("return 9", "return 0", {"analysis"}),
        ("return 6", "return 0", {"analysis"}),
        ("weights", "others", {"analysis"}),
        ("score(2)", "score(0)", {"analysis", "presentation"}),
    ],
)
def test_only_the_code_in_use_changes_a_digest(compute_fingerprint, old, new, expected):
    before, after = compute_fingerprint()._asdict(), compute_fingerprint(old, new)._asdict()
    assert {name for name in before if before[name] != after[name]} == expected
