import nengo
import numpy as np
import pytest
from foveal.hardware import get_backend
from foveal.hardware.circuit import Circuit, Record, SpikeTrains
from foveal.hardware.fast.backend import Fast
from foveal.hardware.graph import Graph, Layer, Projection
from foveal.hardware.neurons import QuantizedLIF
from foveal.hardware.portable.writing import add_layer
from foveal.hardware.stock.reference import Reference
from foveal.hardware.support.errors import UnsupportedError

from foveal import InhibitoryConnection
from tests.circuits import NEURON, cnn_graph, dense_circuit, random_inputs

AT_REST = {"voltage": nengo.dists.Choice([0])}


class Unknown(QuantizedLIF):
    pass


def test_threads_change_nothing(monkeypatch):
    circuit = cnn_graph((28, 28, 1), (8, 16, 32))
    backend, inputs = Fast(circuit, 60), random_inputs(circuit, 31)
    outputs = []
    for threads in ("1", "3"):
        monkeypatch.setenv("FOVEAL_THREADS", threads)
        outputs.append(backend.run(inputs).output)
    np.testing.assert_array_equal(*outputs)


@pytest.mark.parametrize("seed", range(8))
def test_any_convolution_matches_nengo(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers([6, 6, 1], [14, 14, 4]).tolist())
    kernel_size, filters = tuple(rng.integers(1, 6, 2).tolist()), int(rng.integers(1, 20))
    convolution = nengo.Convolution(
        filters,
        shape,
        kernel_size=kernel_size,
        strides=tuple(rng.integers(1, 4, 2).tolist()),
        padding=["same", "valid"][seed % 2],
        init=rng.normal(0.2, 0.5, (*kernel_size, shape[2], filters)),
    )
    with nengo.Network() as network:
        source = nengo.Node(np.zeros(np.prod(shape)))
        first = add_layer("first", NEURON, 3.1, np.ones(shape))
        gain = rng.uniform(1, 2, convolution.size_out)
        second = add_layer("second", NEURON, gain, np.ones(convolution.size_out))
        nengo.Connection(source, first.neurons, synapse=None)
        nengo.Connection(first.neurons, second.neurons, transform=convolution)
    circuit = Circuit(network, source)
    inputs, record = random_inputs(circuit, 1), Record(spikes=("second",))
    ours, theirs = (kind(circuit, 70, record).run(inputs).spikes for kind in (Fast, Reference))
    assert theirs["second"].any()
    np.testing.assert_array_equal(ours["second"], theirs["second"])


def changed(change):
    circuit = dense_circuit()
    with circuit.network:
        change(circuit, circuit.layers["l1"], circuit.network.connections[1])
    return circuit


@pytest.mark.parametrize(
    ("circuit", "message"),
    [
        (lambda: dense_circuit(neuron=Unknown()), "layer l0 has Unknown neurons"),
        (
            lambda: dense_circuit(neuron=nengo.LIF(tau_ref=0.0015, initial_state=AT_REST)),
            "no multiple of the 0.001 s step",
        ),
        (lambda: dense_circuit(synapse=nengo.Alpha(0.005)), "only Lowpass"),
        (lambda: dense_circuit(synapse=None, loops=[(1, 1)]), "layer l1 lies in a loop"),
        (lambda: changed(lambda c, layer, link: setattr(link, "synapse", nengo.Alpha(1))), "Alpha"),
        (
            lambda: changed(
                lambda c, layer, _: setattr(layer, "noise", nengo.processes.WhiteNoise())
            ),
            "layer l1 has noise",
        ),
        (
            lambda: changed(lambda c, _, link: setattr(link, "learning_rule_type", nengo.Oja())),
            "learning rule",
        ),
        (lambda: changed(lambda *_: nengo.Node(np.sin, label="clock")), "clock.*runs Python code"),
        (
            lambda: changed(lambda c, layer, _: InhibitoryConnection(layer.neurons, layer.neurons)),
            "use a plain Connection",
        ),
    ],
)
def test_what_it_cannot_run_is_refused_by_name(circuit, message):
    with pytest.raises(UnsupportedError, match=message):
        Fast(circuit(), 10)


@pytest.mark.parametrize("steps", [1, 3, 7, 14])
def test_idle_steps_are_skipped_without_changing_a_spike(steps):
    """The third layer has a bias and so is never idle, and the second has two paths to it."""
    rng = np.random.default_rng(0)
    neuron = QuantizedLIF(tau_ref=0, min_voltage=-np.inf)
    layers = [Layer("input", (2, 1, 20), nengo.RectifiedLinear(), 1, 0)]
    layers += [Layer(f"l{k}", (2, 1, 20), neuron, 2, bias) for k, bias in enumerate((0, 0, 9, 0))]
    links = [
        Projection(layers[pre], layers[post], rng.normal(0, 0.003, (40, 40)), tau=0)
        for pre, post in ((0, 1), (1, 2), (0, 2), (2, 3), (3, 4))
    ]
    graph = Graph(tuple(layers), (*links, Projection(layers[2], None, np.eye(40), tau=0)))
    raster = rng.random((4, steps, 40)) < 0.3
    raster &= np.arange(steps)[:, None] < np.array([4, 0, 1, steps])[:, None, None]
    inputs, record = SpikeTrains.from_raster(raster), Record(spikes=tuple(graph.sizes))
    for ours, stock in (("fast", "reference"), ("loihi-fast", "loihi")):
        given, expected = (get_backend(b)(graph, steps, record).run(inputs) for b in (ours, stock))
        np.testing.assert_equal(given.spikes, expected.spikes)
        np.testing.assert_allclose(given.output, expected.output)
        assert steps < 7 or all(spikes.any() for spikes in expected.spikes.values())
