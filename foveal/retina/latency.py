"""The rank code in time: each cell spikes once, and the stronger it is, the earlier."""

import numpy as np

from foveal.hardware.jit.compiling import kernel


def rank_spikes(values: np.ndarray, steps: int, floor: float) -> np.ndarray:
    """Spread the cells of each item of float32 `values` evenly over `steps`, strongest first.

    Returns an int64 for each value, in which bit t is set if that cell spikes at step t. Equal
    values spike together, at the earliest of their steps. Zeros stay silent, and so do values
    under the share `floor` of the item's largest.
    """
    flat = np.ascontiguousarray(values).reshape(len(values), -1)
    words = np.empty(flat.shape, np.int64)
    _spread(flat, np.sort(flat, axis=1), steps, np.float32(floor), words)
    return words.reshape(values.shape)


@kernel
def _spread(
    values: np.ndarray, ascending: np.ndarray, steps: int, floor: float, words: np.ndarray
) -> None:
    n_cells = values.shape[1]
    for item in range(len(values)):
        own, word = values[item], words[item]
        least, count = floor * ascending[item, -1], 0
        for cell in range(n_cells):
            word[cell] = (own[cell] >= least) & (own[cell] > 0)
            count += word[cell]
        for step in range(1, steps if count else 0):
            # Cells that are weaker than the last one of the earlier steps must wait a step more.
            last = ascending[item, n_cells - (step * count + steps - 1) // steps]
            for cell in range(n_cells):
                word[cell] <<= own[cell] < last
