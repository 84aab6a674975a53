"""What defines a spiking CNN."""

import math
from dataclasses import dataclass
from itertools import pairwise

import nengo
import numpy as np
from foveal.hardware.backend import MAX_STEPS
from foveal.hardware.neurons import QuantizedLIF
from foveal.hardware.support.errors import FovealError, check_count, check_positive, look_up
from foveal.hardware.support.read_only import ReadOnly

AMPLITUDE = 0.01
"""A neuron that fires at 100 Hz puts out 1 on average."""

NEURONS = {
    "loihi": QuantizedLIF(amplitude=AMPLITUDE),
    "lif": nengo.LIF(amplitude=AMPLITUDE, initial_state={"voltage": nengo.dists.Choice([0])}),
}

Shape = tuple[int, int, int]


def layer_shapes(input_shape: Shape, filters: tuple[int, ...]) -> list[Shape]:
    """Rows, columns and channels of each convolutional layer, and then of the last pool."""
    rows, columns, _ = input_shape
    if min(rows, columns) < 2 ** len(filters):
        least = 2 ** len(filters)
        raise FovealError(
            f"{len(filters)} layers need inputs of at least {least}x{least}, not {rows}x{columns}; "
            "use fewer layers or larger images"
        )
    return [(rows >> k, columns >> k, n) for k, n in enumerate((*filters, filters[-1]))]


@dataclass(frozen=True, eq=False)
class Parameters(ReadOnly):
    """Weights turn a layer's output into the next one's current, in units of its threshold."""

    input_shape: Shape
    neuron: str
    """A key of `NEURONS`."""
    input_gain: float
    """An input of x gives its neuron the current 1 + input_gain * x."""
    kernels: tuple[np.ndarray, ...]
    """Each (3, 3, channels, filters)."""
    biases: tuple[np.ndarray, ...]
    """Each (filters,)."""
    readout: np.ndarray
    """(classes, units of the last pool)."""
    synapse: float = 0.005
    steps: int = 60
    settling: int = 20
    """The first steps, which the read-out ignores."""

    def __post_init__(self) -> None:
        super().__post_init__()
        look_up("neuron", self.neuron, NEURONS)
        check_positive("input_gain", self.input_gain)
        check_count("steps", self.steps, most=MAX_STEPS)
        check_count("settling", self.settling, least=0)
        if self.synapse is not None:
            check_positive("synapse", self.synapse)
        channels = (self.input_shape[2], *self.filters)
        wanted = [(3, 3, *pair) for pair in pairwise(channels)]
        units = math.prod(self.shapes[-1])
        if [k.shape for k in self.kernels] != wanted or self.readout.shape[1:] != (units,):
            raise FovealError("the shapes of the weights do not fit together")
        if not all(np.isfinite(w).all() for w in (*self.kernels, *self.biases, self.readout)):
            raise FovealError("some weights are NaN or infinite")

    @property
    def filters(self) -> tuple[int, ...]:
        return tuple(len(bias) for bias in self.biases)

    @property
    def shapes(self) -> list[Shape]:
        return layer_shapes(self.input_shape, self.filters)

    @property
    def layers(self) -> tuple[str, ...]:
        return ("input", *(f"conv{k + 1}" for k in range(len(self.kernels))))

    def logits(self, output: np.ndarray) -> np.ndarray:
        """The mean of an output (items, steps, classes) over its later steps.

        A run that is shorter than `steps` ignores the same share of itself.
        """
        steps = output.shape[1]
        settling = min(self.settling, self.settling * steps // self.steps)
        return output[:, settling:].mean(axis=1, dtype=np.float64)

    def pooled(self, counts: np.ndarray, depth: int = 1) -> np.ndarray:
        """The counts of the layer `depth` from the end, averaged onto the last pool's grid."""
        rows, columns, _ = self.shapes[-1]
        grid = counts.reshape(-1, *self.shapes[-1 - depth])[:, : rows << depth, : columns << depth]
        for _ in range(depth):
            pairs = np.add(grid[:, ::2], grid[:, 1::2], dtype=np.float32)
            grid = pairs[:, :, ::2] + pairs[:, :, 1::2]
        return grid.reshape(len(grid), -1) / 4**depth
