"""The neuron of networks that come from NIR."""

from __future__ import annotations

from typing import Any, ClassVar

import nengo
import numpy as np
from nengo.params import NumberParam


class EulerLIF(nengo.neurons.NeuronType):
    """NIR's IF, LIF and CubaLIF neurons, stepped by forward Euler, with a threshold of 1.

    A step keeps `current_retention` of the neuron's `own_current` and adds the input to it. It then
    keeps `retention` of the voltage and adds that current. A spike resets the voltage to 0.
    The two shares may differ from neuron to neuron, so they are kept as state that never changes.
    """

    state: ClassVar = {
        name: nengo.dists.Choice([0])
        for name in ("voltage", "own_current", "retention", "current_retention")
    }
    spiking = True
    min_voltage = NumberParam("min_voltage", high=0)
    amplitude = NumberParam("amplitude", low=0, low_open=True)

    def __init__(
        self, min_voltage: float = -np.inf, amplitude: float = 1, initial_state: Any = None
    ) -> None:
        super().__init__(initial_state)
        self.min_voltage = min_voltage
        self.amplitude = amplitude

    def max_rates_intercepts(self, gain: np.ndarray, bias: np.ndarray) -> tuple[Any, Any]:
        """Nengo asks for these, though nothing is decoded from such neurons."""
        return np.zeros_like(gain), np.zeros_like(bias)

    def step(
        self,
        dt: float,
        J: np.ndarray,
        output: np.ndarray,
        voltage: np.ndarray,
        own_current: np.ndarray,
        retention: np.ndarray,
        current_retention: np.ndarray,
    ) -> None:
        own_current[:] = current_retention * own_current + J
        voltage[:] = retention * voltage + own_current
        spiked = voltage > 1
        voltage[:] = np.where(spiked, 0, np.maximum(voltage, self.min_voltage))
        np.multiply(spiked, self.amplitude / dt, out=output)
