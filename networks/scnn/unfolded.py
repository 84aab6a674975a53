"""The training form of the CNN: its pools stand apart, so that weights are not repeated."""

import math
from dataclasses import dataclass
from typing import Any

import nengo
import numpy as np
from foveal.hardware.portable.writing import add_layer
from foveal.networks.scnn.layers import Stage
from foveal.networks.scnn.parameters import Parameters


class AveragePool(nengo.Convolution):
    """A stage's pool, as a convolution that any simulator can run."""

    def __init__(self, stage: Stage) -> None:
        channels, window = stage.source[2], (stage.pool, stage.pool)
        kernel = np.broadcast_to(np.eye(channels) / stage.pool**2, (*window, channels, channels))
        super().__init__(channels, stage.source, kernel_size=window, strides=window, init=kernel)


@dataclass(frozen=True)
class Unfolded:
    """The network, the connections that learn, and probes on what the loss needs."""

    network: nengo.Network
    input: nengo.Node
    kernels: list[nengo.Connection]
    readout: nengo.Connection
    logits: nengo.Probe
    activities: list[nengo.Probe]


def unfold(parameters: Parameters) -> Unfolded:
    """Build the network without synapses, so that as rates it answers in a single step."""
    neuron, (*hidden, last) = parameters.neuron_type, parameters.stages
    kernels, activities = [], []
    with nengo.Network(label="spiking CNN, unfolded", seed=0) as network:
        image = nengo.Node(np.zeros(math.prod(parameters.input_shape)), label="image")
        source = add_layer("input", neuron, parameters.input_gain, np.ones(image.size_out)).neurons
        nengo.Connection(image, source, synapse=None)
        for stage, kernel, bias in zip(hidden, parameters.kernels, parameters.biases, strict=True):
            convolution = nengo.Convolution(
                stage.filters,
                stage.pooled,
                kernel_size=kernel.shape[:2],
                strides=(stage.stride, stage.stride),
                padding="valid" if stage.is_dense else "same",
                init=kernel,
            )
            pooled = _pooled(source, stage)
            source = add_layer(stage.name, neuron, 1, np.broadcast_to(bias, stage.shape)).neurons
            kernels.append(nengo.Connection(pooled, source, transform=convolution, synapse=None))
            activities.append(nengo.Probe(source))

        classes = nengo.Node(size_in=last.filters, label="classes")
        pooled = _pooled(source, last)
        readout = nengo.Connection(pooled, classes, transform=parameters.readout, synapse=None)
        logits = nengo.Probe(classes)
    return Unfolded(network, image, kernels, readout, logits, activities)


def _pooled(neurons: Any, stage: Stage) -> Any:
    if stage.pool == 1:
        return neurons
    node = nengo.Node(size_in=math.prod(stage.pooled), label=f"pool before {stage.name}")
    nengo.Connection(neurons, node, transform=AveragePool(stage), synapse=None)
    return node
