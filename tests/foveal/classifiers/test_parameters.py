import copy
import pickle

import numpy as np
import pytest

import foveal


@pytest.mark.parametrize(
    "copied", [lambda model: model, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_parameters_cannot_be_changed_in_place(copied, stdp):
    cnn, stdp = copied(foveal.load("digits-small")).parameters_, copied(stdp).parameters_
    arrays = [*cnn.kernels, *cnn.biases, cnn.readout, stdp.weights, stdp.theta, *stdp.labels]
    for array in arrays:
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0


@pytest.mark.parametrize("backend", ["fast", "loihi-fast"])
def test_a_lesion_reaches_the_copy_and_spares_the_original(backend, digits, tmp_path):
    model, few = foveal.load("digits-small"), digits[1].limit(100)
    assert model.score(few.images, few.labels, backend=backend) > 0.97
    kernels = [kernel.copy() for kernel in model.parameters_.kernels]
    kernels[1][..., 1:] = 0
    lesioned = model.with_parameters(kernels=kernels)
    kernels[1][:] = model.parameters_.kernels[1]  # the copy does not share the caller's arrays
    lesioned.save(tmp_path / "lesioned.npz")
    for each in (lesioned, foveal.load(tmp_path / "lesioned.npz")):
        assert each.score(few.images, few.labels, backend=backend) < 0.6
        assert each.provenance_["changed"] == ["kernels"]
    assert model.score(few.images, few.labels, backend=backend) > 0.97


def test_silenced_neurons_never_fire(stdp, digits):
    keep, images = np.arange(100) % 2 == 0, digits[1].images[:50]
    halved = stdp.with_parameters(weights=stdp.parameters_.weights * keep[:, None])
    before, after = (m.spikes(images)["excitatory"][..., ~keep].sum() for m in (stdp, halved))
    assert (before > 0, after) == (True, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": []}, "did you mean 'kernels'"),
        ({"biases": [np.zeros(8)]}, "a list of 3 arrays"),
        ({"biases": [np.zeros(8)] * 3}, r"biases\[1\] must be numbers of the shape \(16,\)"),
        ({"readout": np.full((10, 288), np.nan)}, "NaN"),
    ],
)
def test_changes_that_do_not_fit(changes, message):
    with pytest.raises(foveal.FovealError, match=message):
        foveal.load("digits-small").with_parameters(**changes)


def test_recalibrating_mends_the_read_out_and_rejection_of_a_pruned_copy(cnn, digits, tmp_path):
    train, test = digits[0].limit(2000), digits[1]
    kernels = [k * (abs(k) > np.quantile(abs(k), 0.8)) for k in cnn.parameters_.kernels]
    pruned = cnn.with_parameters(kernels=[cnn.parameters_.kernels[0], *kernels[1:]])
    before, original = foveal.evaluate(pruned, test), cnn.predict_proba(test.images)
    pruned.recalibrate(train.images, train.labels).save(tmp_path / "pruned.npz")
    after = foveal.evaluate(tmp_path / "pruned.npz", test)
    assert after.accuracy > max(before.accuracy + 0.02, 0.9)
    assert after.rejected < 0.03 < before.rejected
    np.testing.assert_array_equal(pruned.parameters_.kernels[2], kernels[2])
    np.testing.assert_array_equal(cnn.predict_proba(test.images), original)


def test_recalibrating_that_fails_changes_nothing(cnn, digits):
    few = digits[1].limit(100)
    dead = cnn.with_parameters(kernels=[0 * k for k in cnn.parameters_.kernels])
    state = dict(vars(dead))
    for labels, message in [
        (few.labels + 1, "has no class 10"),
        (few.labels // 2, "5 has none"),
        (few.labels, "silent"),
    ]:
        with pytest.raises(foveal.FovealError, match=message):
            dead.recalibrate(few.images, labels)
    assert all(value is state[name] for name, value in vars(dead).items())
