"""The `fast` backend."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from foveal.hardware.backend import Backend
from foveal.hardware.capabilities import Capabilities
from foveal.hardware.circuit import Circuit, Description, Inputs, Record, Response
from foveal.hardware.fast.cells import FLOAT_CELLS
from foveal.hardware.fast.engine import BYTES_PER_SPIKE, Core, Engine
from foveal.hardware.fast.lowering import Lowered, delay_of, lower, spike_height
from foveal.hardware.fast.wiring import Patch, cut_tiles, patches_of, tile_of
from foveal.hardware.graph import Graph, Layer, refuse

_fused_kernels: dict[type, Callable[[Circuit, int, Record], Any]] = {}


def register_fused_kernel(network_type: type, load: Callable[[Circuit, int, Record], Any]) -> None:
    """Give a type of network an engine of its own, which has `run`, `learn` and `memory`."""
    _fused_kernels[network_type] = load


class Fast(Backend):
    name = "fast"
    summary = "our Numba engine; matches reference"
    is_engine = True
    can_learn = True
    thread_safe = True
    batch_hint = 1024

    @classmethod
    def capabilities(cls) -> Capabilities:
        return Capabilities(tuple(FLOAT_CELLS))

    @classmethod
    def accept(cls, network: Description) -> Description:
        fused = isinstance(network, Circuit) and type(network.network) in _fused_kernels
        return network if fused else super().accept(network)

    def _build(self, accepted: Description) -> None:
        if isinstance(accepted, Circuit):
            load = _fused_kernels[type(accepted.network)]
            self._engine = load(accepted, self.steps, self.record)
            return
        lowered = {layer: lower(accepted, layer) for layer in accepted.layers[1:]}
        cells = [each.cell for each in lowered.values()]
        core = Core(cells, _patches(accepted, lowered), np.float32, entry_dtype=np.float32)
        self._engine = Engine(accepted, core, self.steps, self.record)

    def _bytes_per_step(self) -> int:
        return BYTES_PER_SPIKE * sum(self.network.sizes.values())

    def _run(self, inputs: Inputs) -> Response:
        return self._engine.run(inputs)

    def _learn(self, inputs: Inputs, until_fewer_than: int) -> Response:
        return self._engine.learn(inputs, until_fewer_than)

    def memory(self) -> dict[str, np.ndarray]:
        return self._engine.memory() if self.network.learns else {}


def _patches(graph: Graph, lowered: dict[Layer, Lowered]) -> Iterator[Patch]:
    tiles = cut_tiles(graph)
    tile = {layer: tile_of(tiles, neurons.start) for layer, neurons in graph.neurons.items()}
    for layer, (_, uptake) in lowered.items():
        for link in graph.into(layer):
            if not delay_of(link) and tile[link.pre] == tile[layer]:
                refuse(layer, "lies in a loop, so all its connections there need synapses")
            yield from patches_of(graph, link, uptake * spike_height(graph, link), delay_of(link))
