"""The `loihi-chip` backend. It has run against the emulator, but never on a board."""

import importlib.util
from typing import ClassVar

import nengo
import numpy as np
from foveal.hardware.circuit import Inputs, Response, batch_size, over_time
from foveal.hardware.graph import Graph
from foveal.hardware.loihi.deployment import Deployment, LoihiBackend
from foveal.hardware.support.errors import FovealError

BLANK_TIME_CONSTANTS = 3
UNBOUNDED_TIME_CONSTANTS = 10
"""A voltage that has no floor may be left many thresholds below rest."""


class Chip(LoihiBackend):
    """A chip cannot be reset, so blank steps go before each input and let the last one fade."""

    name = "loihi-chip"
    summary = "a Loihi board, through NengoLoihi and NxSDK"
    target: ClassVar[str] = "loihi"
    """NengoLoihi's name for where to run. It is never left to choose, as it would fall back."""

    @classmethod
    def missing(cls) -> str | None:
        if cls.target != "loihi" or importlib.util.find_spec("nxsdk"):
            return None
        return (
            "loihi-chip needs a Loihi board and Intel's NxSDK, which is not installed; members of "
            "the Intel Neuromorphic Research Community get both. loihi-fast emulates the chip"
        )

    def _build(self, graph: Graph) -> None:
        self.require()
        try:
            self._deployment = Deployment(self.network, self.record, self.target)
            self._resources.enter_context(self._deployment.simulator)
        except (ImportError, nengo.exceptions.SimulationError) as error:
            raise FovealError(f"cannot reach a Loihi board: {error}") from None
        slowest = max(
            *(getattr(layer.neuron, "tau_rc", 0) for layer in graph.layers),
            *(link.tau or 0 for link in graph.projections),
        )
        floor = min(getattr(layer.neuron, "min_voltage", 0) for layer in graph.layers)
        count = BLANK_TIME_CONSTANTS if np.isfinite(floor) else UNBOUNDED_TIME_CONSTANTS
        self.blank_steps = max(1, round(count * slowest / self.network.dt))

    def _run(self, inputs: Inputs) -> Response:
        return Response.join([self._present(inputs, item) for item in range(batch_size(inputs))])

    def _present(self, inputs: Inputs, item: int) -> Response:
        deployment, simulator = self._deployment, self._deployment.simulator
        deployment.feed.signal = over_time(inputs, item, self.steps, self.network)
        deployment.feed.start = simulator.n_steps + self.blank_steps
        deployment.run_steps(self.blank_steps)
        simulator.clear_probes()
        self._reset_host_layer()
        deployment.run_steps(self.steps)
        return deployment.probed.response(simulator.data, 1, self.steps)

    def _reset_host_layer(self) -> None:
        host = self._deployment.simulator.sims["host_pre"]
        entry = self._deployment.ensembles[self._deployment.graph.layers[0]]
        for name in entry.neuron_type.state:
            np.copyto(host.signals[host.model.sig[entry.neurons][name]], 0)
