import configparser
import importlib.metadata
import re
from pathlib import Path

import pytest

import foveal
from tests.processes import output_of

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("package", "allowed"), [("hardware", "hardware"), ("networks", "hardware|networks")]
)
def test_imports_run_one_way(package, allowed):
    files = list((ROOT / package).rglob("*.py"))
    pattern = re.compile(rf"^\s*(from|import) foveal\b(?!\.({allowed})\b)", re.MULTILINE)
    assert len(files) > 10
    assert [path for path in files if pattern.search(path.read_text(encoding="utf-8"))] == []


def test_every_package_is_listed_for_the_wheel():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    found = {
        "foveal." * (top != "foveal") + ".".join(path.parent.relative_to(ROOT).parts)
        for top in ("foveal", "hardware", "networks")
        for path in (ROOT / top).rglob("__init__.py")
    }
    assert set(setup["options"]["packages"].split()) == found
    installed = importlib.metadata.distribution("foveal")
    assert installed.read_text("top_level.txt").split() == ["foveal"]


def test_every_public_name_can_be_imported():
    assert "figures" in foveal.__all__
    for name in foveal.__all__:
        assert getattr(foveal, name).__doc__ is not None, name


@pytest.mark.parametrize("file", ["{}.py", "{}/own.py"])
def test_users_keep_their_own_networks_and_hardware(file, tmp_path):
    names = [file.format(name) for name in ("networks", "hardware")]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("OWNER = 'user'")
    first, second = (name.removesuffix(".py").replace("/", ".") for name in names)
    code = f"""
import {first}, foveal
model, (_, test) = foveal.load("digits-stdp"), foveal.load_dataset()
import {second}
print({first}.OWNER, {second}.OWNER, model.score(test.images, test.labels) > 0.85)
"""
    assert output_of(code, cwd=tmp_path) == "user user True"
