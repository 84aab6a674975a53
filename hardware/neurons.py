"""The default neuron: a leaky integrate-and-fire neuron with Loihi's dynamics."""

from typing import ClassVar

import nengo
import numpy as np
from foveal.hardware.jit.compiling import inline
from foveal.hardware.jit.lanes import Value, at_least, where

DECAY_LEVELS = 2**12 - 1


@inline
def quantized_lif_step(
    current: Value, voltage: Value, refractory: Value, leak: Value, pause: Value, floor: Value
) -> tuple[Value, Value, Value]:
    """One step. Returns whether it spiked, the voltage, and the refractory steps left."""
    voltage = where(refractory > 0, 0, voltage + leak * (current - voltage))
    spiked = voltage > 1
    voltage = where(spiked, 0, at_least(voltage, floor))
    return spiked, voltage, where(spiked, pause, refractory - 1)


class QuantizedLIF(nengo.LIF):
    """A LIF neuron whose spikes fall on whole steps and whose leak has 12 bits, as on Loihi.

    It spikes as ``nengo_loihi.LoihiLIF`` does, but needs neither NengoLoihi nor TensorFlow.
    Under NengoDL it trains with its stepped rates forward and a soft LIF's slope backward.
    """

    state: ClassVar = {
        "voltage": nengo.dists.Choice([0]),
        "refractory_steps": nengo.dists.Choice([0]),
    }

    def leak(self, dt: float) -> float:
        """The part of the way to the input current that the voltage goes in one step."""
        return round(-np.expm1(-dt / self.tau_rc) * DECAY_LEVELS) / DECAY_LEVELS

    def pause(self, dt: float) -> int:
        """The refractory period, in steps."""
        return round(self.tau_ref / dt)

    def rates(
        self, x: np.ndarray, gain: np.ndarray, bias: np.ndarray, dt: float = 0.001
    ) -> np.ndarray:
        excess = self.current(x, gain, bias) - 1
        rates = np.zeros_like(excess)
        rise = np.ceil(np.log1p(1 / excess[excess > 0]) / -np.log1p(-self.leak(dt)))
        rates[excess > 0] = self.amplitude / (dt * (rise + self.pause(dt)))
        return rates

    def step(
        self,
        dt: float,
        J: np.ndarray,
        output: np.ndarray,
        voltage: np.ndarray,
        refractory_steps: np.ndarray,
    ) -> None:
        spiked, voltage[:], refractory_steps[:] = quantized_lif_step(
            J, voltage, refractory_steps, self.leak(dt), self.pause(dt), self.min_voltage
        )
        np.multiply(spiked, self.amplitude / dt, out=output)
