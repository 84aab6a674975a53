"""What running a network costs, counted from its spikes as NeuroBench counts it."""

import functools
from dataclasses import dataclass

import nengo
import numpy as np

from hardware.circuit import Circuit
from hardware.graph import read_graph

JOULES = {"loihi": (27.1e-12, 81e-12), "gpu": (0.3e-9, 0.3e-9), "cpu": (8.6e-9, 8.6e-9)}
"""Per synaptic operation and per neuron update, from KerasSpiking's table of devices."""


@dataclass(frozen=True)
class Costs:
    """Per image."""

    spikes: float
    synaptic_operations: float
    """Spikes times the weights other than zero that they reach."""
    neuron_updates: float
    activation_sparsity: float
    """The share of neuron updates without a spike."""
    energy_joules: dict[str, float]
    """By device. These are estimates from the two counts, never measurements."""


@functools.singledispatch
def fan_outs(network: nengo.Network, circuit: Circuit) -> dict[str, np.ndarray]:
    """By layer, each neuron's synapses. Networks that are no plain graph register their own."""
    graph = read_graph(circuit)
    return {
        layer.name: sum((link.fan_out() for link in graph.out_of(layer)), np.zeros(layer.size, int))
        for layer in graph.layers
    }


def count_costs(circuit: Circuit, totals: dict[str, np.ndarray], steps: int, images: int) -> Costs:
    """From each neuron's spikes over `steps` steps in all, which `images` images took."""
    synapses = fan_outs(circuit.network, circuit)
    operations = sum(int(totals[name] @ synapses[name]) for name in totals) / images
    # A layer that only passes input spikes on is no neuron's work.
    working = [totals[name] for name, layer in circuit.layers.items() if layer.neuron_type.spiking]
    spikes = sum(int(each.sum()) for each in working) / images
    updates = sum(each.size for each in working) * steps / images
    energy = {name: a * operations + b * updates for name, (a, b) in JOULES.items()}
    return Costs(spikes, operations, updates, 1 - spikes / updates, energy)
