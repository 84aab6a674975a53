"""The one writer from a graph, as `exchange.plain` gives it, to a Nengo network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import nengo
import numpy as np

from .convolution import Axis, convolution_matrix, padding_in_nengo
from .neurons import EulerLIF

NO_NEURONS = "Direct"
NEURONS = {
    kind.__name__: kind
    for kind in (nengo.LIF, nengo.SpikingRectifiedLinear, nengo.RectifiedLinear, EulerLIF)
}


def write_network(graph: Mapping[str, Any], quantized_lif: type) -> nengo.Network:
    """The network's attribute `input` is the node that drives it.

    If the graph has an output, `output` is the node that holds it, and `probe` is a probe on that.
    `quantized_lif` is the class that is to stand for that neuron.
    """
    layers, links, bias = graph["layers"], graph["projections"], graph["output_bias"]
    types = {**NEURONS, "QuantizedLIF": quantized_lif}
    with nengo.Network(label=graph["name"], seed=0, add_to_container=False) as network:
        network.input = nengo.Node(np.zeros(np.prod(layers[0]["shape"])), label="input")
        ends: dict[int | None, Any] = {}
        for number, layer in enumerate(layers):
            if layer["neuron"] != NO_NEURONS:
                ends[number] = _ensemble(layer, types[layer["neuron"]]).neurons
            else:
                ends[number] = nengo.Node([1], label=layer["name"]) if number else network.input
        if ends[0] is not network.input:
            nengo.Connection(network.input, ends[0], synapse=None)
        if len(bias):
            network.output = ends[None] = nengo.Node(size_in=len(bias), label="output")
            network.probe = nengo.Probe(network.output)
        for link in links:
            _connect(link, ends[link["pre"]], ends[link["post"]], layers[link["pre"]]["shape"])
        if bias.any():
            nengo.Connection(nengo.Node(bias, label="output bias"), network.output, synapse=None)
    return network


def add_layer(label: str, neuron: nengo.neurons.NeuronType, gain: Any, bias: np.ndarray) -> Any:
    """Add an ensemble that stands for its neurons alone, with nothing drawn at random."""
    return nengo.Ensemble(
        bias.size,
        dimensions=1,
        neuron_type=neuron,
        gain=np.full(bias.size, gain, dtype=float),
        bias=bias.ravel(),
        encoders=np.ones((bias.size, 1)),
        eval_points=np.zeros((1, 1)),
        label=label,
    )


def per_neuron(values: Any, size: int) -> np.ndarray:
    """One number, or one for each channel or neuron, spelled out as a flat array."""
    return np.tile(np.ravel(values).astype(float), size // np.size(values))


def _ensemble(layer: Mapping[str, Any], kind: Any) -> nengo.Ensemble:
    size = int(np.prod(layer["shape"]))
    start = {name: per_neuron(layer["state"].get(name, 0), size) for name in kind.state}
    neuron = kind(**layer["constants"], initial_state=start or None)
    gain, bias = (per_neuron(layer[name], size) for name in ("gain", "bias"))
    return add_layer(layer["name"], neuron, gain, bias)


def _connect(link: Mapping[str, Any], pre: Any, post: Any, shape: list[int]) -> None:
    transform = link["weights"]
    if link["axes"] is not None:
        pre, transform = _convolution(link, pre, shape)
    for tau in link["earlier"]:
        between = nengo.Node(size_in=post.size_in)
        nengo.Connection(pre, between, transform=transform, synapse=tau)
        pre, transform = between, 1
    nengo.Connection(pre, post, transform=transform, synapse=link["tau"])


def _convolution(link: Mapping[str, Any], pre: Any, shape: list[int]) -> tuple[Any, Any]:
    """The part of `pre` that is connected, and the transform."""
    kernel, (down, across) = link["weights"], (Axis(*axis) for axis in link["axes"])
    padding = padding_in_nengo((down, across))
    if padding is None or not link["is_shared"]:
        matrix = convolution_matrix(kernel, (down, across), shape)
        return pre, nengo.Sparse(matrix.shape, init=matrix.tocsr())
    sources = np.arange(pre.size_out).reshape(shape)[: down.n_in, : across.n_in].ravel()
    transform = nengo.Convolution(
        kernel.shape[3],
        (down.n_in, across.n_in, kernel.shape[2]),
        kernel_size=(down.width, across.width),
        strides=(down.stride, across.stride),
        padding=padding,
        init=kernel,
    )
    return (pre if len(sources) == pre.size_out else pre[sources]), transform
