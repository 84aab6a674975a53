"""Starting weights that put every channel near its threshold on the data at hand."""

import functools
import math
from typing import Any

import numpy as np
from foveal.networks.scnn.layers import Stage, stages
from foveal.networks.scnn.parameters import TAU_RC, Parameters, average_pool, make_neuron
from foveal.networks.scnn.recipe import Recipe
from numpy.lib.stride_tricks import sliding_window_view

INPUT_CURRENT = 6.0
"""What a typical input gives its neuron. Less makes the first spikes late and few."""


def initial_parameters(
    inputs: np.ndarray,
    n_classes: int,
    layers: str,
    recipe: Recipe,
    rng: np.random.Generator,
    **neuron: Any,
) -> Parameters:
    """Draw kernels at random, and scale them on a few encoded images (items, rows, columns, C).

    `neuron` is the `neuron`, `tau_rc` and `tau_ref` of the parameters.
    """
    neuron_type = make_neuron(**neuron)
    # Weighted by strength, so that a faint background does not count. It is 1/2 for a rank code.
    typical = 0.75 * np.square(inputs).sum(dtype=float) / inputs.sum(dtype=float)
    input_gain = float((INPUT_CURRENT - 1) / typical * neuron_type.tau_rc / TAU_RC)
    *hidden, last = stages(layers, shape := inputs.shape[1:], n_classes)

    def activity(current: np.ndarray) -> np.ndarray:
        return neuron_type.rates(current.ravel(), np.ones(1), np.zeros(1)).reshape(current.shape)

    kernels, biases = [], []
    source = activity(1 + input_gain * inputs)
    for stage in hidden:
        kernel = rng.standard_normal(stage.kernel_shape, np.float32)
        current = _convolve(stage, average_pool(source, stage.source, stage.pool), kernel)
        scale = recipe.spread / np.maximum(current.std(axis=(0, 1, 2)), 0.1)
        bias = np.minimum(1 - scale * current.mean(axis=(0, 1, 2)), recipe.max_bias)
        kernels.append(kernel * scale)
        biases.append(bias)
        source = activity(current * scale + bias)
    return Parameters(
        shape,
        layers,
        input_gain=input_gain,
        kernels=tuple(kernels),
        biases=tuple(biases),
        readout=initial_readout(last, recipe, rng),
        **neuron,
    )


def initial_readout(stage: Stage, recipe: Recipe, rng: np.random.Generator) -> np.ndarray:
    n_units = math.prod(stage.pooled)
    # Normalised layers learn quickly, and would first have to undo a read-out's random answers.
    scale = (0.03 if recipe.normalise else 1) / math.sqrt(n_units)
    return (scale * rng.standard_normal((stage.filters, n_units))).astype(np.float32)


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
