import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import foveal
from foveal.classifiers import checkpoint_file
from foveal.classifiers.checkpoint_file import CheckpointFile

MODELS = {
    "scnn": lambda: foveal.SpikingCNN(filters=(4, 6), epochs=3),
    "stdp": lambda: foveal.DiehlCook(n_neurons=20, epochs=3),
}


def arrays_of(model):
    return model._pack()[1]


@pytest.mark.parametrize(("kind", "position"), [("scnn", 25), ("stdp", 400)])
def test_a_resumed_run_ends_as_an_unbroken_one(kind, position, digits, tmp_path, monkeypatch):
    few, path, offer = digits[0].limit(300), tmp_path / "model.npz", CheckpointFile.offer
    positions = []

    def interrupting(self, at, state, *, last):
        positions.append(at)
        if at >= position and not self.path.exists():
            offer(self, at, state, last=True)
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint_file.CheckpointFile, "offer", interrupting)
    model = MODELS[kind]()
    with pytest.raises(KeyboardInterrupt):
        model.fit(few.images, few.labels, checkpoint=path)
    with pytest.raises(foveal.FovealError, match="other settings or data"):
        model.fit(few.images[1:], few.labels[1:], checkpoint=path, resume=True)
    model.fit(few.images, few.labels, checkpoint=path, resume=True)
    assert positions == sorted(set(positions))  # nothing was done twice
    np.testing.assert_equal(arrays_of(model), arrays_of(clone(model).fit(few.images, few.labels)))
    model.save(path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_command_survives_a_signal(how, run, tmp_path):
    options = ["train", "stdp", "--neurons", "100", "--epochs", "6", "--out"]
    command = [sys.executable, "-m", "foveal", *options, tmp_path / "broken.npz"]

    def allow_interrupts():  # a shell starts background jobs with them ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=allow_interrupts
    ) as process:
        while not list(tmp_path.glob("*.checkpoint")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(how)
        errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (
        130 if how == signal.SIGINT else -9,
        False,
    )
    assert "going on from" in run(*options, tmp_path / "broken.npz", "--resume")[2]
    run(*options, tmp_path / "whole.npz")
    np.testing.assert_equal(
        *(arrays_of(foveal.load(tmp_path / f"{n}.npz")) for n in ("broken", "whole"))
    )


@pytest.mark.parametrize("kind", MODELS)
def test_scikit_learns_model_selection(kind, digits):
    data = digits[0][digits[0].labels < 2].limit(300)
    flat, names = data.images.reshape(300, -1) / 255, np.array(["zero", "one"])[data.labels]
    assert cross_val_score(MODELS[kind](), flat, names, cv=2, scoring="roc_auc").min() > 0.9
    search = GridSearchCV(
        MODELS[kind](), {"encoder": ["none", foveal.DoG()]}, cv=2, error_score="raise"
    )
    assert search.fit(data.images, names).score(data.images, names) > 0.9


def test_a_damaged_checkpoint_blocks_only_resuming(digits, tmp_path):
    few, path, model = digits[0].limit(100), tmp_path / "model.npz", MODELS["stdp"]()
    expected = arrays_of(model.fit(few.images, few.labels, checkpoint=path))
    (checkpoint,) = tmp_path.glob("*.checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    with pytest.raises(foveal.FovealError, match=f"{checkpoint.name} is damaged; delete it"):
        model.fit(few.images, few.labels, checkpoint=path, resume=True)
    for resume in (False, True):
        model.fit(few.images, few.labels, checkpoint=path, resume=resume)
        np.testing.assert_equal(arrays_of(model), expected)
