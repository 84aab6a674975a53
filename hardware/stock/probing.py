"""What the backends on stock simulators share: probing a circuit, and reading the probes."""

from collections.abc import Mapping

import nengo
import numpy as np
from foveal.hardware.circuit import Description, Record, Response
from foveal.hardware.stock.writing import own_circuit


class Probed:
    """A circuit of the backend's own, with the probes that a `Record` asks for and no others."""

    def __init__(self, description: Description, record: Record) -> None:
        self.circuit = circuit = own_circuit(description)
        self.record = record
        for network in (circuit.network, *circuit.network.all_networks):
            network.probes.clear()
        layers = circuit.layers
        with circuit.network:
            self.output = None if circuit.output is None else nengo.Probe(circuit.output)
            self.layers = {
                name: nengo.Probe(layers[name].neurons) for name in record.layers(layers)
            }

    def response(self, data: Mapping[nengo.Probe, np.ndarray], items: int, steps: int) -> Response:
        """From the probes' data, each of shape (items, steps, size) or, for one, (steps, size)."""

        def read(probe: nengo.Probe) -> np.ndarray:
            values = np.asarray(data[probe])
            return (values if values.ndim == 3 else values[None])[:items, :steps]

        spikes = {name: read(probe) != 0 for name, probe in self.layers.items()}
        output = np.zeros((items, steps, 0)) if self.output is None else read(self.output)
        return Response.of(output, spikes, self.record)
