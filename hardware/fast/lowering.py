"""Turns a graph into the constants that our engines step with, on the CPU and the GPU alike."""

from typing import Any, NamedTuple

import numpy as np
from foveal.hardware.capabilities import relays_spikes
from foveal.hardware.fast.cells import FLOAT_CELLS
from foveal.hardware.graph import Graph, Layer, Projection, refuse


class Lowered(NamedTuple):
    cell: Any
    """The constants of the layer's neurons, each a number or an array over them."""
    uptake: np.ndarray
    """For each neuron, the current that a unit of input adds in the step of its arrival."""


def lower(graph: Graph, layer: Layer) -> Lowered:
    if type(layer.neuron) not in FLOAT_CELLS:
        known = " or ".join(each.__name__ for each in FLOAT_CELLS)
        refuse(layer, f"has {type(layer.neuron).__name__} neurons; use {known}")
    cell, constants = FLOAT_CELLS[type(layer.neuron)]
    uptake = layer.per_neuron(layer.gain)
    if layer is graph.layers[0]:
        decay = 1.0  # so that it holds the input that the first step gives it
    else:
        tau = max((link.tau or 0 for link in graph.into(layer)), default=0)
        decay = float(np.exp(-graph.dt / tau)) if tau else 0.0
        uptake *= 1 - decay
    return Lowered(cell(layer.per_neuron(layer.bias), decay, *constants(layer, graph.dt)), uptake)


def spike_height(graph: Graph, link: Projection) -> float:
    """What a source of the projection puts out during the step of a spike."""
    return link.pre.neuron.amplitude / graph.dt


def delay_of(link: Projection) -> int:
    """In Nengo a synapse, even one of no duration, delays by a step."""
    return int(link.tau is not None)


def output_links(graph: Graph) -> list[Projection]:
    for link in (links := graph.into(None)):
        if link.tau:
            refuse(link.pre, "must reach the output without a synapse, or with one of no duration")
    return links


def echoes(graph: Graph, residue: int) -> dict[Layer, tuple[int, int]]:
    """The fewest and the most steps from an input spike to a spike that it causes in each layer.

    That is known only for layers that rest until spikes arrive and fall silent when those end. They
    have no bias, no loop and no synapse that lasts, except for a `residue` of some steps.
    """
    entry, *inner = graph.layers
    found = {entry: (0, 0)} if relays_spikes(entry) else {}
    for layer in inner:
        links = graph.into(layer)
        if links and not np.any(layer.bias) and all(e.tau == 0 and e.pre in found for e in links):
            fewest, most = zip(*(found[link.pre] for link in links), strict=True)
            found[layer] = min(fewest) + 1, max(most) + 1 + residue
    return found
