"""The neuron models of the engine, each with its synapse.

A model is two named tuples, of constants and of state, and a function that advances the state by
one step. Outside the kernel the fields are arrays over the neurons; inside it they are lanes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import nengo
import numpy as np
from foveal.hardware.graph import Layer, refuse
from foveal.hardware.jit.compiling import inline
from foveal.hardware.jit.lanes import Value, at_least, where
from foveal.hardware.neurons import QuantizedLIF, quantized_lif_step
from numba.extending import overload

STATES: dict[type, Any] = {}
STEPS: dict[type, Callable[..., Any]] = {}
"""The state tuple and the function of each model."""


def advance(cell: Any, state: Any, drive: Value) -> tuple[Any, Value]:
    """The next state, given what spikes have delivered for this step; and who spiked."""
    return STEPS[type(cell)](cell, state, drive)


@overload(advance, strict=False, jit_options={"forceinline": True, "_nrt": False})
def _compile_advance(cell: Any, state: Any, drive: Any) -> Any:
    return STEPS[cell.instance_class]


def model(constants: type, state: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register the decorated function as `advance` for one model."""

    def register(step: Callable[..., Any]) -> Callable[..., Any]:
        STATES[constants], STEPS[constants] = state, step
        return step

    return register


class QuantizedCell(NamedTuple):
    bias: Value
    synapse_decay: Value
    leak: Value
    pause: Value
    floor: Value


class QuantizedState(NamedTuple):
    current: Value
    voltage: Value
    refractory: Value


@model(QuantizedCell, QuantizedState)
def advance_quantized(cell: QuantizedCell, state: QuantizedState, drive: Value) -> Any:
    current = cell.synapse_decay * state.current + drive
    spiked, voltage, refractory = quantized_lif_step(
        cell.bias + current, state.voltage, state.refractory, cell.leak, cell.pause, cell.floor
    )
    return QuantizedState(current, voltage, refractory), spiked


class LIFCell(NamedTuple):
    bias: Value
    synapse_decay: Value
    leak: Value
    pause: Value
    floor: Value


class LIFState(NamedTuple):
    current: Value
    voltage: Value
    refractory: Value
    first_leak: Value


@inline
def _lif_leak(cell: LIFCell, state: LIFState) -> Value:
    return where(state.refractory > 1, 0, where(state.refractory > 0, state.first_leak, cell.leak))


@model(LIFCell, LIFState)
def advance_lif(cell: LIFCell, state: LIFState, drive: Value) -> Any:
    """`nengo.LIF`, which times its spikes within the step, without exponentials or logarithms.

    A refractory period of whole steps ends as far into a step as the spike came. The leak over
    the rest of that step is exactly the overshoot, (voltage - 1) / (current - 1).
    """
    current = cell.synapse_decay * state.current + drive
    total = cell.bias + current
    voltage = state.voltage + _lif_leak(cell, state) * (total - state.voltage)
    spiked = voltage > 1
    following = LIFState(
        current,
        where(spiked, 0, at_least(voltage, cell.floor)),
        where(spiked, cell.pause, state.refractory - 1),
        where(spiked, (voltage - 1) / (total - 1), state.first_leak),
    )
    return following, spiked


def _quantized_constants(layer: Layer, dt: float) -> tuple[float, ...]:
    return layer.neuron.leak(dt), layer.neuron.pause(dt), layer.neuron.min_voltage


def _lif_constants(layer: Layer, dt: float) -> tuple[float, ...]:
    neuron = layer.neuron
    pause = round(neuron.tau_ref / dt)
    if not np.isclose(pause, neuron.tau_ref / dt):
        refuse(layer, f"has a refractory period that is no multiple of the {dt} s step")
    return -np.expm1(-dt / neuron.tau_rc), pause, neuron.min_voltage


FLOAT_CELLS: dict[type, tuple[Any, Callable[[Layer, float], tuple[float, ...]]]] = {
    QuantizedLIF: (QuantizedCell, _quantized_constants),
    nengo.LIF: (LIFCell, _lif_constants),
}
"""For each type of neuron, its cell, and the constants that follow the bias and the synapse."""
