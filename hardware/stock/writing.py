"""Gives the stock simulators a Nengo network, whatever a backend was given."""

from foveal.hardware.circuit import Circuit, Description
from foveal.hardware.exchange.plain import to_plain
from foveal.hardware.graph import Graph
from foveal.hardware.neurons import QuantizedLIF
from foveal.hardware.portable.writing import write_network


def own_circuit(description: Description) -> Circuit:
    """A circuit that the caller may probe and configure. A user's network is copied as it is."""
    return write_circuit(description) if isinstance(description, Graph) else description.copy()


def write_circuit(graph: Graph) -> Circuit:
    network = write_network(to_plain(graph), QuantizedLIF)
    return Circuit(network, network.input, getattr(network, "output", None), graph.dt)
