"""The training form of the CNN: its pools stand apart, so that weights are not repeated."""

from dataclasses import dataclass

import nengo
import numpy as np
from foveal.hardware.circuit import add_layer
from foveal.networks.scnn.parameters import NEURONS, Parameters, Shape


class AveragePool(nengo.Convolution):
    """A 2x2 average pool, as a convolution that any simulator can run."""

    def __init__(self, input_shape: Shape) -> None:
        channels = input_shape[2]
        kernel = np.broadcast_to(np.eye(channels) / 4, (2, 2, channels, channels))
        super().__init__(channels, input_shape, kernel_size=(2, 2), strides=(2, 2), init=kernel)


class ChannelBias(nengo.Convolution):
    """One bias per channel, as a 1x1 convolution of an image of ones."""

    def __init__(self, bias: np.ndarray, shape: Shape) -> None:
        kernel = bias.reshape(1, 1, 1, -1)
        super().__init__(len(bias), (*shape[:2], 1), kernel_size=(1, 1), init=kernel)


@dataclass(frozen=True)
class Unfolded:
    """The network, the connections that learn, and probes on what the loss needs."""

    network: nengo.Network
    input: nengo.Node
    kernels: list[nengo.Connection]
    biases: list[nengo.Connection]
    readout: nengo.Connection
    logits: nengo.Probe
    activities: list[nengo.Probe]


def unfold(parameters: Parameters) -> Unfolded:
    """Build the network without synapses, so that as rates it answers in a single step."""
    kernels, biases, activities = [], [], []
    with nengo.Network(label="spiking CNN, unfolded", seed=0) as network:
        image = nengo.Node(np.zeros(np.prod(parameters.input_shape)), label="image")
        bias = np.ones(parameters.input_shape)
        layer = add_layer("input", NEURONS[parameters.neuron], parameters.input_gain, bias)
        nengo.Connection(image, layer.neurons, synapse=None)
        source, source_shape = layer.neurons, parameters.input_shape
        for k, (kernel, bias) in enumerate(zip(parameters.kernels, parameters.biases, strict=True)):
            shape = parameters.shapes[k]
            neuron = NEURONS[parameters.neuron]
            neurons = add_layer(parameters.layers[k + 1], neuron, 1, np.zeros(shape)).neurons
            convolution = nengo.Convolution(len(bias), source_shape, padding="same", init=kernel)
            kernels.append(nengo.Connection(source, neurons, transform=convolution, synapse=None))
            ones = nengo.Node(np.ones(shape[0] * shape[1]), label=f"ones{k + 1}")
            transform = ChannelBias(bias, shape)
            biases.append(nengo.Connection(ones, neurons, transform=transform, synapse=None))
            activities.append(nengo.Probe(neurons))

            pool = AveragePool(shape)
            source = nengo.Node(size_in=pool.size_out, label=f"pool{k + 1}")
            source_shape = pool.output_shape.shape
            nengo.Connection(neurons, source, transform=pool, synapse=None)

        classes = nengo.Node(size_in=len(parameters.readout), label="classes")
        readout = nengo.Connection(source, classes, transform=parameters.readout, synapse=None)
        logits = nengo.Probe(classes)
    return Unfolded(network, image, kernels, biases, readout, logits, activities)
