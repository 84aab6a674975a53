import os
import pickle

import nengo
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import foveal
from foveal import FovealError, SpikingCNN
from foveal.data.patches import photo_patches
from tests.processes import output_of


def bars(count, size=(13, 18)):
    """Noisy pictures of a lying or a standing bar."""
    rng = np.random.default_rng(0)
    images = rng.integers(0, 20, (count, *size), np.uint8)
    for k, image in enumerate(images):
        (image.T if k % 2 else image)[rng.integers(2, 11), 2:11] = 255
    return images, np.array(["lying", "standing"])[np.arange(count) % 2]


def test_it_learns_digits_as_spikes(cnn, digits):
    test = digits[1]
    assert cnn.score(test.images, test.labels) > 0.93
    probabilities = cnn.predict_proba(test.images)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), cnn.predict(test.images))


@pytest.mark.parametrize("backend", ["reference", "tensorflow", "loihi"])
def test_every_backend_gives_the_same_classes(cnn, digits, backend):
    images = digits[1].images[:10]
    assert np.sum(cnn.predict(images, backend=backend) == cnn.predict(images)) >= 9 + (
        backend != "loihi"
    )


@pytest.mark.parametrize(
    ("neuron", "encoder"), [("lif", "dog"), ("loihi", "none"), ("loihi", "focal")]
)
def test_other_sizes_names_neurons_and_encoders(neuron, encoder):
    images, labels = bars(300)
    model = SpikingCNN(encoder, filters=(5, 7), neuron=neuron, epochs=8)
    assert model.fit(images[:240], labels[:240]).score(images[240:], labels[240:]) > 0.95
    assert model.classes_.tolist() == ["lying", "standing"]


def test_time_constants_reach_the_network_and_the_file(tmp_path):
    images, labels = bars(300)
    model = SpikingCNN(layers="6c3s2-D8", tau_rc=0.05, tau_ref=0.001, synapse=0.004, epochs=8)
    model.fit(images[:240], labels[:240]).save(tmp_path / "model.npz")
    model = foveal.load(tmp_path / "model.npz")
    network = model.to_nengo()
    assert {(e.neuron_type.tau_rc, e.neuron_type.tau_ref) for e in network.all_ensembles} == {
        (0.05, 0.001)
    }
    assert {c.synapse.tau for c in network.all_connections if c.synapse} == {0.004}
    for backend in ("fast", "loihi-fast"):
        assert model.score(images[240:], labels[240:], backend=backend) > 0.95


def test_the_settings_of_learning_have_their_effects():
    (images, labels), settings = bars(110), {"layers": "6c3-p2", "epochs": 20, "batch_size": 10}
    free, thrifty, frozen = (
        SpikingCNN(**settings, **own).fit(images, labels)
        for own in ({"spike_penalty": 0}, {"spike_penalty": 5}, {"learning_rate": 1e-9})
    )
    assert free.training_["n_images"] == 20 * 100
    assert thrifty.transform(images).sum() < 0.7 * free.transform(images).sum()
    assert frozen.training_["validation_accuracy_as_rates"] < 0.8
    assert free.training_["validation_accuracy_as_rates"] > 0.8


def test_the_seed_decides_the_model():
    model = SpikingCNN(filters=(4,), epochs=2)
    first, again, other = (
        clone(model).set_params(seed=seed).fit(*bars(40)).parameters_ for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first.readout, again.readout)
    assert not np.array_equal(first.kernels[0], other.kernels[0])


def test_every_form_of_array_gives_the_same_answers(cnn, digits):
    images = digits[1].images[:20]
    expected = cnn.predict_proba(images)
    for form in (images / 255, images.reshape(20, -1), images[..., None], images.astype(int)):
        np.testing.assert_array_equal(cnn.predict_proba(form), expected)
    np.testing.assert_array_equal(cnn.predict_proba(images[3]), expected[3:4])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cnn)).predict_proba(images), expected)


def test_a_loaded_backend_follows_changes_of_steps_and_recording(cnn, digits):
    images = digits[1].images[:5]
    for backend in ("fast", "loihi-fast"):
        expected = cnn.predict_proba(images, backend=backend)
        assert cnn.spikes(images, backend=backend, steps=25)["conv3"].shape == (5, 25, 1568)
        np.testing.assert_array_equal(cnn.predict_proba(images, backend=backend), expected)


@pytest.mark.parametrize("backend", ["fast", "loihi-fast", "reference"])
def test_features_are_the_last_layers_spike_counts(cnn, digits, backend):
    images, options = digits[1].images[:3], {"backend": backend, "steps": 40}
    spikes = cnn.spikes(images, layers="conv3", **options)["conv3"]
    np.testing.assert_array_equal(cnn.transform(images, **options), spikes.sum(axis=1))
    assert spikes.any()


def test_a_blank_image_is_rejected_and_never_right(cnn):
    blank = np.zeros((1, 28, 28), np.uint8)
    assert cnn.classify(blank)[0][2:] == (True, "silence")
    assert cnn.score(blank, cnn.predict(blank)) == 0


def test_traces_end_with_the_answer_on_top(cnn, digits):
    images = digits[1].images[:50]
    traces = cnn.traces(images, steps=80)
    assert traces.shape == (50, 80, 10)
    assert np.mean(traces[:, -10:].mean(axis=1).argmax(axis=1) == cnn.predict(images)) > 0.9


def test_to_nengo_is_a_plain_network(cnn, digits):
    network, image = cnn.to_nengo(), digits[1].images[:1]
    network.input.output = cnn.encoder_(image).ravel()
    with nengo.Simulator(network, progress_bar=False) as simulator:
        simulator.run_steps(60)
    assert simulator.data[network.probe][20:].sum(axis=0).argmax() == cnn.predict(image)[0]


def test_mistakes_get_one_line_and_leave_the_model_as_it_was(cnn, digits):
    images, labels = digits[1].images[:10], digits[1].labels[:10]
    with pytest.raises(NotFittedError, match="call fit first"):
        SpikingCNN().predict(images)
    for action, message in [
        (lambda: cnn.fit(images, np.zeros(10)), "two classes or more"),
        (lambda: cnn.fit(images, labels[:9]), "10 images but 9 labels"),
        (lambda: cnn.fit(0 * images, np.arange(10) % 2), "images are blank"),
        (lambda: cnn.fit(images[:, 10:14, 10:14], np.arange(10) % 2), "at least 8x8"),
        (lambda: cnn.predict(images[:, 1:]), "takes 28x28 images, not 27x28"),
        (lambda: cnn.predict(images, backend="lohi"), "did you mean 'loihi'"),
        (lambda: cnn.score(images, ["cat"] * 10), "none of the labels"),
        (lambda: SpikingCNN(epochs=0).fit(images, labels), "epochs must be"),
        (lambda: SpikingCNN(filters=8).fit(images, labels), "a count for each layer"),
        (lambda: SpikingCNN(layers="8c3", filters=[8]).fit(images, labels), "not both"),
        (lambda: SpikingCNN(learning_rate=0).fit(images, labels), "learning_rate must"),
        (lambda: SpikingCNN(batch_size=0.5).fit(images, labels), "batch_size must"),
        (lambda: SpikingCNN(spike_penalty=-1).fit(images, labels), "spike_penalty must"),
        (lambda: SpikingCNN(tau_rc=20).fit(images, labels), "tau_rc is in seconds"),
        (lambda: SpikingCNN(tau_ref=0.0015).fit(images, labels), "whole number of steps"),
        (lambda: SpikingCNN(preset="papr").fit(images, labels), "did you mean 'paper'"),
    ]:
        with pytest.raises(FovealError, match=message):
            action()
    assert (len(cnn.classes_), cnn.size_) == (10, (28, 28))


def test_evaluation_refuses_training_images(cnn, digits):
    train = digits[0].limit(20)
    with pytest.raises(FovealError, match="trained on 20 of these 20"):
        foveal.evaluate(cnn, train.images, train.labels)
    assert foveal.evaluate(cnn, train.images, train.labels, include_seen=True).n_images == 20


def test_tensorflow_is_loaded_only_for_training_and_works_after_every_backend(cnn_file):
    code = """
import sys, foveal
model, (train, _) = foveal.load(sys.argv[1]), foveal.load_dataset()
for backend in ("fast", "reference", "loihi"):
    model.predict(train.images[:1], backend=backend)
    print("tensorflow" in sys.modules, "nengo_loihi" in sys.modules)
model.set_params(epochs=3).fit(train.images[:600], train.labels[:600])
print(model.score(train.images[-200:], train.labels[-200:]) > 0.7)
"""
    assert output_of(code, cnn_file).split() == ["False"] * 5 + ["True", "True"]


def test_unfamiliar_images_are_rejected_and_noisy_digits_are_not(cnn, digits):
    test = digits[1]
    noise = np.random.default_rng(0).normal(0, 2, test.images.shape)
    noisy = np.clip(np.rint(test.images + noise), 0, 255).astype(np.uint8)
    result = foveal.evaluate(cnn, noisy, test.labels, outliers=photo_patches(200, (28, 28)))
    assert result.rejected < 0.02
    assert result.auroc > 0.98
    assert result.outliers_rejected > 0.8


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs to hide cores")
def test_a_seed_on_one_thread_gives_one_model_on_any_number_of_cores():
    code = """
import os, sys, zlib
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
import foveal
foveal.set_threads(1)
few = foveal.load_dataset()[0].limit(300)
model = foveal.SpikingCNN(preset="paper", epochs=2).fit(few.images, few.labels)
print(zlib.crc32(model.parameters_.readout))
"""
    assert output_of(code, 1) == output_of(code, 2)
