"""What a backend that works from a graph can run."""

from dataclasses import dataclass

import nengo
import numpy as np
from foveal.hardware.graph import Graph, Layer, refuse


@dataclass(frozen=True)
class Capabilities:
    neurons: tuple[type, ...]
    """Exact types, since a subclass may behave in any way."""
    spike_input: bool = True
    """Whether the input may be spikes, as well as constant currents."""
    branches: bool = True
    """Whether the layers may branch and loop, or must form a chain."""

    def check(self, graph: Graph) -> None:
        """Refuse a graph that needs more, naming the layer."""
        entry, *inner = graph.layers
        if not inner:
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
        if relays_spikes(entry) and not self.spike_input:
            refuse(entry, "takes spikes, and this backend has only constant currents as input")
        for pre, post in () if self.branches else zip(graph.layers, (*inner, None), strict=True):
            if len(graph.out_of(pre)) != 1 or graph.out_of(pre) != graph.into(post):
                refuse(pre, "must feed the next layer or the output, and that alone")


def relays_spikes(layer: Layer) -> bool:
    """Whether a layer passes input spikes on as they are."""
    plain = type(layer.neuron) is nengo.RectifiedLinear
    return plain and bool(np.all(layer.gain == 1) and np.all(layer.bias == 0))
