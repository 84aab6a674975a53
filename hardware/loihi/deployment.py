"""A network, mapped onto cores and built by NengoLoihi."""

import warnings
from typing import Any, NamedTuple

import nengo
import numpy as np
from foveal.hardware.backend import Backend
from foveal.hardware.capabilities import Capabilities
from foveal.hardware.circuit import Description, Record
from foveal.hardware.graph import Layer, refuse
from foveal.hardware.loihi.mapping import CORES_PER_CHIP, count_cores, map_layers
from foveal.hardware.neurons import QuantizedLIF
from foveal.hardware.stock.compat import import_nengo_loihi
from foveal.hardware.stock.probing import Probed
from foveal.hardware.stock.reading import as_graph
from foveal.hardware.support.progress import log
from nengo.neurons import NeuronType

LOWEST_VOLTAGE = 1 - 2**23


def loihi_capabilities() -> Capabilities:
    """NengoLoihi would run any subclass of these neurons as if it were one, and say nothing."""
    own = import_nengo_loihi().LoihiLIF
    return Capabilities((QuantizedLIF, nengo.LIF, nengo.SpikingRectifiedLinear, own))


class LoihiBackend(Backend):
    is_loihi = True

    @classmethod
    def capabilities(cls) -> Capabilities:
        return loihi_capabilities()


class Feed:
    """The output function of an input node: plays `signal` from step `start` on, then zeros."""

    def __init__(self, size: int, dt: float) -> None:
        self.dt = dt
        self.blank = np.zeros(size)
        self.signal = np.zeros((0, size))
        self.start = 0

    def __call__(self, time: float) -> np.ndarray:
        step = round(time / self.dt) - 1 - self.start
        return self.signal[step] if 0 <= step < len(self.signal) else self.blank


class Rounding(NamedTuple):
    """What integers make of one core's stored weights."""

    error: float
    """The sum of each weight's error relative to its own size."""
    n_lost: int
    """Weights that became zero."""
    n_weights: int


class Deployment:
    """The layer that the input drives stays on the host, like the output; the rest is on chip."""

    rounding: dict[Any, Rounding]

    def __init__(self, description: Description, record: Record, target: str = "sim") -> None:
        nengo_loihi = import_nengo_loihi()
        self.graph = graph = as_graph(description)
        loihi_capabilities().check(graph)
        self.blocks = map_layers(graph)
        self.probed = Probed(description, record)
        self.ensembles = {layer: self.probed.circuit.layers[layer.name] for layer in graph.layers}
        self.feed = self.probed.circuit.input.output = Feed(graph.n_inputs, graph.dt)
        self.cores = sum(count_cores(layer, block) for layer, block in self.blocks.items())
        self.chips = -(-self.cores // CORES_PER_CHIP)

        if self.chips > 1:
            log.info("NengoLoihi is building %d cores, which can take minutes", self.cores)
        network = self.probed.circuit.network
        for each in (network, *network.all_networks):
            nengo_loihi.add_params(each)
        network.config[self.ensembles[graph.layers[0]]].on_chip = False
        host = self.ensembles[graph.layers[0]].neurons
        self.to_chip = [
            link
            for link in network.all_connections
            if link.pre_obj == host and isinstance(link.post_obj, nengo.ensemble.Neurons)
        ]
        for number, link in enumerate(self.to_chip):
            link.label = f"input{number}"  # NengoLoihi names the chip's spike inputs after these
        for link in network.all_connections:
            # The host hears from the chip a step late, which is all that this synapse does.
            if link.post_obj is self.probed.circuit.output and link.synapse == nengo.Lowpass(0):
                link.synapse = None
        for layer, block in self.blocks.items():
            ensemble = self.ensembles[layer]
            ensemble.neuron_type = _chip_neuron(layer.neuron, nengo_loihi)
            for each in (network, *network.all_networks):
                each.config[ensemble].block_shape = nengo_loihi.BlockShape(block, layer.shape)

        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"Lost \d+ extra bits")
                # It fills integer arrays with NaN, to be sure that it overwrites them.
                warnings.filterwarnings("ignore", "invalid value encountered in cast")
                self.simulator = nengo_loihi.Simulator(
                    network,
                    dt=graph.dt,
                    seed=0,
                    model=self._measuring_model(nengo_loihi, graph.dt),
                    precompute=True,
                    target=target,
                    remove_passthrough=False,
                    hardware_options={"n_chips": self.chips},
                )
        except (nengo.exceptions.BuildError, nengo.exceptions.ValidationError) as error:
            refuse(graph, f"cannot be built by NengoLoihi: {error}")

    def run_steps(self, steps: int) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Overflow")  # a chip wraps around in the same way
            self.simulator.run_steps(steps)

    def cores_of(self, layer: Layer) -> list[Any]:
        """NengoLoihi's blocks for a layer."""
        return self.simulator.model.objs[self.ensembles[layer]]["out"]

    def neurons_of(self, core: Any) -> np.ndarray:
        """Which of its layer's neurons a block holds."""
        return np.array(self.simulator.model.block_comp_map[core].list)

    def _measuring_model(self, nengo_loihi: Any, dt: float) -> Any:
        """A NengoLoihi model that fills `rounding` as it turns its weights into integers."""
        rounding = self.rounding = {}

        class Model(nengo_loihi.builder.Model):
            def build(self, obj: Any, *args: Any, **options: Any) -> Any:
                if not options.get("discretize"):
                    return super().build(obj, *args, **options)
                built = super().build(obj, *args, **options | {"discretize": False})
                exact = {core: _weights(core) for core in self.blocks}
                nengo_loihi.builder.discretize.discretize_model(self)
                for core in self.blocks:  # NengoLoihi lets a floor lie beyond the register
                    core.compartment.vmin = max(core.compartment.vmin, LOWEST_VOLTAGE)
                nengo_loihi.builder.validate.validate_model(self)
                rounding.update({core: _rounding(core, exact[core]) for core in self.blocks})
                return built

        return Model(dt=dt)


def _weights(core: Any) -> np.ndarray:
    return np.concatenate([[], *(w.ravel() for each in core.synapses for w in each.weights)])


def _rounding(core: Any, exact: np.ndarray) -> Rounding:
    scaling = core.discretize_info
    stored = _weights(core) / (np.max(scaling["w_scale"]) * 2.0 ** (6 + scaling["w_exp"]))
    stored, exact = stored[exact != 0], exact[exact != 0]
    return Rounding(np.abs(stored / exact - 1).sum(), int(np.sum(stored == 0)), len(exact))


def _chip_neuron(neuron: NeuronType, nengo_loihi: Any) -> NeuronType:
    if type(neuron) is not QuantizedLIF:
        return neuron
    return nengo_loihi.LoihiLIF(neuron.tau_rc, neuron.tau_ref, neuron.min_voltage, neuron.amplitude)
