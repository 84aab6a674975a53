"""Plain, slow versions of tuned code."""

import numpy as np
from scipy.signal import fftconvolve

from foveal.retina import CELLS


def plain_focal(image, cells, n_spikes):
    """Fire the strongest unfired cell, subtract its kernel from the image, and filter again."""
    kernels = [CELLS[name].kernel for name in cells]
    margin, (rows, columns) = max(map(len, kernels)) // 2, image.shape
    residual = np.pad(image - image.mean(), margin)
    unfired = np.zeros((len(cells), rows, columns), bool)
    for name, grid in zip(cells, unfired, strict=True):
        grid[(slice(None, None, 3), slice(None, None, 5)) if "parasol" in name else ...] = True

    def around(top, left, height, width, kernel):
        top, left = top + margin - len(kernel) // 2, left + margin - len(kernel) // 2
        return residual[top : top + height + len(kernel) - 1, left : left + width + len(kernel) - 1]

    order, values, energies = [], [], [np.sum(residual**2)]
    for _ in range(n_spikes):
        responses = np.array(
            [fftconvolve(around(0, 0, rows, columns, k), k, "valid") for k in kernels]
        )
        order.append(int(np.argmax(np.where(unfired, responses, -np.inf))))
        kind, row, column = np.unravel_index(order[-1], unfired.shape)
        values.append(responses[kind, row, column])
        unfired[kind, row, column] = False
        around(row, column, 1, 1, kernels[kind])[:] -= values[-1] * kernels[kind]
        energies.append(np.sum(residual**2))
    return order, values, energies
