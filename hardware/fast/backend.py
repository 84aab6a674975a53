"""The `fast` backend."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from foveal.hardware.backend import Backend
from foveal.hardware.circuit import Circuit, Inputs, Record, Response
from foveal.hardware.fast.cells import float_cell
from foveal.hardware.fast.engine import BYTES_PER_SPIKE, Core, Engine, spike_height
from foveal.hardware.fast.wiring import Patch, cut_tiles, patches_of, tile_of
from foveal.hardware.graph import Graph, Layer, read_graph, refuse

_fused_kernels: dict[type, Callable[[Circuit, int, Record], Any]] = {}


def register_fused_kernel(network_type: type, load: Callable[[Circuit, int, Record], Any]) -> None:
    """Give a type of network an engine of its own, which has `run`, `learn` and `memory`."""
    _fused_kernels[network_type] = load


class Fast(Backend):
    name = "fast"
    summary = "our Numba engine; matches reference"
    thread_safe = True
    batch_hint = 1024

    def _build(self) -> None:
        if fused := _fused_kernels.get(type(self.circuit.network)):
            self._engine = fused(self.circuit, self.steps, self.record)
            return
        graph, dt = read_graph(self.circuit), self.circuit.dt
        cells = [
            float_cell(layer.ensemble, synapse_decay(graph, layer, dt), dt)
            for layer in graph.layers[1:]
        ]
        core = Core(cells, _patches(graph, dt), np.float32, entry_dtype=np.float32)
        self._engine = Engine(self.circuit, graph, core, self.steps, self.record)

    def _bytes_per_step(self) -> int:
        return BYTES_PER_SPIKE * self.circuit.network.n_neurons

    def _run(self, inputs: Inputs) -> Response:
        return self._engine.run(inputs)

    def _learn(self, inputs: Inputs, until_fewer_than: int) -> Response:
        return self._engine.learn(inputs, until_fewer_than)

    def memory(self) -> dict[str, np.ndarray]:
        return self._engine.memory() if self.circuit.memory else {}


def synapse_decay(graph: Graph, layer: Layer, dt: float) -> float:
    taus = {link.tau or 0 for link in graph.into(layer)} or {0}
    if len(taus) > 1:
        refuse(layer.ensemble, f"has synapses with different time constants: {sorted(taus)}")
    tau = taus.pop()
    return float(np.exp(-dt / tau)) if tau else 0.0


def _patches(graph: Graph, dt: float) -> Iterator[Patch]:
    tiles = cut_tiles(graph)
    for layer in graph.layers[1:]:
        uptake = layer.ensemble.gain * (1 - synapse_decay(graph, layer, dt))
        for link in graph.into(layer):
            # In Nengo a synapse, even one of no duration, delays by a step.
            delay = int(link.tau is not None)
            if not delay and tile_of(tiles, link.pre.first) == tile_of(tiles, layer.first):
                refuse(layer.ensemble, "lies in a loop, so all its connections there need synapses")
            yield from patches_of(link, uptake * spike_height(link.pre, dt), delay)
