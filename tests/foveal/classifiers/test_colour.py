import numpy as np
import pytest
from PIL import Image

import foveal
from foveal import SpikingCNN

RED, GREEN = (200, 40, 40), (10, 137, 40)
"""They have the same brightness."""


def flags(count, seed=0):
    """Red or green wedges that point left or right, on noise. Grey or mirroring confuses them."""
    rng = np.random.default_rng(seed)
    images = rng.integers(20, 40, (count, 12, 12, 1), np.uint8).repeat(3, axis=3)
    wedge, kinds = np.tri(6, dtype=bool), np.arange(count) % 4
    for image, kind in zip(images, kinds, strict=True):
        top, left = rng.integers(1, 6, 2)
        shape = wedge[:, ::-1] if kind % 2 else wedge
        image[top : top + 6, left : left + 6][shape] = (RED, GREEN)[kind // 2]
    return images, np.array(["red left", "red right", "green left", "green right"])[kinds]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flags")
    for k, (image, label) in enumerate(zip(*flags(240), strict=True)):
        (folder / label).mkdir(exist_ok=True)
        Image.fromarray(image).resize((24, 24), Image.NEAREST).save(folder / label / f"{k}.png")
    return folder


@pytest.fixture(scope="module")
def model(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("model") / "flags.npz"
    foveal.train(SpikingCNN(epochs=8), folder, size=(12, 12), out=out)
    return foveal.load(out)


@pytest.mark.parametrize("backend", ["fast", "loihi-fast"])
def test_defaults_tell_apart_classes_that_differ_by_colour_or_by_mirroring(model, backend):
    assert model.colour_
    assert model.score(*flags(100, seed=1), backend=backend) > 0.97


def test_every_form_of_a_colour_image_gives_the_same_answer(model, tmp_path):
    images = flags(4, seed=1)[0]
    expected = model.predict_proba(images)
    for form in (images / 255, np.moveaxis(images, 3, 1), model.prepare(images)):
        np.testing.assert_array_equal(model.predict_proba(form), expected)
    np.testing.assert_array_equal(model.predict_proba(images[1]), expected[1:2])
    for mode, name in (("RGB", "a.png"), ("RGBA", "b.png"), ("RGB", "c.bmp"), ("CMYK", "d.tif")):
        Image.fromarray(images[0]).convert(mode).save(tmp_path / name)
        np.testing.assert_array_equal(model.prepare(tmp_path / name), images[:1])
    grey = images[..., 0]
    np.testing.assert_array_equal(
        model.predict_proba(grey), model.predict_proba(np.stack([grey] * 3, axis=-1))
    )


def test_training_pictures_are_known_again_and_the_report_is_written(model, folder, tmp_path):
    assert model.has_seen(model.prepare(sorted(folder.glob("*/*")))).sum() == 212
    result = foveal.evaluate(model, folder, outliers="sample", limit=50, report=tmp_path / "r.html")
    assert (result.n_images, result.images.shape[1:]) == (28, (12, 12, 3))
    assert result.accuracy > 0.95
    assert "data:image" in (tmp_path / "r.html").read_text()


def test_grey_drops_the_colour_and_keeps_the_direction(folder, tmp_path, run):
    out = tmp_path / "grey.npz"
    options = ("--size", 12, "--epochs", 8, "--grey", "--out", out)
    assert run("train", "scnn", "--data", folder, *options)[0] == 0
    grey, (images, labels) = foveal.load(out), flags(100, seed=1)
    pairs = np.char.partition([grey.predict(images), labels], " ")
    same_colour, _, same_direction = np.mean(pairs[0] == pairs[1], axis=0)
    assert (grey.colour_, same_colour < 0.7, same_direction > 0.95) == (False, True, True)
    assert grey.has_seen(grey.prepare(sorted(folder.glob("*/*")))).sum() == 212


def test_grey_pictures_that_are_saved_in_colour_stay_grey(tmp_path):
    for k, (image, label) in enumerate(zip(*flags(16), strict=True)):
        (tmp_path / label).mkdir(exist_ok=True)
        Image.fromarray(image[..., 0]).convert("RGB").save(tmp_path / label / f"{k}.jpg")
    assert foveal.load_dataset(tmp_path)[0].images.shape[1:] == (12, 12)
