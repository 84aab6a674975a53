"""The GPU kernels. A thread is one neuron on one item, through all the steps.

A neuron's spikes are the bits of a few 64-bit words. Each thread gathers its own drive from those
of its sources, always in the same order, so results do not depend on the batch.
"""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from foveal.hardware.fast.cells import STATES, STEPS
from foveal.hardware.inputs import WORD_STEPS
from foveal.hardware.jit import lanes
from numba import cuda

WORD = WORD_STEPS
THREADS = 128
DRIVE_SIZE = (WORD + 1) * THREADS
"""With one step more for what a delay carries into the next word."""

index = np.uint32


def _where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return np.float32(chosen) if condition else np.float32(otherwise)


@functools.cache
def on_device(function: Any) -> Any:
    """A step function of the CPU engine, and all that it calls, compiled for the GPU."""
    function = _where if function is lanes.where else function
    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    called = {name: on_device(each) for name, each in used.items() if inspect.isfunction(each)}
    return cuda.jit(device=True)(FunctionType(function.__code__, function.__globals__ | called))


@cuda.jit(device=True)
def _at(step: int) -> Any:
    """This thread's place for a step in its block's drive. Unsigned indices are the cheapest."""
    return index(step * THREADS + cuda.threadIdx.x)


@cuda.jit(device=True)
def _scatter(half: Any, first_step: int, weight: float, drive: Any) -> None:
    while half:
        drive[_at(first_step + cuda.ffs(half) - 1)] += weight
        half = index(half & (half - 1))


@cuda.jit(device=True)
def _gather(trains: Any, weights: Any, geometry: Any, neuron: int, drive: Any, delay: int) -> None:
    """Add what one word of the sources' spikes delivers. A matrix is a kernel as large as they."""
    rows, columns, row_size, out_columns, stride_down, stride_across, top, left = geometry[:8]
    height, width, channels, filters = geometry[8:]
    pixel, own = divmod(index(neuron), index(filters))
    out_row, out_column = divmod(index(pixel), index(out_columns))
    row, column = out_row * stride_down - top, out_column * stride_across - left
    skipped, stop = max(0, -column), min(width, columns - column)
    for i in range(max(0, -row), min(height, rows - row)):
        # Along a row, the sources and their weights each lie in one run.
        source = index((row + i) * row_size + (column + skipped) * channels)
        place = index((i * width + skipped) * channels * filters + own)
        end = index(source + max(stop - skipped, 0) * channels)
        while source < end:
            train = trains[source]
            if train:
                _scatter(index(train), delay, weights[place], drive)
                _scatter(index(train >> 32), delay + 32, weights[place], drive)
            source, place = index(source + 1), index(place + filters)


@functools.cache
def layer_kernel(cell_type: Any) -> Callable[..., None]:
    """The kernel for one neuron model."""
    advance, state_type = on_device(STEPS[cell_type]), STATES[cell_type]
    rest = (np.float32(0),) * len(state_type._fields)

    @cuda.jit
    def run_layer(
        constants: Any,
        gain: Any,
        currents: Any,
        sources: Any,
        weights: Any,
        geometry: Any,
        delay: int,
        steps: int,
        trains: Any,
    ) -> None:
        """Driven by `currents` if there are any, and else by `sources`."""
        item, neuron = cuda.blockIdx.x, cuda.blockIdx.y * THREADS + cuda.threadIdx.x
        if neuron >= trains.shape[2]:
            return
        own = constants[:, neuron]
        cell, state = cell_type(own[0], own[1], own[2], own[3], own[4]), state_type(*rest)
        drive = cuda.shared.array(DRIVE_SIZE, np.float32)
        drive[_at(WORD)] = currents[item, neuron] if len(currents) else 0
        for word in range(trains.shape[1]):
            drive[_at(0)] = drive[_at(WORD)]
            for step in range(1, WORD + 1):
                drive[_at(step)] = 0
            if not len(currents):
                _gather(sources[item, word], weights, geometry, neuron, drive, delay)
            train, scale = np.int64(0), gain[neuron]
            for step in range(WORD):  # a fixed count unrolls; steps past the end are masked off
                state, spiked = advance(cell, state, scale * drive[_at(step)])
                train |= np.int64(spiked) << step
            trains[item, word, neuron] = train & ~(-2 << min(WORD, steps - word * WORD) - 1)

    return run_layer


@cuda.jit
def read_out(sources: Any, weights: Any, geometry: Any, output: Any) -> None:
    """`output` is (items, words, WORD, outputs)."""
    item, rest = divmod(cuda.grid(1), output.shape[1] * output.shape[3])
    word, target = divmod(rest, output.shape[3])
    if item < len(output):
        drive = cuda.shared.array(DRIVE_SIZE, np.float32)
        for step in range(WORD):
            drive[_at(step)] = 0
        _gather(sources[item, word], weights, geometry, target, drive, 0)
        for step in range(WORD):
            output[item, word, step, target] = drive[_at(step)]


@cuda.jit
def count_spikes(trains: Any, counts: Any, totals: Any) -> None:
    """Fills `counts` and adds to `totals`, each unless it is empty."""
    item, neuron = cuda.blockIdx.x, cuda.blockIdx.y * THREADS + cuda.threadIdx.x
    if neuron < trains.shape[2]:
        count = 0
        for word in range(trains.shape[1]):
            count += cuda.popc(trains[item, word, neuron])
        if len(counts):
            counts[item, neuron] = count
        if count and len(totals):
            cuda.atomic.add(totals, neuron, count)
