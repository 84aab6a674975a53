"""Keeps a network's timing on Loihi, if its spikes are meant to cross all layers within a step.

There each projection takes a step, so each layer lives some steps behind. The run is longer by
that lag, and a layer's bias must wait for it.
"""

import math
from dataclasses import replace

import numpy as np
from foveal.hardware.graph import Graph, Layer, Projection
from foveal.hardware.portable.neurons import EulerLIF

MOST_TICKS = 16
"""The most clock neurons that one layer's bias is spread over."""


def lags(graph: Graph) -> dict[Layer | None, int]:
    """For each layer and the output, the steps by which it is behind."""
    found: dict[Layer | None, int] = {}
    chip = graph.on_chip if graph.catches_up else ()
    for layer in (*graph.layers, None):
        arrivals = (
            found[link.pre] + (link.tau is None and (layer or link.pre) in chip)
            for link in graph.into(layer)
            if link.pre in found
        )
        found[layer] = max(arrivals, default=0)
    return found


def with_clock(graph: Graph) -> Graph:
    """A compartment's own bias acts from the first step, so spikes take its place.

    They come from neurons that count up to a layer's lag, and then keep themselves firing.
    """
    lag = lags(graph)
    ticks = {
        layer: _ticks(graph, layer) for layer in graph.on_chip if lag[layer] and np.any(layer.bias)
    }
    if not ticks:
        return graph
    starts = np.repeat([lag[layer] for layer in ticks], list(ticks.values()))
    size, neuron = len(starts), EulerLIF(amplitude=graph.dt)
    state = {"retention": np.ones(size)}
    clock = Layer(graph.unused_name("clock"), (1, 1, size), neuron, 1, 1 / (starts - 0.5), state)
    links, done = [Projection(clock, clock, 2 * np.eye(size), tau=0)], 0
    for layer, count in ticks.items():
        weights = np.zeros((layer.size, size))
        weights[:, done : (done := done + count)] = _as_input(layer)[:, None] / count
        links.append(Projection(clock, layer, weights))
    layers = (*graph.host, clock, *graph.on_chip)
    graph = replace(graph, layers=layers, projections=(*graph.projections, *links))
    return graph.with_layers({layer: replace(layer, bias=0) for layer in ticks})


def _as_input(layer: Layer) -> np.ndarray:
    gain, bias = layer.per_neuron(layer.gain), layer.per_neuron(layer.bias)
    return np.divide(bias, gain, out=np.zeros(layer.size), where=gain != 0)


def _ticks(graph: Graph, layer: Layer) -> int:
    """A core's weights share one scale, so none of the clock's should be the largest."""
    largest = max(np.abs(link.weights).max() for link in graph.into(layer)) or 1
    return min(max(math.ceil(np.abs(_as_input(layer)).max() / largest), 1), MOST_TICKS)
