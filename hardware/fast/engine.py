"""Lays a graph out for the kernel, and runs batches through it on several threads."""

from collections.abc import Iterable, Sequence
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from foveal.hardware.backend import MAX_STEPS
from foveal.hardware.capabilities import check_input, relays_spikes
from foveal.hardware.circuit import (
    Inputs,
    Record,
    Response,
    SpikeTrains,
    batch_part,
    batch_size,
)
from foveal.hardware.fast import kernel, layout
from foveal.hardware.fast.cells import STATES
from foveal.hardware.fast.lowering import delay_of, echoes, lower, output_links, spike_height
from foveal.hardware.fast.wiring import (
    Patch,
    WiringBuilder,
    cut_tiles,
    patches_of,
    rows_of,
    single_tile,
    slots_of,
    tile_of,
    wire_layers,
)
from foveal.hardware.graph import Graph, Layer, refuse
from foveal.hardware.jit.lanes import aligned_zeros
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.memory import check_memory
from foveal.hardware.support.threads import in_parallel
from numpy.typing import DTypeLike

NEURON_STEPS_PER_THREAD = 2_000_000
"""Less work than this does not pay for starting a thread."""
BYTES_PER_SPIKE = 6
"""A workspace has room for a spike from every neuron at every step."""


class Core(NamedTuple):
    """The neurons behind the entry layer and their synapses, in the engine's terms."""

    cells: Sequence[Any]
    """The constants of each layer."""
    patches: Iterable[Patch]
    dtype: DTypeLike
    entry_dtype: DTypeLike
    output_delay: int = 0
    """The least number of steps that a spike takes to reach the output."""
    residue: int = 0
    """The further steps for which a synapse of no duration still gives some current."""


class Workspace(NamedTuple):
    """What one thread writes to."""

    entry: layout.Entry | None
    scratch: layout.Scratch
    spikes: layout.Spikes


class Engine:
    def __init__(self, graph: Graph, core: Core, steps: int, record: Record) -> None:
        self.graph, self._core = graph, core
        self.tiles = tiles = cut_tiles(graph)
        entry, *inner = graph.layers
        self._entry_cells = None
        if not relays_spikes(entry):
            cell, uptake = lower(graph, entry)
            self._entry_cells = self._spread([entry], [cell], core.entry_dtype)
            self._entry_gain = uptake.astype(core.entry_dtype)
        self._n_outputs = graph.n_outputs
        self._output_tile = single_tile(self._n_outputs)
        cells = self._spread(inner, core.cells, core.dtype)
        self._program = layout.Program(
            tiles,
            entry.shape[0],
            cells,
            self._shared_slots(cells),
            self._idle_steps(),
            *wire_layers(graph, tiles, core.patches, core.dtype),
            self._wire_output(),
        )
        self.adjust(steps, record)

    def adjust(self, steps: int, record: Record) -> None:
        self.steps, self.record = steps, record
        self._idle: SimpleQueue[Workspace] = SimpleQueue()
        self._count_places, self._count_column = self._columns(record.counts)
        self._spike_places, self._spike_column = self._columns(record.spikes)

    def run(self, inputs: Inputs) -> Response:
        check_input(self.graph.layers[0], inputs)
        items, steps = batch_size(inputs), self.steps
        shape = (items, steps + 1, self._output_tile.slot[-1])
        output = aligned_zeros(int(np.prod(shape)), np.float32).reshape(shape)
        counts = np.zeros((items, _extent(self._count_places)), np.uint16)
        spikes = np.zeros((items, steps, _extent(self._spike_places)), bool)

        def work(part: slice) -> np.ndarray:
            totals = np.zeros(self.tiles.first[-1] * self.record.totals, np.uint32)
            recording = layout.Recording(
                output[part],
                counts[part],
                self._count_column,
                spikes[part],
                self._spike_column,
                totals,
            )
            self._run_part(batch_part(inputs, part), recording)
            return totals

        grain = 1 + NEURON_STEPS_PER_THREAD // (self.tiles.slot[-1] * steps)
        totals = np.array(in_parallel(work, items, grain=grain), np.int64).sum(axis=0)
        return Response(
            output[:, :steps, : self._n_outputs],
            {name: counts[:, self._count_places[name]] for name in self.record.counts},
            {name: spikes[:, :, self._spike_places[name]] for name in self.record.spikes},
            {each.name: totals[own] for each, own in self.graph.neurons.items() if totals.size},
        )

    def final_state(self, item: Inputs) -> Any:
        """The state of all neurons, in order, after the last step that they ran of one item."""
        self._idle = SimpleQueue()
        self._idle.put(self._new_workspace(keeps_state=True))
        self.run(item)
        state = self._idle.get().scratch.state
        slots = slots_of(self.tiles, np.arange(self.tiles.first[-1]))
        return state._make(values[slots] for values in state)

    def _run_part(self, inputs: Inputs, recording: layout.Recording) -> None:
        try:
            space = self._idle.get_nowait()
        except Empty:
            space = self._new_workspace()
        if isinstance(inputs, SpikeTrains):
            kernel.run_spike_trains(self._program, inputs, space.scratch, space.spikes, recording)
        else:
            kernel.run_currents(
                self._program, space.entry, inputs, space.scratch, space.spikes, recording
            )
        self._idle.put(space)

    def _spread(self, layers: Sequence[Layer], cells: Sequence[Any], dtype: DTypeLike) -> Any:
        """The layers' constants as padded arrays. Padding has none, and so never spikes."""
        neurons = self.graph.neurons
        size = self.tiles.slot[np.searchsorted(self.tiles.first, neurons[layers[-1]].stop)]
        spread = type(cells[0])._make(aligned_zeros(size, dtype) for _ in cells[0])
        for layer, cell in zip(layers, cells, strict=True):
            if type(cell) is not type(spread):
                refuse(layer, f"has another neuron type than layer {layers[0].name}")
            slots = slots_of(self.tiles, np.r_[neurons[layer]])
            for values, given in zip(spread, cell, strict=True):
                values[slots] = given
        return spread

    def _shared_slots(self, cells: Any) -> np.ndarray:
        """For each tile, the slot of the first tile that has the same constants."""
        slots = self.tiles.slot[:-1].copy()
        firsts: dict[tuple[Any, ...], int] = {}
        for tile, own in enumerate(map(slice, self.tiles.slot[:-1], self.tiles.slot[1:])):
            is_entry = tile < self.graph.layers[0].shape[0]
            arrays = (self._entry_cells or ()) if is_entry else cells
            key = is_entry, *(values[own].tobytes() for values in arrays)
            slots[tile] = firsts.setdefault(key, own.start)
        return slots

    def _idle_steps(self) -> layout.Idle:
        until = np.zeros(len(self.tiles.first) - 1, np.intp)
        after = np.full_like(until, MAX_STEPS)
        for layer, delays in echoes(self.graph, self._core.residue).items():
            rows = rows_of(self.graph, self.tiles, layer)
            until[rows], after[rows] = delays
        return layout.Idle(until, after)

    def _wire_output(self) -> layout.Wiring:
        builder = WiringBuilder(self.tiles, self._output_tile, np.float32)
        for link in output_links(self.graph):
            scale = np.full(self._n_outputs, spike_height(self.graph, link))
            delay = max(delay_of(link), self._core.output_delay)
            for patch in patches_of(self.graph, link, scale, delay):
                builder.add(patch)
        return builder.finish()

    def _columns(self, names: Sequence[str]) -> tuple[dict[str, slice], np.ndarray]:
        """Where each recorded layer, and each of its tiles, goes in one wide array."""
        first, size = self.tiles.first[:-1], np.diff(self.tiles.first)
        spans = {
            layer.name: own for layer, own in self.graph.neurons.items() if layer.name in names
        }
        wanted = np.zeros(len(first), bool)
        for own in spans.values():
            wanted |= (first < own.stop) & (first + size > own.start)
        column = np.where(wanted, np.cumsum(size * wanted) - size, -1)
        places = {"": slice(0, int(size[wanted].sum()))}
        for name, own in spans.items():
            tile = tile_of(self.tiles, own.start)
            shift = int(column[tile] - first[tile])
            places[name] = slice(own.start + shift, own.stop + shift)
        return places, column

    def _new_workspace(self, keeps_state: bool = False) -> Workspace:
        widest, most = int(np.diff(self.tiles.slot).max()), int(self.tiles.first[-1]) * self.steps
        if most >= 2**32:  # the kernel numbers spikes in 32 bits
            raise FovealError(f"the engine runs under {2**32:,} neuron steps; use fewer steps")
        what = f"a thread for {self.steps:,} steps"
        check_memory(what, BYTES_PER_SPIKE * most, "use fewer steps or threads")

        sent = 1 + self.steps * int(np.diff(self.tiles.first)[self._program.pools.rows > 0].sum())
        pooled = layout.Pooled(
            np.zeros(len(self.tiles.first), np.intp),
            np.empty(sent, np.uint16),
            np.empty(sent, np.uint32),
            np.empty(sent, self._core.dtype),
            np.zeros(self.steps * widest * (sent > 1), np.int32),
        )

        def scratch(cells: Any) -> layout.Scratch:
            size, dtype, state = cells[0].size, cells[0].dtype, STATES[type(cells)]
            return layout.Scratch(
                state._make(aligned_zeros(size + layout.GROUP, dtype) for _ in state._fields),
                keeps_state,
                aligned_zeros((self.steps + 1) * widest, dtype),
                np.zeros(size // layout.GROUP, bool),
                pooled,
            )

        entry = None
        if self._entry_cells is not None:
            entry = layout.Entry(self._entry_cells, self._entry_gain, scratch(self._entry_cells))
        spikes = layout.Spikes(
            np.zeros(len(self.tiles.first), np.intp),
            np.empty(most, np.uint16),
            np.empty(most, np.uint32),
            np.empty(self.steps * widest // layout.GROUP + 1, np.int64),
        )
        return Workspace(entry, scratch(self._program.cells), spikes)


def _extent(places: dict[str, slice]) -> int:
    return max(place.stop for place in places.values())
