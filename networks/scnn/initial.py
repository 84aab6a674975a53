"""Starting weights that put every channel near its threshold on the data at hand."""

import numpy as np
from foveal.networks.scnn.parameters import NEURONS, Parameters, layer_shapes
from numpy.lib.stride_tricks import sliding_window_view

CURRENT_SPREAD = 1.0
"""The standard deviation of a channel's current, whose mean starts at the threshold."""


def initial_parameters(
    inputs: np.ndarray,
    n_classes: int,
    *,
    filters: tuple[int, ...],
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
    _, rows, columns, channels = inputs.shape
    shapes = layer_shapes((rows, columns, channels), filters)

    def activity(current: np.ndarray) -> np.ndarray:
        return (
            NEURONS[neuron].rates(current.ravel(), np.ones(1), np.zeros(1)).reshape(current.shape)
        )

    kernels, biases = [], []
    source = activity(1 + input_gain * inputs)
    for rows, columns, n_filters in shapes[:-1]:
        kernel = rng.standard_normal((3, 3, source.shape[3], n_filters))
        padded = np.pad(source, [(0, 0), (1, 1), (1, 1), (0, 0)])
        windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
        current = np.tensordot(windows, kernel, axes=([4, 5, 3], [0, 1, 2]))
        scale = CURRENT_SPREAD / np.maximum(current.std(axis=(0, 1, 2)), 0.1)
        bias = np.minimum(1 - scale * current.mean(axis=(0, 1, 2)), 1)
        kernels.append((kernel * scale).astype(np.float32))
        biases.append(bias.astype(np.float32))
        even = activity(current * scale + bias)[:, : rows // 2 * 2, : columns // 2 * 2]
        source = even.reshape(-1, rows // 2, 2, columns // 2, 2, n_filters).mean(axis=(2, 4))

    n_units = source[0].size
    readout = (rng.standard_normal((n_classes, n_units)) / np.sqrt(n_units)).astype(np.float32)
    return Parameters(inputs.shape[1:], neuron, input_gain, tuple(kernels), tuple(biases), readout)
