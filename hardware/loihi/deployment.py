"""A circuit, mapped onto cores and built by NengoLoihi."""

import warnings
from typing import Any

import nengo

from hardware.circuit import Circuit, Record
from hardware.compat import import_nengo_loihi
from hardware.graph import read_graph, refuse
from hardware.loihi.mapping import CORES_PER_CHIP, count_cores, map_layers
from hardware.neurons import QuantizedLIF
from hardware.probing import Probed


class Deployment:
    """The layer that the input drives stays on the host, like the output; the rest is on chip."""

    def __init__(self, circuit: Circuit, record: Record, target: str = "sim") -> None:
        nengo_loihi = import_nengo_loihi()
        self.probed = Probed(circuit, record)
        self.graph = graph = read_graph(self.probed.circuit)
        self.blocks = map_layers(graph)
        if not self.blocks:
            refuse(circuit.network, "has no layer behind the one that the input drives")
        self.feed = self.probed.attach_feed()
        self.cores = sum(count_cores(layer, block) for layer, block in self.blocks.items())
        self.chips = -(-self.cores // CORES_PER_CHIP)

        network = self.probed.circuit.network
        for each in (network, *network.all_networks):
            nengo_loihi.add_params(each)
        network.config[graph.layers[0].ensemble].on_chip = False
        for layer, block in self.blocks.items():
            if len({link.tau or 0 for link in graph.into(layer)}) > 1:
                refuse(layer.ensemble, "has synapses with different time constants")
            layer.ensemble.neuron_type = _chip_neuron(layer.ensemble, nengo_loihi)
            for each in (network, *network.all_networks):
                each.config[layer.ensemble].block_shape = nengo_loihi.BlockShape(block, layer.shape)

        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"Lost \d+ extra bits")
                # It fills integer arrays with NaN, to be sure that it overwrites them.
                warnings.filterwarnings("ignore", "invalid value encountered in cast")
                self.simulator = nengo_loihi.Simulator(
                    network,
                    dt=circuit.dt,
                    seed=0,
                    precompute=True,
                    target=target,
                    remove_passthrough=False,
                    hardware_options={"n_chips": self.chips},
                )
        except (nengo.exceptions.BuildError, nengo.exceptions.ValidationError) as error:
            refuse(network, f"cannot be built by NengoLoihi: {error}")


def _chip_neuron(ensemble: nengo.Ensemble, nengo_loihi: Any) -> nengo.neurons.NeuronType:
    neuron = ensemble.neuron_type
    if type(neuron) is QuantizedLIF:
        return nengo_loihi.LoihiLIF(
            neuron.tau_rc, neuron.tau_ref, neuron.min_voltage, neuron.amplitude
        )
    # NengoLoihi would run any subclass of these as if it were one of them, and say nothing.
    if type(neuron) not in (nengo.LIF, nengo.SpikingRectifiedLinear, nengo_loihi.LoihiLIF):
        refuse(ensemble, f"has {type(neuron).__name__} neurons, which Loihi does not have")
    return neuron
