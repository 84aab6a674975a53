"""A spiking network as plain, immutable data: layers of neurons, and the projections between them.

Our own models are written as graphs. The engines, the Loihi mapper and the count of costs work
from a graph, and `stock.reading` and `stock.writing` translate between graphs and Nengo networks.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np
from foveal.hardware.support.errors import UnsupportedError
from foveal.hardware.support.read_only import ReadOnly
from nengo.neurons import NeuronType

Shape = tuple[int, int, int]
"""Rows, columns and channels."""


@dataclass(frozen=True, eq=False)
class Layer(ReadOnly):
    """A population of neurons. A neuron's current is `gain` times its input, plus `bias`.

    `gain`, `bias` and `initial_voltage` are each one number, or one for each channel or neuron.
    """

    name: str
    shape: Shape
    """A layer that no convolution touches is one pixel."""
    neuron: NeuronType
    """The neuron model and its constants."""
    gain: np.ndarray | float
    bias: np.ndarray | float
    initial_voltage: np.ndarray | float = 0.0

    def __str__(self) -> str:
        return f"layer {self.name}"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def row_size(self) -> int:
        return self.shape[1] * self.shape[2]

    def per_neuron(self, values: np.ndarray | float) -> np.ndarray:
        """One of the layer's constants, spelled out as a flat array."""
        return np.tile(np.ravel(values).astype(float), self.size // np.size(values))


class Axis(NamedTuple):
    """One spatial axis of a convolution."""

    n_in: int
    n_out: int
    width: int
    stride: int

    @classmethod
    def of(cls, n_in: int, width: int, stride: int, padding: str) -> "Axis":
        """With "same" or "valid" padding."""
        reach = n_in if padding == "same" else n_in - width + 1
        return cls(n_in, -(-reach // stride), width, stride)

    @property
    def overhang(self) -> int:
        """How many zeros the input is padded with, at both ends together."""
        return max((self.n_out - 1) * self.stride + self.width - self.n_in, 0)

    @property
    def padding(self) -> int:
        """The zeros before the input. As in Nengo and TensorFlow, an odd one goes after it."""
        return self.overhang // 2

    def taps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every link along the axis: its input position, output position and kernel index."""
        target, tap = np.indices((self.n_out, self.width)).reshape(2, -1)
        source = target * self.stride + tap - self.padding
        inside = (source >= 0) & (source < self.n_in)
        return source[inside], target[inside], tap[inside]


@dataclass(frozen=True, eq=False)
class Projection(ReadOnly):
    """A connection from one layer's neurons to another's or, without `post`, to the output."""

    pre: Layer
    post: Layer | None
    weights: np.ndarray
    """A kernel (rows, columns, channels, filters), or a matrix (post, pre)."""
    axes: tuple[Axis, Axis] | None = None
    """For a convolution, which may leave out the last rows and columns of `pre`."""
    tau: float | None = None
    """The time constant of its low-pass synapse, if it has one."""
    pool: int = 1
    """The side of the windows of `pre` within which a channel's neurons have the same weights."""

    def sources(self) -> np.ndarray:
        """The neurons of `pre` that it takes."""
        rows, columns = (axis.n_in for axis in self.axes) if self.axes else self.pre.shape[:2]
        return np.arange(self.pre.size).reshape(self.pre.shape)[:rows, :columns].ravel()

    def fan_out(self) -> np.ndarray:
        """How many weights other than zero each neuron of `pre` has."""
        if self.axes is None:
            return np.count_nonzero(self.weights, axis=0)
        uses = [
            np.zeros((side, axis.width), int)
            for side, axis in zip(self.pre.shape, self.axes, strict=False)
        ]
        for used, axis in zip(uses, self.axes, strict=True):
            source, _, tap = axis.taps()
            used[source, tap] = 1
        filters = np.count_nonzero(self.weights, axis=3)
        return np.einsum("yi,xj,ijc->yxc", *uses, filters, optimize=True).ravel()


@dataclass(frozen=True, eq=False)
class Graph:
    """It may branch and loop. The output is the sum of the projections that have no `post`."""

    layers: tuple[Layer, ...]
    """The input drives the first, one value to a neuron. The others follow their sources."""
    projections: tuple[Projection, ...]
    dt: float = 0.001
    name: str = "network"

    def __str__(self) -> str:
        return f"the {self.name}"

    @property
    def sizes(self) -> dict[str, int]:
        """The number of neurons in each layer."""
        return {layer.name: layer.size for layer in self.layers}

    @property
    def n_inputs(self) -> int:
        return self.layers[0].size

    @property
    def n_outputs(self) -> int:
        return max((len(link.weights) for link in self.into(None)), default=0)

    @property
    def learns(self) -> bool:
        return False

    @functools.cached_property
    def neurons(self) -> dict[Layer, slice]:
        """The numbers of each layer's neurons, counting through the layers in order."""
        bounds = itertools.accumulate((layer.size for layer in self.layers), initial=0)
        spans = itertools.starmap(slice, itertools.pairwise(bounds))
        return dict(zip(self.layers, spans, strict=True))

    def into(self, layer: Layer | None) -> list[Projection]:
        return [projection for projection in self.projections if projection.post is layer]

    def out_of(self, layer: Layer) -> list[Projection]:
        return [projection for projection in self.projections if projection.pre is layer]


def refuse(what: Any, reason: str) -> NoReturn:
    raise UnsupportedError(f"{what} {reason}")
