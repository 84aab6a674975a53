"""The engine's inner loops.

Neurons are cut into tiles, as a rule one row of a layer each. A tile is finished for all steps
before the next is begun: the spikes of its sources are added into a buffer of drive per step, then
its neurons run through time with their state in registers. Neurons that no spike reaches are
skipped, once they have been seen to stay silent on their own. So are the steps at which a tile is
known to be idle.
"""

from typing import Any

import numpy as np
from foveal.hardware.circuit import SpikeTrains
from foveal.hardware.fast.cells import advance
from foveal.hardware.fast.layout import (
    GROUP,
    VECTOR,
    Entry,
    Pooled,
    Program,
    Recording,
    Scratch,
    Spikes,
    Tiles,
    Wiring,
)
from foveal.hardware.jit.compiling import inline, kernel
from foveal.hardware.jit.lanes import as_bits, load, lowest_bit, store, zeros_like

LANE_BITS = 2**GROUP - 1


@inline
def deliver_link(
    wiring: Wiring,
    link: int,
    spikes: Spikes | Pooled,
    first: int,
    last: int,
    drive: np.ndarray,
    width: int,
    times: np.ndarray | None,
) -> None:
    """Add a row of weights to the drive, so many `times`, for the spikes `first` to `last`."""
    table, span, delay = wiring.table[link], np.intp(wiring.span[link]), wiring.delay[link]
    for spike in range(np.uint32(first), np.uint32(last)):
        entry = table + spikes.neuron[spike]
        at = np.intp(spikes.step[spike] + delay) * width + np.intp(wiring.offset[entry])
        row, count = np.intp(wiring.row[entry]), 1 if times is None else times[spike]
        k = 0
        while k < span:
            added = count * load(wiring.weights, row + k, VECTOR)
            store(drive, at + k, load(drive, at + k, VECTOR) + added)
            k += VECTOR


@inline
def deliver_spikes(
    wiring: Wiring,
    tile: int,
    spikes: Spikes | Pooled,
    drive: np.ndarray,
    width: int,
    times: np.ndarray | None,
) -> None:
    for link in range(wiring.bounds[tile], wiring.bounds[tile + 1]):
        source = wiring.source[link]
        first, last = spikes.bounds[source], spikes.bounds[source + 1]
        deliver_link(wiring, link, spikes, first, last, drive, width, times)


@inline
def pool_spikes(program: Program, tile: int, spikes: Spikes, pooled: Pooled, width: int) -> None:
    """Count the spikes in the windows that end in a tile, and list each window's once."""
    first, slot = spikes.bounds[tile + 1 - program.pools.rows[tile]], program.tiles.slot[tile]
    start = stop = pooled.bounds[tile]
    for spike in range(np.uint32(first), np.uint32(spikes.bounds[tile + 1])):
        step, twin = spikes.step[spike], program.pools.twin[np.uintp(slot + spikes.neuron[spike])]
        pooled.step[np.uintp(stop)], pooled.neuron[np.uintp(stop)] = step, twin
        place = np.uintp(step * width + twin)
        stop += pooled.tally[place] == 0
        pooled.tally[place] += 1
    for sent in range(np.uint32(start), np.uint32(stop)):
        place = np.uintp(pooled.step[sent] * width + pooled.neuron[sent])
        pooled.times[sent], pooled.tally[place] = pooled.tally[place], 0
    pooled.bounds[tile + 1] = stop


@inline
def is_driven(drive: np.ndarray, at: int, width: int, start: int, stop: int) -> bool:
    for step in range(start, stop):  # noqa: SIM110 - Numba compiles no generators
        if as_bits(load(drive, step * width + at, GROUP) != 0):
            return True
    return False


@inline
def integrate(
    program: Program,
    cells: Any,
    tile: int,
    scratch: Scratch,
    start: int,
    stop: int,
    in_loop: bool,
    words: np.ndarray,
) -> int:
    """Advance a tile over some steps, clearing the drive. Returns how many words hold spikes.

    It starts from rest, unless it is `in_loop` and so goes on from the step before.
    """
    slot, cell_slot, n_words = program.tiles.slot[tile], program.cell_slot[tile], 0
    width, rest = program.tiles.slot[tile + 1] - slot, len(scratch.state[0]) - GROUP
    for group in range(width // GROUP):
        at, earlier = group * GROUP, n_words
        undriven = not in_loop and not is_driven(scratch.drive, at, width, start, stop)
        if undriven and scratch.dormant[slot // GROUP + group]:
            continue
        cell = load(cells, cell_slot + at, GROUP)
        state = load(scratch.state, slot + at if in_loop and start else rest, GROUP)
        for step in range(start, stop):
            drive = load(scratch.drive, step * width + at, GROUP)
            store(scratch.drive, step * width + at, zeros_like(drive))
            state, spiked = advance(cell, state, drive)
            # Always written and seldom kept: a branch here would be mispredicted.
            words[np.uintp(n_words)] = step << 48 | group << 32 | as_bits(spiked)
            n_words += as_bits(spiked) != 0
        if in_loop or scratch.keeps_state:
            store(scratch.state, slot + at, state)
        if undriven and n_words == earlier:
            scratch.dormant[slot // GROUP + group] = True
    return n_words


@inline
def collect_spikes(spikes: Spikes, n_words: int, n_spikes: int) -> int:
    """Append the spikes in the words, one from each per pass. Returns the new total."""
    while n_words:
        left = 0
        for k in range(n_words):
            word = spikes.words[k]
            spikes.step[np.uintp(n_spikes + k)] = word >> 48
            spikes.neuron[np.uintp(n_spikes + k)] = (word >> 32 & 0xFFFF) * GROUP + lowest_bit(word)
            word &= word - 1
            spikes.words[np.uintp(left)] = word
            left += word & LANE_BITS != 0
        n_spikes += n_words
        n_words = left
    return n_spikes


@inline
def run_tile(
    program: Program, tile: int, scratch: Scratch, spikes: Spikes, steps: int, last_input: int
) -> None:
    width = program.tiles.slot[tile + 1] - program.tiles.slot[tile]
    feedback = range(program.feedback.bounds[tile], program.feedback.bounds[tile + 1])
    start, stop = program.idle.until[tile], last_input + 1 + program.idle.after[tile]
    drive, pooled = scratch.drive, scratch.pooled
    deliver_spikes(program.forward, tile, spikes, drive, width, None)
    deliver_spikes(program.pools.wiring, tile, pooled, drive, width, pooled.times)

    n_spikes, in_loop, end = spikes.bounds[tile], len(feedback) > 0, min(stop, steps)
    stride = 1 if in_loop else max(end - start, 1)
    for step in range(start, end, stride):
        n_words = integrate(
            program, program.cells, tile, scratch, step, step + stride, in_loop, spikes.words
        )
        earlier, n_spikes = n_spikes, collect_spikes(spikes, n_words, n_spikes)
        for link in feedback:
            deliver_link(program.feedback, link, spikes, earlier, n_spikes, drive, width, None)
    spikes.bounds[tile + 1] = n_spikes
    pool_spikes(program, tile, spikes, pooled, width)
    for at in range(steps * width, (steps + (stop > steps)) * width):  # what came too late to count
        drive[at] = 0


@inline
def record_spikes(tiles: Tiles, recording: Recording, item: int, spikes: Spikes) -> None:
    counts, raster = recording.counts[item], recording.spikes[item]
    for tile in range(len(recording.count_column)):
        first, last = spikes.bounds[tile], spikes.bounds[tile + 1]
        count_column, spike_column = recording.count_column[tile], recording.spike_column[tile]
        if len(recording.totals):
            first_neuron = np.uint32(tiles.first[tile])
            for spike in range(np.uint32(first), np.uint32(last)):
                recording.totals[first_neuron + spikes.neuron[spike]] += 1
        if count_column >= 0:
            for spike in range(first, last):
                counts[count_column + spikes.neuron[spike]] += 1
        if spike_column >= 0:
            for spike in range(first, last):
                raster[spikes.step[spike], spike_column + spikes.neuron[spike]] = True


@inline
def respond(
    program: Program,
    scratch: Scratch,
    spikes: Spikes,
    recording: Recording,
    item: int,
    last_input: int,
) -> None:
    """Run everything behind the entry layer, whose spikes are in place and end at `last_input`."""
    steps = recording.spikes.shape[1]
    for tile in range(program.n_entry_tiles, len(program.tiles.first) - 1):
        run_tile(program, tile, scratch, spikes, steps, last_input)
    output = recording.output[item]
    deliver_spikes(program.readout, 0, spikes, output, output.shape[1], None)
    record_spikes(program.tiles, recording, item, spikes)


@kernel
def run_currents(
    program: Program,
    entry: Entry,
    currents: np.ndarray,
    scratch: Scratch,
    spikes: Spikes,
    recording: Recording,
) -> None:
    tiles, steps = program.tiles, recording.spikes.shape[1]
    for item in range(len(currents)):
        for tile in range(program.n_entry_tiles):
            first = tiles.first[tile]
            # The entry layer's synapse never decays, so it holds what the first step gives it.
            for neuron in range(first, tiles.first[tile + 1]):
                entry.scratch.drive[neuron - first] = entry.gain[neuron] * currents[item, neuron]
            n_words = integrate(
                program, entry.cells, tile, entry.scratch, 0, steps, False, spikes.words
            )
            spikes.bounds[tile + 1] = collect_spikes(spikes, n_words, spikes.bounds[tile])
        respond(program, scratch, spikes, recording, item, steps - 1)


@kernel
def run_spike_trains(
    program: Program, trains: SpikeTrains, scratch: Scratch, spikes: Spikes, recording: Recording
) -> None:
    for item in range(len(trains.start)):
        start = given = trains.start[item]
        last_input = 0
        for tile in range(program.n_entry_tiles):
            first, last = program.tiles.first[tile], program.tiles.first[tile + 1]
            while given < trains.stop[item] and trains.neuron[given] < last:
                spikes.step[given - start] = trains.step[given]
                spikes.neuron[given - start] = trains.neuron[given] - first
                last_input = max(last_input, int(trains.step[given]))
                given += 1
            spikes.bounds[tile + 1] = given - start
        respond(program, scratch, spikes, recording, item, last_input)
