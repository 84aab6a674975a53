import json

import numpy as np
import pytest

import foveal
from foveal import FovealError


@pytest.fixture
def source(digits, tmp_path):
    parts = {"train": digits[0].limit(300), "val": digits[1][:70], "test": digits[1][100:150]}
    arrays = {f"x_{name}": part.images for name, part in parts.items()}
    np.savez(tmp_path / "set.npz", **arrays, **{f"y_{n}": part.labels for n, part in parts.items()})
    return tmp_path / "set.npz"


@pytest.mark.parametrize(("network", "presented"), [("scnn", 3 * 304), ("stdp", 3 * 300)])
def test_a_validation_part_is_measured_on_and_not_learned(
    network, presented, source, digits, run, tmp_path
):
    out, validation = tmp_path / "m.npz", digits[1][:70]
    _, output, errors = run(
        "train", network, "--data", source, "--out", out, "--epochs", 3, "--json"
    )
    figures, model = json.loads(output), foveal.load(out)
    assert "300 images of 28x28 and 70 more for validation, in 10 classes: 0 (30), 1 (30)" in errors
    assert (figures["n_images"], figures["classes"]["9"]) == (presented, 30)
    assert figures["measured"]["accuracy"] == model.score(validation.images, validation.labels)
    assert (figures["measured"]["n_images"], model.has_seen(validation.images).all()) == (70, True)


def test_another_source_for_validation(source, digits, run, tmp_path):
    other, options = digits[1][500:540], ["--neurons", 30, "--out", tmp_path / "m.npz", "--json"]
    np.savez(tmp_path / "other.npz", images=other.images, labels=other.labels.astype(str))
    output = run(
        "train", "stdp", "--data", source, "--validation", tmp_path / "other.npz", *options
    )[1]
    assert json.loads(output)["measured"]["n_images"] == 40


def test_a_sweep_validates_on_that_part(source, digits, tmp_path):
    model, train = foveal.DiehlCook(n_neurons=30, epochs=3), digits[0].limit(300)
    (row,) = foveal.sweep(model, {}, source, validate=True, out=tmp_path / "t.csv")
    model.fit(train.images, train.labels)
    assert row["accuracy"] == model.score(digits[1].images[:70], digits[1].labels[:70])


def test_validation_images_that_cannot_serve(digits):
    train, other = digits[0].limit(50), digits[1][:10]
    for validation, message in [
        (train[:10], "are training images too"),
        ((other.images, ["cat"] * 10), "validation class cat"),
        ((other.images[:, 1:], other.labels), "27x28, and the training images 28x28"),
        (other.images, "a pair of images and labels"),
    ]:
        with pytest.raises(FovealError, match=message):
            foveal.DiehlCook().fit(train.images, train.labels, validation=validation)
