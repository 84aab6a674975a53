import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("package", "above"), [("hardware", "foveal|networks"), ("networks", "foveal")]
)
def test_imports_run_one_way(package, above):
    files = list((Path(__file__).parents[1] / package).rglob("*.py"))
    pattern = re.compile(rf"^\s*(from|import) ({above})\b", re.MULTILINE)
    assert len(files) > 10
    assert [path for path in files if pattern.search(path.read_text(encoding="utf-8"))] == []
