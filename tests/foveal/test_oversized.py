"""Settings that would not fit are refused in one line, and not by running out of memory."""

import sys

import numpy as np
import pytest
from PIL import Image

import foveal
from tests.processes import capped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

COMMAND = "import sys, foveal.cli; sys.exit(foveal.cli.main(sys.argv[1:]))"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train scnn --out m --filters 100000,100000", "use fewer filters"),
        ("train scnn --out m --size 3000", "smaller images"),
        ("train scnn --out m --steps 30000 --filters 32,64,128", "fewer steps"),
        ("train scnn --out m --epochs 100000000", "from 1 to 100,000"),
        ("train stdp --out m --size 4000", "over 268,435,456 weights"),
        ("train stdp --out m --size 500", "400 neurons with 250,000 inputs each would need"),
        ("train stdp --out m --epochs 100000000", "at most 100,000"),
        ("train stdp --out m --epochs 100000", "use fewer epochs"),
        ("train stdp --out m --orientations 100000", "156,800,000 inputs each"),
        ("encode photo.png --out s.png --size 100000", "over the limit, 4096x4096"),
        ("encode photo.png --out s.png --size 4000", "use a smaller size"),
        ("evaluate digits --include-seen --steps 30000", "30,000 steps on fast would need"),
        ("compare digits --include-seen --steps 30000", "30,000 steps on reference would need"),
        ("sweep stdp --out t.csv --size 4000", "4,000 images of 4000x4000 would need"),
        ("sweep stdp --out t.csv --seeds 10000000000", "from 1 to 100,000 runs"),
        ("backends --threads 1000000", "from 1 to 1,024"),
    ],
)
def test_commands(arguments, message, tmp_path):
    Image.new("L", (40, 30)).save(tmp_path / "photo.png")
    done = capped(COMMAND, *arguments.split(), cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, message in line) == (2, True), line


def test_spikes_of_many_images_are_refused_unless_they_are_of_a_small_layer():
    code = """
import numpy as np, foveal
model, images = foveal.load("digits-small"), np.zeros((10_000, 28, 28), np.uint8)
print(model.spikes(images, layers="input")["input"].shape)
model.spikes(images)
"""
    done = capped(code)
    assert done.stdout.strip() == "(10000, 60, 784)"
    assert "FovealError: the spikes of 10,000 images would need about 7.1 GB" in done.stderr


def test_chosen_layers_have_the_same_spikes(digits):
    model, images = foveal.load("digits-small"), digits[1].images[:300]
    chosen, every = model.spikes(images, layers=["conv3", "input"]), model.spikes(images[-2:])
    assert list(chosen) == ["conv3", "input"]
    for name, spikes in chosen.items():
        np.testing.assert_array_equal(spikes[-2:], every[name])
    with pytest.raises(foveal.FovealError, match="unknown layer 'conv9'"):
        model.spikes(images, layers="conv9")
