"""Turns a graph into the constants that our engines step with, on the CPU and the GPU alike."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from foveal.hardware.capabilities import relays_spikes
from foveal.hardware.fast.cells import FLOAT_CELLS
from foveal.hardware.graph import Graph, Layer, Projection


class Detour(NamedTuple):
    """What a projection must pass, if its neurons' one synapse is not all that it needs."""

    decays: tuple[float, ...]
    undone: float


def cell_of(graph: Graph, layer: Layer, looping: Sequence[Projection] = ()) -> Any:
    """The constants of the layer's neurons, each a number or an array over them.

    They have one synapse: that of the links in a loop, which can take no detour, or else that of
    the spikes from other layers.
    """
    cell, constants = FLOAT_CELLS[type(layer.neuron)]
    links = sorted(graph.into(layer), key=lambda link: (link in looping, link.pre.has_neurons))
    # A layer that the input drives holds what the first step gives it.
    decays = decays_of(graph, links[-1]) if links else (1.0,)
    decay = decays[-1] if decays else 0.0
    return cell(layer.per_neuron(layer.bias), decay, *constants(layer, graph.dt))


def decays_of(graph: Graph, link: Projection) -> tuple[float, ...]:
    """The share that each synapse keeps in a step. Values are held by one that keeps all."""
    held = () if link.pre.has_neurons else (1.0,)
    return *held, *(math.exp(-graph.dt / tau) for tau in link.synapses if tau)


def detour_of(graph: Graph, link: Projection, own_decay: float) -> Detour | None:
    decays = list(decays_of(graph, link))
    if own_decay in decays:
        decays.remove(own_decay)
        own_decay = 0.0
    return Detour(tuple(decays), own_decay) if decays or own_decay else None


def uptake(graph: Graph, link: Projection) -> float:
    """What a spike, or a value of 1, adds through a weight of 1 in the step of its arrival."""
    height = link.pre.neuron.amplitude / graph.dt if link.pre.has_neurons else 1.0
    return height * math.prod(1 - decay for decay in decays_of(graph, link) if decay < 1)


def echoes(graph: Graph, residue: int) -> dict[Layer, tuple[int, int]]:
    """The fewest and the most steps from an input spike to a spike that it causes in each layer.

    That is known only for layers that rest until spikes arrive and fall silent when those end. They
    have no bias, no loop and no synapse that lasts, except for a `residue` of some steps.
    """
    entry, *inner = graph.layers
    found = {entry: (0, 0)} if relays_spikes(entry) else {}
    for layer in inner:
        links, rests = graph.into(layer), not (np.any(layer.bias) or layer.state)
        if links and rests and all(link.synapses == (0,) and link.pre in found for link in links):
            fewest, most = zip(*(found[link.pre] for link in links), strict=True)
            found[layer] = min(fewest) + 1, max(most) + 1 + residue
    return found
