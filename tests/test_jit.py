import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SCRIPT = """\
import numpy as np
from gaomix.separators.hmm import costs, estimator
ones = np.ones((1, 1), "f4")
value = costs.estimate_pairs(estimator.compile_estimator("quadratic"), ones, ones).item() ** 4
print(round(value), sum(costs.estimate_pairs.stats.cache_hits.values()))
"""


def test_an_edit_of_the_core_reaches_the_cached_loops_of_other_modules(tmp_path):
    def run_script():
        return subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, text=True)

    shutil.copytree(ROOT / "gaomix", tmp_path / "gaomix", ignore=shutil.ignore_patterns("__py*"))
    core = Path(shutil.copy(ROOT / "gaomix_core.py", tmp_path))
    assert [run_script(), run_script()] == ["2 0\n", "2 1\n"]
    core.write_text(core.read_text().replace("np.sqrt(one + square)", "np.sqrt(two + 3 * square)"))
    assert run_script() == "5 0\n"
