"""An output replaces only a file of its own kind, and never one that the command reads."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import foveal
from tests.foveal.data.test_sources import idx

COMMANDS = {
    "model": "train stdp --data pictures --neurons 20 --epochs 5 --out",
    "report": "evaluate digits-stdp --data pictures --include-seen --report",
    "table": "sweep stdp --data pictures --grid neurons=20 epochs=5 --out",
    "sheet": "encode photo.png --out",
}
OTHERS = ("pictures/0/0.png", "labels-idx1-ubyte", "set.npz", "index.html", "set.csv")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, digits):
    monkeypatch.chdir(tmp_path)
    few = digits[1][digits[1].labels < 2][:20]
    for k, (image, label) in enumerate(zip(few.images, few.labels, strict=True)):
        Path("pictures", str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"pictures/{label}/{k}.png")
    for name in ("photo.png", OTHERS[0]):
        Image.fromarray(few.images[few.labels == 0][0]).save(name)
    Path(OTHERS[1]).write_bytes(idx(few.labels))
    np.savez(OTHERS[2], images=few.images, labels=few.labels)
    Path(OTHERS[3]).write_text("<!doctype html><title>My page</title>")
    Path(OTHERS[4]).write_text("label,pixel0\n1,0\n")
    foveal.load("digits-stdp").save("model.npz")


@pytest.mark.parametrize("kind", COMMANDS)
def test_other_files_are_left_alone(kind, refused):
    for name in OTHERS if kind == "model" else (*OTHERS, "model.npz"):
        before = Path(name).read_bytes()
        assert "it exists and is not" in refused(*COMMANDS[kind].split(), name)
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "name"),
    [*((kind, "out") for kind in COMMANDS), *(("sheet", f"s.{e}") for e in ("jpg", "pdf", "svg"))],
)
def test_an_empty_file_and_an_earlier_output_are_replaced(kind, name, run):
    Path(name).touch()
    for _ in range(2):
        earlier = Path(name).stat().st_ino
        assert run(*COMMANDS[kind].split(), name)[0] == 0
        assert Path(name).stat().st_ino != earlier


def test_python_keeps_to_the_same_rule():
    with pytest.raises(foveal.FovealError, match="is not a foveal model"):
        foveal.load("model.npz").save("set.npz")


def test_an_input_of_the_same_kind_is_left_alone(run, refused):
    run("encode", "photo.png", "--out", "sheet.png")
    os.link("sheet.png", "linked.png")
    assert "also uses it" in refused("encode", "sheet.png", "--out", "linked.png")
    assert run("predict", "digits", "pictures", "--prepared", "pictures/seen")[0] == 0
    assert "also reads" in refused("predict", "digits", "pictures", "--prepared", "pictures/seen")
