"""About how much memory training a CNN takes. The factors are from measured peaks."""

import math
from collections.abc import Sequence

from foveal.hardware.fast.engine import BYTES_PER_SPIKE
from foveal.networks.scnn.layers import Stage

BYTES_PER_FOLDED_WEIGHT = 150
"""The optimizer's copies are the least of it: the engine lays a folded kernel out row by row."""
BYTES_PER_NEURON = 250
BYTES_PER_ACTIVITY = 20
"""For each neuron and each image of a batch or class of the read-out, with the gradients."""
BYTES_PER_INITIAL_ACTIVITY = 36


def training_bytes(
    stages: Sequence[Stage],
    *,
    batch_size: int,
    steps: int,
    unrolled: int,
    n_initial: int,
    n_validation: int,
) -> int:
    """`n_initial` images scale the first weights, and `n_validation` calibrate the last.

    Training holds the activity of `unrolled` steps at once.
    """
    sizes, n_classes = [math.prod(stage.source) for stage in stages], stages[-1].filters
    weights = sum(math.prod(stage.kernel_shape) * stage.pool**2 for stage in stages[:-1])
    starting = BYTES_PER_INITIAL_ACTIVITY * n_initial * unrolled * max(sizes)
    network = BYTES_PER_FOLDED_WEIGHT * weights + BYTES_PER_NEURON * sum(sizes)
    descending = BYTES_PER_ACTIVITY * (batch_size * unrolled * sum(sizes) + n_classes * sizes[-1])
    # Calibration keeps the padded output of every validation image, and then a joined copy.
    outputs = n_validation * 4 * (2 * n_classes + 16)
    spiking = steps * (BYTES_PER_SPIKE * sum(sizes) + outputs)
    return max(starting, network + descending + spiking)
