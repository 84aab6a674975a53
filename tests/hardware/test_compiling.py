import shutil
from pathlib import Path

import pytest
from foveal.hardware.support.source import SOURCE_DIGEST

from tests.processes import output_of, python

ROOT = Path(__file__).parents[2]
FILTER = """
import numpy as np
from foveal.retina import ganglion_responses, separable
response = ganglion_responses(np.eye(8), cells="midget-off")
print(round(float(np.abs(response).sum()), 3), sum(separable._correlate.stats.cache_hits.values()))
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A copy of the package, laid out as a wheel installs it."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    for name, place in (("foveal", ""), ("hardware", "hardware"), ("networks", "networks")):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, tmp_path / "foveal" / place, ignore=ignore)
    return tmp_path / "foveal"


def test_a_change_to_an_inlined_function_reaches_the_kernels(installed):
    first, second = (output_of(FILTER, cwd=installed.parent).split() for _ in range(2))
    assert (first[1], second) == ("0", [first[0], "1"])
    (old,) = installed.rglob("*.nbi")
    assert SOURCE_DIGEST in old.name

    lanes = installed / "hardware" / "jit" / "lanes.py"
    lanes.write_text(lanes.read_text().replace('mul, "fmul"', 'mul, "fadd"'))
    changed = output_of(FILTER, cwd=installed.parent).split()
    assert (changed[0] != first[0], changed[1], old.exists()) == (True, "0", False)


def test_commands_run_where_nothing_can_be_written(installed, tmp_path):
    # A file in the place of a folder stops root too, which permissions would not.
    for package in installed.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(home))
    done = python("-m", "foveal", "deploy", "digits-stdp", "--limit", 2, cwd=tmp_path, **places)
    assert (done.returncode, "set NUMBA_CACHE_DIR" in done.stderr) == (0, True), done.stderr
