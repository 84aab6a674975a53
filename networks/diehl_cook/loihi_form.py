"""The frozen, current-based form, for Loihi has no conductances or adaptive thresholds."""

from dataclasses import replace

import nengo
import numpy as np
from foveal.hardware.graph import Graph, Layer, Projection
from foveal.hardware.neurons import QuantizedLIF
from foveal.networks.diehl_cook.network import EXCITATORY
from foveal.networks.diehl_cook.neurons import REST, THRESHOLD, ConductanceLIF

DT = 0.001
INHIBITION = 1.0
"""What a spike takes from every other neuron's voltage, in thresholds."""
WEIGHT_LEVELS = 255
"""A core's weights are whole multiples of its largest, the inhibition, over this."""
GAIN = 2.0
"""Nengo warns unless an input of 1 makes the neurons fire. The weights undo it."""


def loihi_graph(weights: np.ndarray, theta: np.ndarray) -> Graph:
    """Voltages run from 0 at rest to 1 at each neuron's own threshold."""
    original = ConductanceLIF()
    neuron = QuantizedLIF(original.tau_m, original.tau_ref, min_voltage=-1)
    # A conductance pushes as hard as the voltage is far from 0 mV. Take that near the threshold,
    # where the race between neurons is decided.
    climb = np.maximum(THRESHOLD + theta - REST, 1)
    gain = (-REST - 0.75 * climb) / climb
    jumps = weights * (gain * original.tau_ge / original.tau_m)[:, None]
    per_jump = DT / neuron.leak(DT) / GAIN
    excitation = _on_levels(jumps, INHIBITION / WEIGHT_LEVELS) * per_jump
    inhibition = (np.eye(len(weights)) - 1) * INHIBITION * per_jump
    relay = Layer("input", (1, 1, weights.shape[1]), nengo.RectifiedLinear(), gain=1, bias=0)
    neurons = Layer(EXCITATORY, (1, 1, len(weights)), neuron, GAIN, bias=0)
    links = Projection(relay, neurons, excitation), Projection(neurons, neurons, inhibition, tau=0)
    return Graph((relay, neurons), links, DT, "Diehl-Cook network for Loihi")


def _on_levels(jumps: np.ndarray, level: float) -> np.ndarray:
    """Round to what Loihi can store, passing each error on to the next input.

    Only a few levels are left for these weights, and plain rounding would shift each neuron's sum.
    """
    return np.diff(np.rint(np.cumsum(jumps / level, axis=1)), axis=1, prepend=0) * level


def with_readout(graph: Graph, table: np.ndarray) -> Graph:
    """For a board, which cannot record each neuron: the evidence, and lastly a count of the spikes.

    Only the ratios of the evidence matter, so it is scaled to use all the bits of a weight.
    """
    weights = np.vstack([table.T / (table.max() or 1), np.ones(len(table))]) * DT
    link = Projection(graph.layers[-1], None, weights)
    return replace(graph, projections=(*graph.projections, link))
