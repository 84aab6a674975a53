"""The `reference` backend."""

import nengo
import numpy as np
from nengo.builder import Model
from nengo.cache import NoDecoderCache

from hardware.backend import Backend
from hardware.circuit import Inputs, Response, batch_size, over_time
from hardware.probing import Probed


class Reference(Backend):
    name = "reference"
    summary = "Nengo's own simulator: the ground truth"

    def _build(self) -> None:
        self._probed = Probed(self.circuit, self.record)
        self._feed = self._probed.attach_feed()
        model = Model(dt=self.circuit.dt, decoder_cache=NoDecoderCache())
        # The optimizer merges many small operators; a few large ones gain nothing from it.
        self._simulator = nengo.Simulator(
            self._probed.circuit.network, model=model, progress_bar=False, optimize=False
        )
        self._resources.callback(self._simulator.close)

    def _run(self, inputs: Inputs) -> Response:
        return Response.join([self._present(inputs, item) for item in range(batch_size(inputs))])

    def _present(self, inputs: Inputs, item: int) -> Response:
        self._feed.signal = over_time(inputs, item, self.steps, self.circuit)
        learned = self.memory()
        self._simulator.reset()
        for name, values in learned.items():
            self._signal(name)[...] = values
        for _ in range(self.steps):
            self._simulator.step()
        return self._probed.response(self._simulator.data, 1, self.steps)

    def memory(self) -> dict[str, np.ndarray]:
        return {name: self._signal(name).copy() for name in self.circuit.memory}

    def _signal(self, name: str) -> np.ndarray:
        owner, key = self._probed.circuit.memory[name]
        return self._simulator.signals[self._simulator.model.sig[owner][key]]
