"""What running a network costs, counted from its spikes."""

import functools
from dataclasses import dataclass

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit, Description
from foveal.hardware.graph import Graph
from foveal.hardware.stock.reading import as_graph

JOULES_PER_OPERATION = 27.1e-12
JOULES_PER_UPDATE = 81e-12
"""Loihi's, from KerasSpiking's table of devices."""


@dataclass(frozen=True)
class Costs:
    """Per image, over all layers. The input layer counts like any other."""

    spikes: float
    synaptic_operations: float
    """Spikes times the weights other than zero that they reach."""
    neuron_updates: float
    activation_sparsity: float
    """The share of neuron updates without a spike."""
    energy_joules: float
    """On Loihi: an estimate from the two counts, never a measurement."""


@functools.singledispatch
def fan_outs(network: nengo.Network | Graph, description: Description) -> dict[str, np.ndarray]:
    """By layer, each neuron's synapses. Networks that are no plain graph register their own."""
    graph = as_graph(description)
    return {
        layer.name: sum((link.fan_out() for link in graph.out_of(layer)), np.zeros(layer.size, int))
        for layer in graph.layers
    }


def count_costs(
    network: Description, totals: dict[str, np.ndarray], steps: int, images: int
) -> Costs:
    """From each neuron's spikes over `steps` steps in all, which `images` images took."""
    synapses = fan_outs(network.network if isinstance(network, Circuit) else network, network)
    operations = sum(int(totals[name] @ synapses[name]) for name in totals) / images
    spikes = sum(int(each.sum()) for each in totals.values()) / images
    updates = sum(each.size for each in totals.values()) * steps / images
    energy = JOULES_PER_OPERATION * operations + JOULES_PER_UPDATE * updates
    return Costs(spikes, operations, updates, 1 - spikes / updates, energy)
