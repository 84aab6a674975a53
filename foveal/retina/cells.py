"""The ganglion cells of the foveal pit, as differences of Gaussians."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foveal.hardware.support.errors import FovealError, look_up
from foveal.retina.separable import Taps, correlate

MAX_INTENSITY = 1e12
"""Far larger pixels would overflow single precision in the filters."""


@dataclass(frozen=True)
class GanglionCell:
    """A centre-surround receptive field. Lengths are in pixels."""

    width: int
    centre_sigma: float
    surround_ratio: float
    polarity: Literal["on", "off"]

    @functools.cached_property
    def taps(self) -> Taps:
        """The centre and the surround as separable kernels, each cut to `width`."""
        offsets = np.arange(self.width) - self.width // 2
        sigmas = np.array([[1], [self.surround_ratio]]) * self.centre_sigma
        gaussians = np.exp(-0.5 * (offsets / sigmas) ** 2)
        gaussians /= gaussians.sum(axis=1, keepdims=True)
        signed = gaussians * np.array([[1], [-1]] if self.polarity == "on" else [[-1], [1]])
        return Taps(signed / np.linalg.norm(signed.T @ gaussians), gaussians)

    @property
    def kernel(self) -> np.ndarray:
        """The receptive field, (width, width). It sums to 0 and has a norm of 1."""
        return self.taps.down.T @ self.taps.across


CELLS = {
    "midget-off": GanglionCell(5, 0.8, 6.7, "off"),
    "midget-on": GanglionCell(11, 1.04, 6.7, "on"),
    "parasol-off": GanglionCell(61, 8.0, 4.8, "off"),
    "parasol-on": GanglionCell(243, 10.4, 4.8, "on"),
}


def cell_names(cells: str | Iterable[str]) -> tuple[str, ...]:
    """The named cell types, checked, each once, and in the order of `CELLS`."""
    names = [name.strip() for name in cells.split(",")] if isinstance(cells, str) else list(cells)
    if not names:
        raise FovealError(f"cells must name at least one of {', '.join(CELLS)}")
    for name in names:
        look_up("cell type", name, CELLS)
    return tuple(name for name in CELLS if name in names)


def as_intensity(image: np.ndarray) -> np.ndarray:
    """The one range rule of the retina: uint8 is divided by 255, and floats stay as they are."""
    image = np.asarray(image)
    if image.ndim < 2 or not (image.dtype == np.uint8 or image.dtype.kind in "fb"):
        raise FovealError(
            f"image must be uint8 or float, (..., rows, columns); not {image.dtype} {image.shape}"
        )
    if 0 in image.shape[-2:]:
        raise FovealError(f"an image needs at least one pixel; its shape is {image.shape}")
    if image.dtype == np.uint8:
        return image / np.float32(255)
    low, high = float(image.min(initial=0)), float(image.max(initial=0))
    if not -MAX_INTENSITY <= low <= high <= MAX_INTENSITY:
        raise FovealError(f"some pixels are NaN, infinite or beyond {MAX_INTENSITY:g}")
    return image.astype(np.float32, copy=False)


def ganglion_responses(
    image: np.ndarray, *, cells: str | Iterable[str] = tuple(CELLS)
) -> np.ndarray:
    """Filter images (..., rows, columns) into responses (..., cell types, rows, columns).

    An image's edge pixels are taken to go on for ever, so that its border is not seen as an edge.

    Reference: Gupta and Bhattacharya, "Implementing a foveal-pit inspired filter in a Spiking
    Convolutional Neural Network: a preliminary study", section II-B.
    """
    image = as_intensity(image)
    batch = image.reshape(-1, *image.shape[-2:])
    # The kernels sum to zero, so this changes nothing, except that flat images round to nothing.
    batch = batch - batch[:, :1, :1]
    maps = [correlate(batch, CELLS[name].taps, repeat_edge=True) for name in cell_names(cells)]
    return np.stack(maps, axis=1).reshape(*image.shape[:-2], len(maps), *image.shape[-2:])


def combine(responses: np.ndarray) -> np.ndarray:
    """The paper's Algorithm 1: at each pixel, the largest response of any cell type."""
    return responses.max(axis=-3)
