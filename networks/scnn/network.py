"""The running form of the CNN, in which each pool is folded into the connection after it."""

from typing import Any

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit, add_layer
from foveal.networks.scnn.parameters import NEURONS, Parameters, Shape


def fold_kernel(kernel: np.ndarray) -> np.ndarray:
    """The 6x6 kernel of stride 2 that equals a 2x2 average pool followed by a 3x3 `kernel`."""
    return kernel.repeat(2, axis=0).repeat(2, axis=1) / 4


def fold_readout(readout: np.ndarray, shape: Shape) -> np.ndarray:
    """The matrix over a layer's neurons that equals a 2x2 average pool followed by `readout`."""
    rows, columns, channels = shape
    pooled = readout.reshape(-1, rows // 2, columns // 2, channels)
    spread = pooled.repeat(2, axis=1).repeat(2, axis=2) / 4
    padded = np.pad(spread, [(0, 0), (0, rows % 2), (0, columns % 2), (0, 0)])
    return padded.reshape(len(readout), -1)


def add_input(parameters: Parameters) -> tuple[nengo.Node, nengo.Ensemble]:
    """Add the input node, and the layer that turns its values into spikes."""
    shape = parameters.input_shape
    node = nengo.Node(np.zeros(np.prod(shape)), label="image")
    layer = add_layer("input", NEURONS[parameters.neuron], parameters.input_gain, np.ones(shape))
    nengo.Connection(node, layer.neurons, synapse=None)
    return node, layer


def running_circuit(parameters: Parameters) -> Circuit:
    """The network as every backend runs it.

    The network's attributes `input`, `output` and `probe` are the node that takes an encoded
    image, the node that has a value per class, and a probe on that.
    """
    with nengo.Network(label="spiking CNN", seed=0) as network:
        network.input, layer = add_input(parameters)
        source, shape = layer.neurons, parameters.input_shape
        for k, (kernel, bias) in enumerate(zip(parameters.kernels, parameters.biases, strict=True)):
            # Nengo warns unless an input of 1 makes every neuron fire. The weights undo this gain.
            gain = 2 + max(0.0, -float(bias.min()))
            if k:
                source, shape = _even_part(source, shape)
            convolution = nengo.Convolution(
                len(bias),
                shape,
                kernel_size=(6, 6) if k else (3, 3),
                strides=(2, 2) if k else (1, 1),
                padding="same",
                init=(fold_kernel(kernel) if k else kernel) / gain,
            )
            shape = parameters.shapes[k]
            name, neuron = parameters.layers[k + 1], NEURONS[parameters.neuron]
            layer = add_layer(name, neuron, gain, np.broadcast_to(bias, shape))
            nengo.Connection(
                source, layer.neurons, transform=convolution, synapse=parameters.synapse
            )
            source = layer.neurons

        network.output = nengo.Node(size_in=len(parameters.readout), label="classes")
        readout = fold_readout(parameters.readout, shape)
        nengo.Connection(source, network.output, transform=readout, synapse=None)
        network.probe = nengo.Probe(network.output)
    return Circuit(network, network.input, network.output)


def _even_part(neurons: Any, shape: Shape) -> tuple[Any, Shape]:
    """Leave out an odd last row or column, as a pool does."""
    even = (shape[0] // 2 * 2, shape[1] // 2 * 2, shape[2])
    if even == shape:
        return neurons, shape
    return neurons[np.arange(neurons.size_out).reshape(shape)[: even[0], : even[1]].ravel()], even
