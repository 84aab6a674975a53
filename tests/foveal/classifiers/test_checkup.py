import json

import numpy as np
import pytest
from foveal.networks.diehl_cook.labelling import evidence, leave_one_out, mixture, tally

import foveal
from foveal.classifiers.checkup import only_guesses


def test_fit_prints_what_the_spiking_model_scores(digits, capsys):
    few = digits[0].limit(300)
    model = foveal.DiehlCook(n_neurons=30, epochs=3).fit(few.images, few.labels)
    accuracy = model.score(few.images, few.labels)
    assert f"{accuracy:.2%} right of 300 training images" in capsys.readouterr().err
    assert model.training_["measured"]["accuracy"] == accuracy


def test_too_few_steps_replace_no_file_and_lose_no_training(run, cnn_file, tmp_path):
    (path := tmp_path / "model.npz").write_bytes(cnn_file.read_bytes())
    options = ["train", "scnn", "--preset", "paper", "--limit", 600, "--epochs", 3, "--out", path]
    status, output, errors = run(*options, "--steps", 8)
    assert (status, output, path.read_bytes()) == (2, "", cnn_file.read_bytes())
    assert "silent on 100% of 60 validation images: 8 steps are too few" in errors

    status, output, errors = run(*options, "--resume")
    assert (status, "going on from" in errors, "epoch 1 of" in errors) == (0, True, False)
    assert "on 60 validation images" in output
    assert foveal.load(path).training_["validation_accuracy"] > 0.7


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (np.invert, ["--preset", "paper"], "they are mostly light"),
        (lambda images: images // 20, ["--neurons", 20], "silent on 100% of 180 training images"),
        (lambda images: images * (np.arange(200) < 20)[:, None, None], [], "finds nothing in"),
    ],
)
def test_a_model_that_fails_on_its_own_data_is_an_error(
    change, options, message, digits, run, tmp_path
):
    few, data, path = digits[0].limit(200), tmp_path / "data.npz", tmp_path / "model.npz"
    np.savez(data, images=change(few.images), labels=few.labels)
    status, _, errors = run("train", "stdp", "--data", data, "--out", path, "--epochs", 2, *options)
    assert (status, path.exists()) == (2, False)
    assert message in errors.splitlines()[-1]


@pytest.mark.parametrize("network", ["scnn", "stdp"])
def test_a_model_that_only_guesses_gets_a_warning(network, digits, run, tmp_path):
    few, data = digits[0].limit(800), tmp_path / "data.npz"
    np.savez(data, images=few.images, labels=np.random.default_rng(0).permutation(few.labels))
    options = ["--data", data, "--out", tmp_path / "m.npz", "--epochs", 2, "--json"]
    status, output, errors = run("train", network, *options)
    assert (status, "warning: the model only guesses" in errors) == (0, True)
    assert any("only guesses" in warning for warning in json.loads(output)["warnings"])


def test_a_collapse_onto_few_classes_gets_a_warning(digits):
    few = digits[0].limit(200)
    model = foveal.DiehlCook(n_neurons=4, epochs=1).fit(few.images, few.labels)
    assert any("has collapsed onto" in warning for warning in model.training_["warnings"])


def test_always_naming_the_commonest_class_is_guessing():
    targets = np.repeat([0, 1], [950, 50])
    assert only_guesses(targets == 0, targets)
    assert not only_guesses(np.arange(1000) % 5 > 0, targets)
    assert not only_guesses(np.ones(2, bool), np.arange(2))


def test_leave_one_out_equals_labelling_without_each_image():
    rng = np.random.default_rng(0)
    counts, targets = rng.poisson(0.3, (12, 9)).astype(np.uint16), np.arange(12) % 3
    for k, support in enumerate(leave_one_out(counts, targets, 3)):
        table = tally(np.delete(counts, k, axis=0), np.delete(targets, k), 3)
        expected = evidence(counts[k : k + 1], mixture(table, np.zeros(9, bool)))[0, :3]
        np.testing.assert_allclose(support, expected, atol=1e-8)
