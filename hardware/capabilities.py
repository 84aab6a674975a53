"""What a backend that works from a graph can run."""

from dataclasses import dataclass

import nengo
import numpy as np
from foveal.hardware.circuit import Inputs, SpikeTrains
from foveal.hardware.graph import Graph, Layer, refuse


@dataclass(frozen=True)
class Capabilities:
    neurons: tuple[type, ...]
    """Exact types, since a subclass may behave in any way."""
    branches: bool = True
    """Whether the layers may branch and loop, or must form a chain."""

    def check(self, graph: Graph) -> None:
        """Refuse a graph that needs more, naming the layer."""
        if not (inner := graph.layers[1:]):
            refuse(graph, "has no layer behind the one that the input drives")
        for layer in inner:
            if type(layer.neuron) not in self.neurons:
                known = " or ".join(each.__name__ for each in self.neurons)
                refuse(layer, f"has {type(layer.neuron).__name__} neurons; use {known}")
            if len(taus := {link.tau or 0 for link in graph.into(layer)}) > 1:
                refuse(layer, f"has synapses with different time constants: {sorted(taus)}")
        for layer in graph.layers:
            if np.any(layer.initial_voltage):
                refuse(layer, "does not start from rest; set its neurons' initial_state to zeros")
        for pre, post in () if self.branches else zip(graph.layers, (*inner, None), strict=True):
            if len(graph.out_of(pre)) != 1 or graph.out_of(pre) != graph.into(post):
                refuse(pre, "must feed the next layer or the output, and that alone")


def relays_spikes(layer: Layer) -> bool:
    """Whether a layer passes input spikes on as they are."""
    plain = type(layer.neuron) is nengo.RectifiedLinear
    return plain and bool(np.all(layer.gain == 1) and np.all(layer.bias == 0))


def check_input(entry: Layer, inputs: Inputs) -> None:
    """Our engines give spikes only to a layer that passes them on, and currents only to others."""
    if (takes_spikes := relays_spikes(entry)) != isinstance(inputs, SpikeTrains):
        refuse(entry, f"takes {'spikes' if takes_spikes else 'constant currents'} on this backend")
