"""The Diehl-Cook equations in Brian2. It runs in a Python of its own, and prints JSON."""

import json
import sys

import numpy as np
from brian2 import (
    Network,
    NeuronGroup,
    SpikeGeneratorGroup,
    SpikeMonitor,
    Synapses,
    defaultclock,
    ms,
    prefs,
)

prefs.codegen.target = "numpy"
defaultclock.dt = 0.5 * ms

NEURON = """
dv/dt = ((-65 - v) - ge * v + gi * (-100 - v)) / (100 * ms) : 1 (unless refractory)
dge/dt = -ge / ms : 1
dgi/dt = -gi / (2 * ms) : 1
dtheta/dt = -theta / (1e7 * ms) : 1
"""
SYNAPSE = """
w : 1
dbefore/dt = -before / (20 * ms) : 1 (event-driven)
dafter1/dt = -after1 / (20 * ms) : 1 (event-driven)
dafter2/dt = -after2 / (40 * ms) : 1 (event-driven)
"""


def present(weights, theta, raster):
    n_neurons, n_inputs = weights.shape
    step, source = np.nonzero(raster)
    # Input spikes arrive before the membranes move, where Brian2's default is after.
    inputs = SpikeGeneratorGroup(n_inputs, source, step * defaultclock.dt, when="start")
    layer = NeuronGroup(
        n_neurons, NEURON, threshold="v > theta - 72", reset="v = -65; theta += 0.05",
        refractory=5 * ms, method="euler",
    )  # fmt: skip
    layer.v, layer.theta = -65, theta
    layer.run_regularly("v = clip(v, -100, 0)", when="after_groups")
    feed = Synapses(
        inputs, layer, SYNAPSE,
        on_pre="ge_post += w; w = clip(w - 0.001 * after1, 0, inf); before = 1",
        on_post="w += clip(0.1 * before * after2, 0, clip(1 - w, 0, 1)); after1 = 1; after2 = 1",
    )  # fmt: skip
    feed.pre.when = "before_groups"
    feed.connect()
    feed.w = weights[feed.j[:], feed.i[:]]
    rivals = Synapses(layer, layer, on_pre="gi_post += 17")
    rivals.connect("i != j")
    monitor = SpikeMonitor(layer)
    Network(inputs, layer, feed, rivals, monitor).run(len(raster) * defaultclock.dt, namespace={})

    learned = np.zeros_like(weights)
    learned[feed.j[:], feed.i[:]] = feed.w[:]
    return learned * 78 / learned.sum(axis=1, keepdims=True), layer.theta[:], monitor.count[:]


with np.load(sys.argv[1]) as given:
    weights, theta, counts = given["weights"], 20.0, []
    for raster in given["raster"]:
        weights, theta, count = present(weights, theta, raster)
        counts.append(count.tolist())
print(json.dumps({"weights": weights.tolist(), "theta": theta.tolist(), "counts": counts}))
