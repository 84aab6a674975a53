import json

import numpy as np
import pytest

import foveal
from tests.processes import output_of, python


def test_help_imports_nothing_heavy():
    code = "import sys, foveal.cli; foveal.cli.build_parser(); print('numpy' in sys.modules)"
    assert output_of(code) == "False"
    assert "evaluate" in python("-m", "foveal", "--help").stdout


def test_train_then_evaluate(run, tmp_path):
    path = tmp_path / "model.npz"
    options = ["--limit", 300, "--epochs", 2, "--filters", "4,6", "--cells", "midget-on", "--json"]
    done = python("-m", "foveal", "train", "scnn", "--out", path, "--threads", 1, *options)
    assert json.loads(done.stdout)["n_images"] == 2 * 272
    assert all(
        line.startswith(("training", "epoch", "calibrating", "measured"))
        for line in done.stderr.splitlines()
    )
    model = foveal.load(path)
    assert (model.encoder_, model.parameters_.layers) == (
        foveal.RankOrder(["midget-on"]),
        "4c3-p2-6c3-p2",
    )

    result, test = json.loads(run("evaluate", path, "--json")[1]), foveal.load_dataset()[1]
    assert (result["backend"], result["n_images"]) == ("fast", 1000)
    assert result["accuracy"] == model.score(test.images, test.labels)


def test_compare(run, cnn_file):
    options = ["--backends", "reference,fast", "--limit", 10]
    results = json.loads(run("compare", cnn_file, *options, "--json")[1])["backends"]
    assert [(r["backend"], r["n_images"], r["agreement"]) for r in results] == [
        ("reference", 10, 1),
        ("fast", 10, 1),
    ]
    assert run("compare", cnn_file, *options)[1].split()[:3] == ["backend", "reference", "fast"]


def test_evaluate_leaves_out_training_images(run, refused, cnn_file, digits, tmp_path):
    seen, fresh, path = digits[0].limit(30), digits[1][:20], tmp_path / "data.npz"
    np.savez(path, images=seen.images, labels=seen.labels)
    assert "was trained on all" in refused("evaluate", cnn_file, "--data", path)
    assert run("evaluate", cnn_file, "--data", path, "--include-seen")[0] == 0
    np.savez(path, images=[*seen.images, *fresh.images], labels=[*seen.labels, *fresh.labels])
    _, output, errors = run("evaluate", cnn_file, "--data", path, "--json")
    assert (json.loads(output)["n_images"], "left out 30" in errors) == (20, True)


def test_a_one_class_data_set(refused, digits, tmp_path):
    np.savez(tmp_path / "d.npz", images=digits[1].images[:20], labels=["cat"] * 20)
    for network in ("scnn", "stdp"):
        line = refused("train", network, "--data", tmp_path / "d.npz", "--out", tmp_path / "m")
        assert "two classes or more; all are 'cat'" in line


def test_backends(run):
    listed = json.loads(run("backends", "--json")[1])["backends"]
    assert {"fast", "reference", "tensorflow", "loihi"} <= {
        b["name"] for b in listed if b["available"]
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evalute m", "unknown command 'evalute'; did you mean 'evaluate'?"),
        ("evaluate missing.npz", "there is no model file 'missing.npz'"),
        ("evaluate m --backend fats", "did you mean 'fast'?"),
        ("evaluate m --limit 0", "not a whole number of at least 1"),
        ("compare m --backends fast,refrence", "did you mean 'reference'?"),
        ("train scnn", "required: --out"),
        ("train scnn --out m --encoder rankorder", "did you mean 'rank-order'?"),
        ("train scnn --out m --encoder none --cells midget-on", "has no cells"),
        ("train scnn --out m --size big", "not a size such as 150x200"),
        ("train scnn --out m --data \x1b[31m", r"\x1b[31m"),
        ("train scnn --out nowhere/m", "there is no folder nowhere"),
        ("train scnn --out .", "it is a folder"),
    ],
)
def test_mistakes_get_one_line(refused, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refused(*arguments.split())
    assert not list(tmp_path.iterdir())
