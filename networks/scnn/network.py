"""The running form of the CNN. Loihi cannot pool, so each pool is folded into the next weights."""

import nengo
import numpy as np
from foveal.hardware.graph import Graph, Layer, Projection
from foveal.hardware.portable.convolution import Axis
from foveal.networks.scnn.layers import Stage
from foveal.networks.scnn.parameters import AMPLITUDE, DT, Parameters


def running_graph(parameters: Parameters) -> Graph:
    """The network as every backend runs it."""
    neuron, (*hidden, last) = parameters.neuron_type, parameters.stages
    layers = [_input_layer(parameters)]
    links: list[Projection] = []
    for stage, kernel, bias in zip(hidden, parameters.kernels, parameters.biases, strict=True):
        # Nengo warns unless an input of 1 makes every neuron fire. The weights undo this gain.
        gain = 2 + max(0.0, -float(bias.min()))
        layers.append(Layer(stage.name, stage.shape, neuron, gain, bias))
        if stage.is_dense and stage.source[:2] == (1, 1):
            weights, axes = fold_matrix(stage, kernel), None
        else:
            # Even a dense layer is best run as a convolution. On Loihi it then takes an axon for
            # each pixel and not for each neuron, and the weights that a pool repeats are shared.
            weights, axes = fold_kernel(stage, kernel)
        tau = parameters.synapse if links else parameters.input_synapse or parameters.synapse
        links.append(Projection(layers[-2], layers[-1], weights / gain, axes, tau, stage.pool))
    readout = fold_matrix(last, parameters.readout.T)
    links.append(Projection(layers[-1], None, readout, tau=0 if parameters.output_delay else None))
    return Graph(tuple(layers), tuple(links), DT, "spiking CNN")


def _input_layer(parameters: Parameters) -> Layer:
    if parameters.takes_spikes:
        relay = nengo.RectifiedLinear(amplitude=AMPLITUDE)
        return Layer("input", parameters.input_shape, relay, gain=1, bias=0)
    neuron = parameters.neuron_type
    return Layer("input", parameters.input_shape, neuron, parameters.input_gain, bias=1)


def fold_kernel(stage: Stage, kernel: np.ndarray) -> tuple[np.ndarray, tuple[Axis, Axis]]:
    """The one convolution that equals the stage's pool followed by its `kernel`."""
    pool, margins, axes = stage.pool, [], []
    for axis in stage.axes:
        # Where the padding is uneven, zeros before the kernel keep it in line with the pool.
        lead = (pool - 1) * (axis.overhang % 2)
        margins.append((lead, 0))
        axes.append(
            Axis(axis.n_in * pool, axis.n_out, axis.width * pool + lead, axis.stride * pool)
        )
    return np.pad(_spread(kernel, pool), [*margins, (0, 0), (0, 0)]), (axes[0], axes[1])


def fold_matrix(stage: Stage, weights: np.ndarray) -> np.ndarray:
    """The matrix (filters, source neurons) that equals a dense stage's pool and `weights`."""
    spread = _spread(weights.reshape(stage.kernel_shape), stage.pool)
    dropped = [(0, side % stage.pool) for side in stage.source[:2]]
    return np.pad(spread, [*dropped, (0, 0), (0, 0)]).reshape(-1, stage.filters).T


def _spread(kernel: np.ndarray, pool: int) -> np.ndarray:
    return kernel.repeat(pool, axis=0).repeat(pool, axis=1) / pool**2
