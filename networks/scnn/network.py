"""The running form of the CNN, in which each pool is folded into the connection after it."""

import numpy as np
from foveal.hardware.graph import Axis, Graph, Layer, Projection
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


def running_graph(parameters: Parameters) -> Graph:
    """The network as every backend runs it."""
    neuron, links = NEURONS[parameters.neuron], []
    layers = [Layer("input", parameters.input_shape, neuron, parameters.input_gain, bias=1)]
    for k, (kernel, bias) in enumerate(zip(parameters.kernels, parameters.biases, strict=True)):
        # Nengo warns unless an input of 1 makes every neuron fire. The weights undo this gain.
        gain, pool = 2 + max(0.0, -float(bias.min())), 2 if k else 1
        layers.append(Layer(parameters.layers[k + 1], parameters.shapes[k], neuron, gain, bias))
        down, across = (Axis.of(n * pool, 3 * pool, pool, "same") for n in parameters.shapes[k][:2])
        weights = (fold_kernel(kernel) if k else kernel) / gain
        links.append(
            Projection(layers[-2], layers[-1], weights, (down, across), parameters.synapse)
        )
    links.append(Projection(layers[-1], None, fold_readout(parameters.readout, layers[-1].shape)))
    return Graph(tuple(layers), tuple(links), name="spiking CNN")
