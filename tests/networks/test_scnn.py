from dataclasses import replace

import nengo
import numpy as np
import pytest
from foveal.hardware.stock.writing import write_circuit
from foveal.networks.scnn.calibration import Examples, calibrate, observe
from foveal.networks.scnn.network import running_graph
from foveal.networks.scnn.rate_descent import RateDescent
from foveal.networks.scnn.recipe import Recipe
from foveal.networks.scnn.unfolded import unfold
from hypothesis import example, given
from scipy.signal import correlate

import foveal
from foveal.data.patches import photo_patches
from tests.circuits import random_cnn, random_cnns


def plain_logits(parameters, image, rate):
    """The rate network, from the definition of its layers."""
    activity = rate(1 + parameters.input_gain * image)
    weights = zip(parameters.kernels, parameters.biases, strict=True)
    for word in parameters.layers.split("-"):
        if word[0] == "p":
            side = int(word[1:])
            rows, columns = (n // side * side for n in activity.shape[:2])
            corners = np.ndindex(side, side)
            activity = np.mean([activity[y:rows:side, x:columns:side] for y, x in corners], axis=0)
            continue
        kernel, bias = next(weights)
        if word[0] == "d":
            activity = rate(np.tensordot(activity, kernel, 3) + bias)[None, None]
            continue
        stride = int(word.partition("s")[2] or 1)
        # "Same" padding as TensorFlow defines it: what the last window lacks, split in two.
        lacking = [max(len(kernel) - (n % stride or stride), 0) for n in activity.shape[:2]]
        padded = np.pad(activity, [*((n // 2, n - n // 2) for n in lacking), (0, 0)])
        maps = [correlate(padded, one, "valid")[..., 0] for one in np.moveaxis(kernel, 3, 0)]
        activity = rate(np.stack(maps, axis=-1)[::stride, ::stride] + bias)
    return parameters.readout @ activity.ravel()


def rate_of(neuron):
    return lambda j: neuron.rates(j.ravel(), np.ones(1), np.zeros(1)).reshape(j.shape)


@pytest.mark.filterwarnings("ignore:divide by zero")
@given(random_cnns())
@example(random_cnn((8, 8, 1), (3, 4, 5)))
@example(random_cnn((15, 11, 2), (3, 4, 5)))
@example(random_cnn((14, 23, 1), (3, 4, 5)))
def test_both_forms_compute_what_the_layers_say(parameters):
    image = np.random.default_rng(0).random(parameters.input_shape)
    neuron = nengo.LIFRate(amplitude=0.01)
    folded, unfolded = (
        write_circuit(running_graph(replace(parameters, synapse=None))),
        unfold(parameters),
    )
    for form, probe in ((folded, folded.network.probe), (unfolded, unfolded.logits)):
        form.input.output = image.ravel()
        for ensemble in form.network.all_ensembles:
            ensemble.neuron_type = neuron
        with nengo.Simulator(form.network, progress_bar=False) as simulator:
            simulator.step()
        expected = plain_logits(parameters, image, rate_of(neuron))
        np.testing.assert_allclose(simulator.data[probe][0], expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("layers", ["3c3-p2-4c3-p2", "3c2-3c5s2-p3-d6-d5"])
def test_nengo_dl_computes_it_too_and_changes_every_weight(layers):
    parameters = random_cnn((15, 11, 1), layers)
    images = np.random.default_rng(0).random((5, 15, 11, 1), np.float32)
    with RateDescent(parameters, Recipe(batch_size=4, noise=0), total_steps=10) as descent:
        expected = [
            plain_logits(parameters, image, rate_of(parameters.neuron_type)) for image in images
        ]
        np.testing.assert_allclose(descent.logits(images), expected, rtol=1e-3, atol=1e-3)
        losses = [descent.step(images[:4], np.arange(4)) for _ in range(10)]
        trained = descent.parameters
    assert losses[-1] < losses[0]
    for name in ("kernels", "biases"):
        for before, after in zip(getattr(parameters, name), getattr(trained, name), strict=True):
            assert before.shape == after.shape
            assert np.all(before != after)


def test_normalisation_starts_as_nothing_and_folds_into_the_weights():
    parameters = random_cnn((10, 8, 3), "4c3-p2-5c3s2-d6")
    images = np.random.default_rng(0).random((8, 10, 8, 3), np.float32)
    recipe = Recipe(8, 0.01, max_bias=np.inf, normalise=True, orthogonalise=True, mirror=True)

    def plain(own):
        return [plain_logits(own, image, rate_of(own.neuron_type)) for image in images]

    with RateDescent(parameters, recipe, total_steps=20) as descent:
        descent.start(images)
        np.testing.assert_allclose(descent.logits(images), plain(parameters), atol=1e-3)
        losses = [descent.step(images, np.arange(8) % 4) for _ in range(20)]
        np.testing.assert_allclose(descent.logits(images), plain(descent.parameters), atol=1e-3)
    assert losses[-1] < losses[0]


def test_a_slow_first_synapse_keeps_a_deep_network_near_its_rates():
    model = foveal.load("objects")
    slow, images = model.parameters_, model.encoder_(photo_patches(6, (32, 32), colour=True))
    first, *later, _ = (link.tau for link in running_graph(slow).projections)
    assert first > 2 * max(later)
    rates = [plain_logits(slow, image, rate_of(slow.neuron_type)) for image in images]
    examples = Examples(images.__getitem__, np.zeros(6, int))
    slow_error, quick_error = (
        np.std(observe(own, examples)[1] - rates)
        for own in (slow, replace(slow, input_synapse=None))
    )
    assert slow_error < min(0.6 * quick_error, 0.2 * np.std(rates))


def test_calibration_repairs_a_read_out_that_spikes_get_wrong(cnn, digits):
    def examples(data):
        return Examples(lambda chosen: cnn.encoder_(data.images[chosen]), data.labels.astype(int))

    readout = cnn.parameters_.readout.copy()
    readout[3] += 1.5 * np.abs(readout).mean()
    broken, validation = cnn.with_parameters(readout=readout), digits[1].limit(300)
    skewed = broken.parameters_
    assert broken.score(validation.images, validation.labels) < 0.8
    broken.parameters_ = calibrate(
        skewed, examples(digits[0].limit(1000)), examples(validation), 1000
    )
    assert broken.score(validation.images, validation.labels) > 0.92
