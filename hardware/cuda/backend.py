"""The `cuda` backend, for chains of layers such as the CNN."""

import importlib.util
import warnings
from typing import Any, NamedTuple

import numpy as np
from foveal.hardware.backend import Backend
from foveal.hardware.circuit import Inputs, Response, SpikeTrains
from foveal.hardware.fast.backend import synapse_decay
from foveal.hardware.fast.cells import float_cell
from foveal.hardware.fast.engine import spike_height
from foveal.hardware.graph import Graph, Layer, Projection, read_graph, refuse
from foveal.hardware.stock.compat import import_numba_cuda

MAX_WORDS = 2**25
"""Of spikes, on the GPU at once."""


class Link(NamedTuple):
    weights: Any
    geometry: tuple[int, ...]


class Stage(NamedTuple):
    """A layer, with its arrays on the GPU."""

    layer: Layer
    kernel: Any
    constants: Any
    gain: Any
    link: Link
    delay: int
    trains: Any
    counts: Any


class Cuda(Backend):
    name = "cuda"
    summary = "our Numba engine for the CNN on an NVIDIA GPU; matches fast"
    batch_hint = 2048

    @classmethod
    def missing(cls) -> str | None:
        if not importlib.util.find_spec("numba_cuda"):
            return "cuda needs an NVIDIA GPU and numba-cuda: pip install 'numba-cuda[cu12]'"
        return (
            None
            if import_numba_cuda().is_available()
            else "cuda needs an NVIDIA GPU, and numba-cuda sees none"
        )

    def _build(self) -> None:
        self.require()
        from foveal.hardware.cuda.kernels import WORD

        self._cuda, graph = import_numba_cuda(), read_graph(self.circuit)
        for pre, post in zip(graph.layers, (*graph.layers[1:], None), strict=True):
            if len(graph.out_of(pre)) != 1 or graph.out_of(pre) != graph.into(post):
                refuse(pre.ensemble, "must feed the next layer or the output, and that alone")
        (last,) = graph.into(None)
        if last.tau is not None:
            refuse(last.pre.ensemble, "must reach the output without a synapse")
        self._words = -(-self.steps // WORD)
        fitting = MAX_WORDS // (self._words * self.circuit.network.n_neurons)
        self._capacity = min(max(fitting, 1), self.batch_hint)
        self._readout = self._link(last)
        self._stages = [self._stage(graph, layer) for layer in graph.layers]
        shape = (self._capacity, self._words, WORD, len(last.weights))
        self._output = self._cuda.device_array(shape, np.float32)

    def _link(self, link: Projection) -> Link:
        rows, columns, channels = link.pre.shape
        if link.axes is None:
            weights = link.weights.T.reshape(rows, columns, channels, -1)
            geometry = (rows, columns, link.pre.row_size, 1, 1, 1, 0, 0)
        else:
            weights, (down, across) = link.weights, link.axes
            geometry = (
                *(down.n_in, across.n_in, link.pre.row_size, across.n_out),
                *(down.stride, across.stride, down.padding, across.padding),
            )
        scaled = weights * spike_height(link.pre, self.circuit.dt)
        return Link(self._upload(scaled.ravel()), tuple(map(int, geometry + weights.shape)))

    def _stage(self, graph: Graph, layer: Layer) -> Stage:
        from foveal.hardware.cuda.kernels import layer_kernel

        # The entry layer's synapse never decays, so it holds what the first step gives it.
        decay, gain, link, delay = 1.0, layer.ensemble.gain, self._readout, 0
        for source in graph.into(layer):
            decay = synapse_decay(graph, layer, self.circuit.dt)
            gain, link, delay = gain * (1 - decay), self._link(source), int(source.tau is not None)
        cell = float_cell(layer.ensemble, decay, self.circuit.dt)
        constants, room = np.broadcast_arrays(*cell), self._capacity
        trains = self._cuda.device_array((room, self._words, layer.size), np.int64)
        counts = self._cuda.device_array(
            (room * (layer.name in self.record.counts), layer.size), np.uint16
        )
        return Stage(
            layer,
            layer_kernel(cell.__class__),
            self._upload(constants),
            self._upload(gain),
            link,
            delay,
            trains,
            counts,
        )

    def _upload(self, values: Any) -> Any:
        return self._cuda.to_device(np.ascontiguousarray(values, np.float32))

    def _bytes_per_step(self) -> int:
        return self.circuit.network.n_neurons // 8

    def _run(self, inputs: Inputs) -> Response:
        if isinstance(inputs, SpikeTrains):
            refuse(self._stages[0].layer.ensemble, "takes constant currents on this backend")
        starts = range(0, len(inputs), self._capacity)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # a small batch cannot fill the GPU
            return Response.join([self._present(inputs[k : k + self._capacity]) for k in starts])

    def _present(self, inputs: np.ndarray) -> Response:
        from foveal.hardware.cuda.kernels import THREADS, count_spikes, read_out

        items, record = len(inputs), self.record
        currents, sources, totals = self._upload(inputs), self._stages[0].trains, {}
        for layer, kernel, constants, gain, link, delay, trains, counts in self._stages:
            grid = (items, -(-layer.size // THREADS))
            kernel[grid, THREADS](
                constants, gain, currents, sources, *link, delay, self.steps, trains
            )
            currents, sources = currents[:0], trains
            if record.totals or layer.name in record.counts:
                totals[layer.name] = self._cuda.to_device(np.zeros(layer.size * record.totals, int))
                count_spikes[grid, THREADS](trains, counts, totals[layer.name])
        output = self._output[:items]
        read_out[-(-items * self._words * output.shape[3] // THREADS), THREADS](
            sources, *self._readout, output
        )

        stages = {stage.layer.name: stage for stage in self._stages}
        return Response(
            output.copy_to_host().reshape(items, -1, output.shape[3])[:, : self.steps],
            {name: stages[name].counts[:items].copy_to_host() for name in record.counts},
            {
                name: self._raster(stages[name].trains[:items].copy_to_host())
                for name in record.spikes
            },
            {name: each.copy_to_host() for name, each in totals.items() if record.totals},
        )

    def _raster(self, trains: np.ndarray) -> np.ndarray:
        as_bytes = np.ascontiguousarray(trains.swapaxes(1, 2)).view(np.uint8)
        bits = np.unpackbits(as_bytes, axis=2, count=self.steps, bitorder="little")
        return bits.swapaxes(1, 2).view(bool)
