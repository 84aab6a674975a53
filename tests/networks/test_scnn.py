from dataclasses import replace

import nengo
import numpy as np
import pytest
from foveal.hardware.stock.writing import write_circuit
from foveal.networks.scnn.calibration import Examples, calibrate
from foveal.networks.scnn.descent import Descent, Recipe
from foveal.networks.scnn.network import running_graph
from foveal.networks.scnn.parameters import NEURONS
from foveal.networks.scnn.unfolded import unfold
from scipy.signal import correlate

from tests.circuits import random_cnn


def plain_logits(parameters, image, rate):
    """The rate network, from its definition."""
    activity = rate(1 + parameters.input_gain * image)
    for kernel, bias in zip(parameters.kernels, parameters.biases, strict=True):
        padded = np.pad(activity, [(1, 1), (1, 1), (0, 0)])
        maps = [correlate(padded, one, "valid")[..., 0] for one in np.moveaxis(kernel, 3, 0)]
        fired = rate(np.stack(maps, axis=-1) + bias)
        rows, columns = fired.shape[0] // 2 * 2, fired.shape[1] // 2 * 2
        activity = sum(fired[y:rows:2, x:columns:2] for y in (0, 1) for x in (0, 1)) / 4
    return parameters.readout @ activity.ravel()


def rate_of(neuron):
    return lambda j: neuron.rates(j.ravel(), np.ones(1), np.zeros(1)).reshape(j.shape)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("shape", [(8, 8, 1), (15, 11, 2), (14, 23, 1)])
def test_both_forms_compute_the_papers_network(shape):
    parameters = random_cnn(shape, (3, 4, 5))
    image = np.random.default_rng(0).random(shape)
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
        np.testing.assert_allclose(simulator.data[probe][0], expected, rtol=1e-4)


def test_nengo_dl_computes_it_too_and_changes_every_weight():
    parameters = random_cnn((15, 11, 1), (3, 4))
    images = np.random.default_rng(0).random((5, 15, 11, 1), np.float32)
    with Descent(parameters, Recipe(batch_size=4), total_steps=10) as descent:
        expected = [plain_logits(parameters, image, rate_of(NEURONS["loihi"])) for image in images]
        np.testing.assert_allclose(descent.logits(images), expected, rtol=1e-3, atol=1e-3)
        losses = [descent.step(images[:4], np.arange(4)) for _ in range(10)]
        trained = descent.parameters
    assert losses[-1] < losses[0]
    for name in ("kernels", "biases"):
        for before, after in zip(getattr(parameters, name), getattr(trained, name), strict=True):
            assert before.shape == after.shape
            assert np.all(before != after)


def test_calibration_repairs_a_read_out_that_spikes_get_wrong(cnn, digits):
    def examples(data):
        return Examples(lambda chosen: cnn.encoder_(data.images[chosen]), data.labels.astype(int))

    readout = cnn.parameters_.readout.copy()
    readout[3] += 1.5 * np.abs(readout).mean()
    broken, validation = cnn.with_parameters(readout=readout), digits[1].limit(300)
    skewed = broken.parameters_
    assert broken.score(validation.images, validation.labels) < 0.8
    rng = np.random.default_rng(0)
    broken.parameters_ = calibrate(
        skewed, examples(digits[0].limit(1000)), examples(validation), rng
    )
    assert broken.score(validation.images, validation.labels) > 0.92
