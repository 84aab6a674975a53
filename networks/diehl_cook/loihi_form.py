"""The frozen, current-based form, for Loihi has no conductances or adaptive thresholds."""

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit, add_layer
from foveal.hardware.neurons import QuantizedLIF
from foveal.networks.diehl_cook.network import EXCITATORY, add_relay
from foveal.networks.diehl_cook.neurons import REST, THRESHOLD, ConductanceLIF

DT = 0.001
INHIBITION = 1.0
"""What a spike takes from every other neuron's voltage, in thresholds."""
WEIGHT_LEVELS = 255
"""A core's weights are whole multiples of its largest, the inhibition, over this."""
GAIN = 2.0
"""Nengo warns unless an input of 1 makes the neurons fire. The weights undo it."""


def loihi_circuit(weights: np.ndarray, theta: np.ndarray) -> Circuit:
    """Voltages run from 0 at rest to 1 at each neuron's own threshold."""
    original = ConductanceLIF()
    neuron = QuantizedLIF(original.tau_m, original.tau_ref, min_voltage=-1)
    # A conductance pushes as hard as the voltage is far from 0 mV. Take that near the threshold,
    # where the race between neurons is decided.
    climb = np.maximum(THRESHOLD + theta - REST, 1)
    gain = (-REST - 0.75 * climb) / climb
    jumps = weights * (gain * original.tau_ge / original.tau_m)[:, None]
    per_jump = DT / neuron.leak(DT) / GAIN
    with nengo.Network(label="Diehl-Cook for Loihi", seed=0) as network:
        network.input, relay = add_relay(weights.shape[1])
        neurons = add_layer(EXCITATORY, neuron, GAIN, np.zeros(len(weights))).neurons
        excitation = _on_levels(jumps, INHIBITION / WEIGHT_LEVELS) * per_jump
        nengo.Connection(relay.neurons, neurons, transform=excitation, synapse=None)
        inhibition = (np.eye(len(weights)) - 1) * INHIBITION * per_jump
        nengo.Connection(neurons, neurons, transform=inhibition, synapse=0)
    return Circuit(network, network.input, dt=DT)


def _on_levels(jumps: np.ndarray, level: float) -> np.ndarray:
    """Round to what Loihi can store, passing each error on to the next input.

    Only a few levels are left for these weights, and plain rounding would shift each neuron's sum.
    """
    return np.diff(np.rint(np.cumsum(jumps / level, axis=1)), axis=1, prepend=0) * level
