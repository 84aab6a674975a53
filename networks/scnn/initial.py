"""Starting weights that put every channel near its threshold on the data at hand."""

import functools
import math

import numpy as np
from foveal.networks.scnn.layers import Stage, stages
from foveal.networks.scnn.parameters import NEURONS, Parameters, average_pool
from numpy.lib.stride_tricks import sliding_window_view

CURRENT_SPREAD = 1.0
"""The standard deviation of a channel's current, whose mean starts at the threshold."""


def initial_parameters(
    inputs: np.ndarray,
    n_classes: int,
    *,
    layers: str,
    neuron: str,
    input_current: float,
    rng: np.random.Generator,
) -> Parameters:
    """Draw kernels at random, and scale them on a few encoded images (items, rows, columns, C).

    A typical input gives its neuron `input_current`, whatever the encoder's scale.
    """
    # Weighted by strength, so that a faint background does not count. It is 1/2 for a rank code.
    typical = 0.75 * np.square(inputs).sum(dtype=float) / inputs.sum(dtype=float)
    input_gain = float((input_current - 1) / typical)
    *hidden, last = stages(layers, inputs.shape[1:], n_classes)

    def activity(current: np.ndarray) -> np.ndarray:
        return (
            NEURONS[neuron].rates(current.ravel(), np.ones(1), np.zeros(1)).reshape(current.shape)
        )

    kernels, biases = [], []
    source = activity(1 + input_gain * inputs)
    for stage in hidden:
        kernel = rng.standard_normal(stage.kernel_shape, np.float32)
        current = _convolve(stage, average_pool(source, stage.source, stage.pool), kernel)
        scale = CURRENT_SPREAD / np.maximum(current.std(axis=(0, 1, 2)), 0.1)
        bias = np.minimum(1 - scale * current.mean(axis=(0, 1, 2)), 1)
        kernels.append(kernel * scale)
        biases.append(bias)
        source = activity(current * scale + bias)

    n_units = math.prod(last.pooled)
    readout = (rng.standard_normal((n_classes, n_units)) / np.sqrt(n_units)).astype(np.float32)
    shape = inputs.shape[1:]
    return Parameters(shape, layers, neuron, input_gain, tuple(kernels), tuple(biases), readout)


def _convolve(stage: Stage, source: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    margins = [(axis.padding, axis.overhang - axis.padding) for axis in stage.axes]
    padded = np.pad(source, [(0, 0), *margins, (0, 0)])
    windows = sliding_window_view(padded, kernel.shape[:2], axis=(1, 2))
    # A row of the kernel at a time, since the windows are copied as they are multiplied.
    rows = np.moveaxis(windows[:, :: stage.stride, :: stage.stride], 4, 0)
    products = (
        np.tensordot(*pair, axes=([4, 3], [0, 1])) for pair in zip(rows, kernel, strict=True)
    )
    return functools.reduce(np.add, products)
