"""The geometry of a convolution. A kernel is (rows, columns, channels, filters)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix


class Axis(NamedTuple):
    """One spatial axis of a convolution."""

    n_in: int
    n_out: int
    width: int
    stride: int

    @classmethod
    def of(cls, n_in: int, width: int, stride: int, padding: str) -> Axis:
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


def padding_in_nengo(axes: Sequence[Axis]) -> str | None:
    """The padding with which a `nengo.Convolution` has these axes, if either gives them."""
    for padding in ("same", "valid"):
        if all(axis == Axis.of(axis.n_in, axis.width, axis.stride, padding) for axis in axes):
            return padding
    return None


def convolution_matrix(
    kernel: np.ndarray, axes: Sequence[Axis], source: Sequence[int]
) -> coo_matrix:
    """The convolution as a matrix (targets, sources), for a source of that shape."""
    (row, to_row, down), (column, to_column, across) = (axis.taps() for axis in axes)
    channels, filters = kernel.shape[2:]
    channel, to_channel = np.nonzero(kernel.any(axis=(0, 1)))
    weights = kernel[:, :, channel, to_channel][down[:, None], across]
    used = weights != 0
    sources = (row[:, None] * source[1] + column)[..., None] * channels + channel
    targets = (to_row[:, None] * axes[1].n_out + to_column)[..., None] * filters + to_channel
    shape = axes[0].n_out * axes[1].n_out * filters, source[0] * source[1] * channels
    return coo_matrix((weights[used], (targets[used], sources[used])), shape)
