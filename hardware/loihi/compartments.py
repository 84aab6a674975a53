"""Loihi's compartment, in its own integer arithmetic, as a model for our engine."""

from typing import Any, NamedTuple

from hardware.fast.cells import model
from hardware.lanes import Value, at_least, at_most, inline, where

DECAY_BITS = 12
INPUT_BITS = 21
CURRENT_BITS = 23
"""Not counting the sign."""


class Compartment(NamedTuple):
    bias: Value
    current_kept: Value
    voltage_kept: Value
    """What survives a step, in 4096ths."""
    threshold: Value
    floor: Value
    ceiling: Value
    pause: Value


class CompartmentState(NamedTuple):
    current: Value
    voltage: Value
    refractory: Value


@inline
def decay(value: Value, kept: Value) -> Value:
    """``value * kept / 4096`` rounded towards zero, in two halves that each fit 32 bits."""
    low = (value & 4095) * kept
    return (value >> DECAY_BITS) * kept + (where(value < 0, low + 4095, low) >> DECAY_BITS)


@inline
def wrap(value: Value, bits: int) -> Value:
    return value << (31 - bits) >> (31 - bits)


@inline
def update(cell: Any, state: Any, drive: Value) -> tuple[CompartmentState, Value, Value]:
    """The next state, who spiked, and something other than zero where a register overflowed."""
    arrived = wrap(drive, INPUT_BITS)
    summed = decay(state.current, cell.current_kept) + arrived
    current = wrap(summed, CURRENT_BITS)
    biased = wrap(current + cell.bias, CURRENT_BITS)
    overflow = (arrived ^ drive) | (current ^ summed) | (biased ^ (current + cell.bias))

    voltage = decay(state.voltage, cell.voltage_kept) + biased
    voltage = where(state.refractory > 0, 0, at_most(at_least(voltage, cell.floor), cell.ceiling))
    spiked = voltage > cell.threshold
    refractory = where(spiked, cell.pause, state.refractory - 1)
    return CompartmentState(current, where(spiked, 0, voltage), refractory), spiked, overflow


@model(Compartment, CompartmentState)
def advance_compartment(cell: Compartment, state: CompartmentState, drive: Value) -> Any:
    following, spiked, _ = update(cell, state, drive)
    return following, spiked


class WatchedCompartment(NamedTuple):
    """The same, at a little more cost, with a state that remembers any overflow."""

    bias: Value
    current_kept: Value
    voltage_kept: Value
    threshold: Value
    floor: Value
    ceiling: Value
    pause: Value


class WatchedState(NamedTuple):
    current: Value
    voltage: Value
    refractory: Value
    overflow: Value


@model(WatchedCompartment, WatchedState)
def advance_watched(cell: WatchedCompartment, state: WatchedState, drive: Value) -> Any:
    (current, voltage, refractory), spiked, overflow = update(cell, state, drive)
    return WatchedState(current, voltage, refractory, state.overflow | overflow), spiked
