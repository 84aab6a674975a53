"""The one writer from a graph to a Nengo network."""

from typing import Any

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit, Description, add_layer
from foveal.hardware.graph import Graph, Layer, Projection


def own_circuit(description: Description) -> Circuit:
    """A circuit that the caller may probe and configure. A user's network is copied as it is."""
    return write_circuit(description) if isinstance(description, Graph) else description.copy()


def write_circuit(graph: Graph) -> Circuit:
    """The network's attribute `input` is the node that drives it.

    If the graph has an output, `output` is the node that holds it, and `probe` is a probe on that.
    """
    with nengo.Network(label=graph.name, seed=0) as network:
        network.input = nengo.Node(np.zeros(graph.n_inputs), label="input")
        ends: dict[Layer | None, Any] = {layer: _ensemble(layer).neurons for layer in graph.layers}
        nengo.Connection(network.input, ends[graph.layers[0]], synapse=None)
        if graph.n_outputs:
            network.output = ends[None] = nengo.Node(size_in=graph.n_outputs, label="output")
            network.probe = nengo.Probe(network.output)
        for link in graph.projections:
            pre, sources = ends[link.pre], link.sources()
            pre = pre if len(sources) == link.pre.size else pre[sources]
            nengo.Connection(pre, ends[link.post], transform=_transform(link), synapse=link.tau)
    return Circuit(network, network.input, ends.get(None), graph.dt)


def _ensemble(layer: Layer) -> nengo.Ensemble:
    neuron = layer.neuron
    if "voltage" in neuron.state:
        constants = {name: getattr(neuron, name) for name in neuron._paramdict}
        start = {"voltage": layer.per_neuron(layer.initial_voltage)}
        neuron = type(neuron)(**constants | {"initial_state": start})
    return add_layer(layer.name, neuron, layer.per_neuron(layer.gain), layer.per_neuron(layer.bias))


def _transform(link: Projection) -> Any:
    if link.axes is None:
        return link.weights
    down, across = link.axes
    is_same = all(axis.n_out == -(-axis.n_in // axis.stride) for axis in link.axes)
    return nengo.Convolution(
        link.weights.shape[3],
        (down.n_in, across.n_in, link.weights.shape[2]),
        kernel_size=(down.width, across.width),
        strides=(down.stride, across.stride),
        padding="same" if is_same else "valid",
        init=link.weights,
    )
