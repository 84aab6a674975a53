"""Python gives the commands' figures."""

import ast
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import foveal
from foveal import FovealError
from foveal.data.patches import photo_patches
from foveal.data.pictures import resize


@pytest.fixture(scope="module")
def folder(digits, tmp_path_factory):
    """Dark digits on white paper, and a file that is no picture."""
    folder, few = tmp_path_factory.mktemp("scans"), digits[1].limit(120)
    for k, (image, label) in enumerate(zip(few.images, few.labels, strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(255 - image).save(folder / str(label) / f"{k}.png")
    (folder / "0" / "0 broken.png").write_text("?")
    return folder


def without_speed(figures):
    return json.loads(json.dumps(figures | {"images_per_second": None}))


def test_evaluate_prepares_a_folder_as_the_command_does(cnn, cnn_file, folder, run, caplog):
    result = foveal.evaluate(cnn, folder, outliers=folder, steps=[30, 60])
    assert (result.n_images, "broken.png" in caplog.text) == (120, True)
    assert result.accuracy > 0.9
    options = ["--data", folder, "--outliers", folder, "--steps", "30,60", "--json"]
    status, output, _ = run("evaluate", cnn_file, *options)
    assert (status, without_speed(json.loads(output))) == (1, without_speed(result.as_dict()))
    assert cnn.score(result.images, result.labels) == result.accuracy
    with pytest.raises(FovealError, match="broken"):
        foveal.evaluate(cnn, folder, on_unreadable=None)


def test_compare_and_deploy_take_as_many_images_as_the_commands(cnn_file, folder, run):
    results = foveal.compare(cnn_file, folder, backends="fast,loihi-fast")
    output = run("compare", cnn_file, "--data", folder, "--backends", "fast,loihi-fast", "--json")[
        1
    ]
    printed = json.loads(output)["backends"]
    assert [without_speed(each.as_dict()) for each in results] == list(map(without_speed, printed))
    fit = foveal.deploy(cnn_file, folder)
    printed = json.loads(run("deploy", cnn_file, "--data", folder, "--json")[1])
    assert without_speed(fit.as_dict()) == without_speed(printed)
    assert (results[0].n_images, fit.trial.n_images, fit.trial.accuracy > 0.9) == (100, 50, True)


def test_a_sweep_skips_a_picture_that_cannot_be_read(folder, run, tmp_path):
    options = ["--data", folder, "--outliers", folder, "--out", tmp_path / "t.csv", "--json"]
    status, output, errors = run(
        "sweep", "stdp", "--grid", "neurons=30", "encoder=prewitt", *options
    )
    assert (status, "broken.png" in errors) == (1, True)
    assert json.loads(output)["runs"][0]["error"] is None


def test_mistakes(cnn, digits):
    test = digits[1]
    for action, message in [
        (lambda: foveal.evaluate(cnn, test.images), "need labels"),
        (lambda: foveal.evaluate(cnn, "sample", test.labels), "labels of its own"),
        (lambda: foveal.evaluate(cnn, test, limit=0), "limit must be"),
        (lambda: foveal.compare(cnn.to_nengo(), test), "not Network"),
        (lambda: foveal.evaluate(foveal.DiehlCook()), "not trained yet"),
        (lambda: foveal.predict(cnn, test.images), "use model.classify"),
    ]:
        with pytest.raises(FovealError, match=message):
            action()


def test_commands_reach_data_only_through_public_functions():
    for path in Path(foveal.__file__).with_name("cli").glob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        assert not [m for m in modules if m.startswith(("foveal.data", "foveal.report"))], path


@pytest.mark.parametrize("side", [16, 32])
def test_arrays_of_another_size_are_prepared_as_pictures(cnn, digits, side, tmp_path):
    few = digits[1].limit(200)
    filling = np.stack([255 - resize(image[4:24, 4:24], (side, side)) for image in few.images])
    np.savez(tmp_path / "set.npz", images=filling, labels=few.labels)
    results = foveal.evaluate(cnn, tmp_path / "set.npz"), foveal.evaluate(cnn, filling, few.labels)
    assert results[0].accuracy == results[1].accuracy > 0.88
    np.testing.assert_array_equal(results[0].images, cnn.prepare(filling))


def test_outliers_that_are_a_little_too_large_are_cropped_as_in_the_paper(stdp, digits, tmp_path):
    patches = photo_patches(50, (32, 32))
    np.savez(tmp_path / "cifar.npz", images=patches)
    given = (tmp_path / "cifar.npz", patches[:, 2:30, 2:30])
    first, second = (foveal.evaluate(stdp, digits[1][:50], outliers=each) for each in given)
    assert first.auroc == second.auroc


@pytest.mark.parametrize("name", ["digits", "digits-stdp"])
def test_arrays_with_the_opposite_background_get_a_warning(name, digits, caplog):
    model, few = foveal.load(name), digits[1].limit(50)
    framed = model.prepare([np.tile(few.images[0], 2)])
    noisy = np.clip(few.images + np.random.default_rng(0).normal(0, 40, few.images.shape), 0, 255)
    for images in (few.images // 4, noisy / 255, photo_patches(50, (28, 28)), framed):
        model.classify(images)
    foveal.evaluate(model, few, outliers=255 - few.images, include_seen=True)
    assert caplog.messages == []
    model.score(255 - few.images, few.labels)
    result = foveal.compare(
        model, 255 - few.images, few.labels, steps=[30, 60], backends=["fast"] * 2
    )
    assert ["a light background" in m and "model.prepare" in m for m in caplog.messages] == [
        True
    ] * 2
    np.testing.assert_array_equal(result[0].images, 255 - few.images)


def test_a_model_remembers_a_light_background(digits, tmp_path, caplog):
    few = digits[0].limit(300)
    foveal.DiehlCook("prewitt", n_neurons=40).fit(255 - few.images, few.labels).save(tmp_path / "m")
    foveal.load(tmp_path / "m").classify(few.images)
    assert "a dark background, and the model was trained on a light one" in caplog.text
