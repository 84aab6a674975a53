from dataclasses import replace

import numpy as np
import pytest
from foveal.hardware import get_backend
from foveal.hardware.circuit import Record, SpikeTrains, raster_of
from foveal.hardware.fast.backend import Fast
from foveal.hardware.graph import Graph
from foveal.hardware.inputs import trains_from_words, words_from_trains
from foveal.hardware.stock.compat import import_tensorflow
from foveal.networks.scnn.network import running_graph
from foveal.networks.scnn.recipe import Recipe
from foveal.networks.scnn.spike_descent import SpikeDescent
from hypothesis import given
from hypothesis import strategies as st

from tests.circuits import random_spike_cnn

LAYERS = ["3c3-p2-5c3-p2", "p2-6c2s2-d9-d7", "4c5s2-4c3-p3", "3c3-p3-6c2-p2-d12"]


def run(backend, parameters, words):
    graph = running_graph(parameters)
    record = Record(spikes=tuple(graph.sizes))
    with get_backend(backend)(graph, parameters.steps, record) as loaded:
        return loaded.run(parameters.inputs(words, parameters.steps))


@pytest.fixture(scope="module", params=LAYERS)
def trained(request):
    """After some steps of learning: the network, its inputs, and the trainer's own results."""
    parameters, words = random_spike_cnn((13, 11, 2), request.param)
    with SpikeDescent(parameters, Recipe(3, 0.01, orthogonalise=True), total_steps=20) as descent:
        losses = [descent.step(words, np.arange(3)) for _ in range(20)]
        assert losses[-1] < 0.7 * losses[0]
        for before, after in zip(parameters.kernels, descent.parameters.kernels, strict=True):
            assert np.all(before != after)
        return descent.parameters, words, descent.spikes(words), descent.logits(words)


@pytest.mark.parametrize("backend", ["reference", "fast", "tensorflow"])
def test_the_trainers_spikes_are_those_that_run(trained, backend):
    parameters, words, layers, logits = trained
    response = run(backend, parameters, words)
    for delay, (name, spikes) in enumerate(zip(parameters.names[1:], layers, strict=True), 1):
        own = np.reshape(spikes, (parameters.input_steps, len(words), -1)).swapaxes(0, 1)
        assert own.any()
        whole_run = np.pad(own, [(0, 0), (delay, parameters.settling - delay), (0, 0)])
        np.testing.assert_array_equal(response.spikes[name], whole_run)
    np.testing.assert_allclose(parameters.logits(response.output), logits, atol=1e-4)


def test_loihi_keeps_the_same_time_and_differs_only_by_rounding(trained):
    parameters, words, _, logits = trained
    emulated, ours = (run(backend, parameters, words) for backend in ("loihi", "loihi-fast"))
    np.testing.assert_equal(ours.spikes, emulated.spikes)
    np.testing.assert_allclose(ours.output, emulated.output, atol=1e-4)
    np.testing.assert_array_equal(parameters.logits(emulated.output).argmax(1), logits.argmax(1))

    many = np.random.default_rng(0).choice(words.ravel(), (200, *words.shape[1:]))
    exact, rounded = (run(backend, parameters, many) for backend in ("fast", "loihi-fast"))
    # One changed spike changes many later ones, so each layer is given what Loihi's was given.
    graph = running_graph(parameters)
    for link in graph.projections[:-1]:
        relay = replace(graph.layers[0], shape=link.pre.shape)
        alone = Graph((relay, link.post), (replace(link, pre=relay),))
        given, name = SpikeTrains.from_raster(rounded.spikes[link.pre.name]), link.post.name
        spikes = Fast(alone, parameters.steps, Record(spikes=(name,))).run(given).spikes[name]
        assert np.sum(rounded.spikes[name] != spikes) <= 0.06 * spikes.sum()
    np.testing.assert_array_equal(rounded.output.any(axis=(0, 2)), exact.output.any(axis=(0, 2)))


def test_the_surrogate_gradient_is_the_chain_rule_through_time():
    tf = import_tensorflow()
    from foveal.networks.scnn.surrogate import SHARPNESS, firing

    rng = np.random.default_rng(0)
    drive, upstream = tf.constant(rng.normal(0.5, 1, (2, 6, 40)), tf.float32)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(drive)
        voltage, plain = 0.0, []
        for added in tf.unstack(drive):
            voltage = 0.8 * voltage + added
            smooth = tf.atan(SHARPNESS * (voltage - 1)) / SHARPNESS
            spiked = tf.cast(voltage > 1, tf.float32)
            plain.append(spiked + (smooth - tf.stop_gradient(smooth)))
            voltage *= 1 - spiked
        plain, ours = tf.stack(plain), firing(0.2)(drive)
    np.testing.assert_array_equal(ours, plain)
    gradients = (tape.gradient(each, drive, upstream) for each in (ours, plain))
    np.testing.assert_allclose(*gradients, atol=1e-5)


@given(st.integers(1, 70), st.integers(0, 100))
def test_words_hold_the_spikes_of_their_bits(steps, seed):
    rng = np.random.default_rng(seed)
    raster = rng.random((3, 64, 7)) < 0.2
    words = np.packbits(raster.swapaxes(1, 2), axis=2, bitorder="little").copy().view(np.int64)
    trains = trains_from_words(words, steps)
    raster[:, steps:] = False
    np.testing.assert_array_equal([raster_of(trains, k, 64, 7) for k in range(3)], raster)
    again = words_from_trains(trains_from_words(words, 64), 1, 7)
    np.testing.assert_array_equal(again, words.swapaxes(1, 2))
