"""The reader from Nengo, the writer to it, and what backends say that they can run."""

import nengo
import numpy as np
import pytest
from foveal.hardware import get_backend
from foveal.hardware.circuit import Circuit, Record
from foveal.hardware.stock.reading import read_graph
from foveal.hardware.stock.writing import write_circuit
from foveal.hardware.support.errors import UnsupportedError

import foveal
from tests.circuits import NEURON, cnn_graph, dense_circuit, random_inputs


def drawn_circuit(neuron, seed):
    """Nengo draws its gains, biases and weights, and perhaps its initial voltages."""
    with nengo.Network(seed=seed) as network:
        source = nengo.Node(np.zeros(12))
        first, second = (nengo.Ensemble(12, 1, neuron_type=neuron, label=name) for name in "ab")
        nengo.Connection(source, first.neurons, synapse=None)
        nengo.Connection(first.neurons, second.neurons, transform=nengo.dists.Gaussian(0, 0.1))
    return Circuit(network, source)


def spikes_on(name, network):
    record = Record(spikes=tuple(network.sizes))
    with get_backend(name)(network, 50, record) as backend:
        spikes = backend.run(random_inputs(network, 2)).spikes
    assert all(each.any() for each in spikes.values())
    return spikes


@pytest.mark.parametrize(
    "circuit",
    [drawn_circuit(nengo.LIF(amplitude=0.01), 3), dense_circuit(loops=[(1, 1), (2, 1), (0, 2)])],
)
def test_a_network_that_is_read_and_written_again_spikes_as_before(circuit):
    np.testing.assert_equal(
        spikes_on("reference", read_graph(circuit)), spikes_on("reference", circuit)
    )


def test_the_engine_takes_what_nengo_draws_from_a_seed():
    circuit = drawn_circuit(NEURON, 3)
    np.testing.assert_equal(spikes_on("fast", circuit), spikes_on("reference", circuit))
    with pytest.raises(UnsupportedError, match="give the network a seed"):
        read_graph(drawn_circuit(NEURON, None))


def test_a_graph_that_is_written_and_read_again_is_the_same():
    graph = cnn_graph((15, 11, 2), (5, 7, 3))
    again = read_graph(write_circuit(graph))
    assert [layer.shape for layer in again.layers] == [layer.shape for layer in graph.layers]
    for ours, theirs in zip(again.projections, graph.projections, strict=True):
        assert (ours.axes, ours.tau) == (theirs.axes, theirs.tau)
        np.testing.assert_array_equal(ours.weights, theirs.weights)


def test_a_graph_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        cnn_graph().projections[0].weights[0] = 0


def test_backends_say_what_they_can_run_before_they_load_it():
    looping, spike_driven = dense_circuit(loops=[(1, 1)]), dense_circuit(spikes_in=True)
    conductances = foveal.DiehlCookNetwork(np.ones((3, 4))).circuit()
    networks = (cnn_graph(), looping, spike_driven, conductances)
    assert {
        name: [get_backend(name).can_run(network) for network in networks]
        for name in ("reference", "fast", "loihi-fast", "cuda")
    } == {
        "reference": [True, True, True, True],
        "fast": [True, True, True, True],
        "loihi-fast": [True, True, True, False],
        "cuda": [True, False, True, False],
    }
