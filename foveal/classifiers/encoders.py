"""Encoders turn images into the inputs of a network: (images, rows, columns, channels), 0 to 1."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foveal import retina
from foveal.retina.cells import as_intensity, cell_names
from foveal.retina.rank_order import FLOOR, ROUNDING
from hardware.errors import FovealError, check_count, check_fraction, look_up
from hardware.threads import in_parallel

CHUNK_PIXELS = 2**16
"""As much as stays in a CPU's cache through an encoder's passes."""


@dataclass(frozen=True)
class Encoder(ABC):
    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Encode a batch (images, rows, columns) of uint8, or of floats from 0 to 1."""
        step = 1 + CHUNK_PIXELS // images[0].size

        def work(part: slice) -> list[np.ndarray]:
            own = images[part]
            return [self._encode(as_intensity(own[k : k + step])) for k in range(0, len(own), step)]

        parts = in_parallel(work, len(images), grain=step)
        return np.concatenate([chunk for part in parts for chunk in part])

    @abstractmethod
    def _encode(self, images: np.ndarray) -> np.ndarray: ...

    def describe(self) -> dict[str, Any]:
        """As plain data, from which `restore_encoder` makes it again."""
        return {"type": type(self).__name__, **dataclasses.asdict(self)}


@dataclass(frozen=True)
class Pixels(Encoder):
    """The image as it is, or the means of its blocks of `stride` x `stride` pixels."""

    stride: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "stride", check_count("stride", self.stride))

    def _encode(self, images: np.ndarray) -> np.ndarray:
        step = self.stride
        if step > 1:
            rows, columns = (side // step * step for side in images.shape[1:])
            corners = np.ndindex(step, step)
            images = np.mean([images[:, y:rows:step, x:columns:step] for y, x in corners], axis=0)
        return images[..., None]


@dataclass(frozen=True)
class Prewitt(Encoder):
    """Rectified edges of both signs at every `stride`-th pixel: two channels an orientation."""

    stride: int = 1
    orientations: int = 2

    def __post_init__(self) -> None:
        for name in ("stride", "orientations"):
            object.__setattr__(self, name, check_count(name, getattr(self, name)))

    def _encode(self, images: np.ndarray) -> np.ndarray:
        edges = retina.prewitt_edges(images, orientations=self.orientations)
        return edges[:, :: self.stride, :: self.stride]


@dataclass(frozen=True)
class RetinalEncoder(Encoder):
    cells: Iterable[str] = ("midget-off",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cells", cell_names(self.cells))


@dataclass(frozen=True)
class DoG(RetinalEncoder):
    """The strongest cell's response at each pixel, as a share of the image's strongest."""

    def _encode(self, images: np.ndarray) -> np.ndarray:
        response = retina.combine(retina.ganglion_responses(images, cells=self.cells))
        response[response < ROUNDING] = 0
        return (response / np.maximum(response.max(axis=(1, 2), keepdims=True), ROUNDING))[
            ..., None
        ]


@dataclass(frozen=True)
class RankOrder(RetinalEncoder):
    """The rank code: 1 where the first cell fired, falling evenly towards 0 for the last."""

    floor: float = FLOOR

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "floor", check_fraction("floor", self.floor))

    def _encode(self, images: np.ndarray) -> np.ndarray:
        responses = retina.ganglion_responses(images, cells=self.cells)
        return retina.rank_image(retina.rank_order(responses, floor=self.floor))[..., None]


ENCODERS: dict[str, Encoder] = {
    "none": Pixels(),
    "pixels": Pixels(),
    "pixels-half": Pixels(stride=2),
    "prewitt": Prewitt(),
    "prewitt-half": Prewitt(stride=2),
    "dog": DoG(),
    "rank-order": RankOrder(),
}
_TYPES = {type(encoder).__name__: type(encoder) for encoder in ENCODERS.values()}


def make_encoder(encoder: str | Encoder, cells: str | Iterable[str] | None = None) -> Encoder:
    """The encoder itself or the one of that name, with other `cells` if they are given."""
    made = encoder if isinstance(encoder, Encoder) else look_up("encoder", encoder, ENCODERS)
    if type(made) not in _TYPES.values():
        raise FovealError(f"a model file cannot hold the encoder {type(made).__name__}")
    if cells is None:
        return made
    if not isinstance(made, RetinalEncoder):
        raise FovealError(f"the encoder {encoder!r} has no cells; use 'dog' or 'rank-order'")
    return dataclasses.replace(made, cells=cells)


def restore_encoder(description: dict[str, Any]) -> Encoder:
    settings = dict(description)
    return look_up("encoder", settings.pop("type"), _TYPES)(**settings)
