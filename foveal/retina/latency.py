"""The rank code in time: each cell spikes once, and the stronger it is, the earlier."""

import numpy as np

from foveal.hardware.jit.compiling import kernel

SMALLEST = np.finfo(np.float32).tiny


def rank_spikes(values: np.ndarray, steps: int, floor: float, least: float = 0) -> np.ndarray:
    """Spread the cells of each item of float32 `values` evenly over `steps`, strongest first.

    Returns an int64 for each value, in which bit t is set if that cell spikes at step t. Equal
    values spike together, at the earliest of their steps. A value spikes only if it is positive,
    reaches `least`, and reaches the share `floor` of the item's largest.
    """
    flat = np.ascontiguousarray(values).reshape(len(values), -1)
    bounds = np.maximum(np.float32(floor) * flat.max(axis=1), max(np.float32(least), SMALLEST))
    firing = np.zeros_like(flat)
    most = _gather(flat, bounds, firing)
    words = np.empty(flat.shape, np.int64)
    _spread(flat, bounds, np.sort(firing[:, :most], axis=1), steps, words)
    return words.reshape(values.shape)


@kernel
def _gather(values: np.ndarray, bounds: np.ndarray, firing: np.ndarray) -> int:
    """Move the values that spike to the front, so that the others need no sorting."""
    most = 0
    for item in range(len(values)):
        count, bound = 0, bounds[item]
        for value in values[item]:
            firing[item, np.uintp(count)] = value if value >= bound else 0
            count += value >= bound
        most = max(most, count)
    return most


@kernel
def _spread(
    values: np.ndarray, bounds: np.ndarray, ascending: np.ndarray, steps: int, words: np.ndarray
) -> None:
    for item in range(len(values)):
        own, word, bound, count = values[item], words[item], bounds[item], 0
        for cell in range(len(own)):
            word[cell] = own[cell] >= bound
            count += word[cell]
        for step in range(1, steps if count else 0):
            # Cells that are weaker than the last one of the earlier steps must wait a step more.
            last = ascending[item, ascending.shape[1] - (step * count + steps - 1) // steps]
            for cell in range(len(own)):
                word[cell] <<= own[cell] < last
