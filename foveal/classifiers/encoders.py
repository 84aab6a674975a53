"""Encoders turn images into the inputs of a network: (images, rows, columns, channels), 0 to 1."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foveal import retina
from foveal.data.arrays import Size
from foveal.hardware.support.errors import (
    FovealError,
    check_count,
    check_fraction,
    check_share,
    look_up,
)
from foveal.hardware.support.memory import check_memory
from foveal.hardware.support.threads import in_parallel
from foveal.retina.cells import as_intensity, cell_names
from foveal.retina.rank_order import FLOOR, ROUNDING

CHUNK_PIXELS = 2**17
"""As much as stays in a CPU's cache through an encoder's passes."""


@dataclass(frozen=True)
class Encoder(ABC):
    """With `deskew`, any encoder first stands light figures on black upright."""

    deskew: bool = field(default=False, kw_only=True)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Encode a batch (images, rows, columns) of uint8, or of floats from 0 to 1."""
        images = np.asarray(images)
        if images.ndim != 3 or not images.size:
            raise FovealError(f"an encoder takes (images, rows, columns), not {images.shape}")
        shape = (len(images), *self.output_shape(images.shape[1:]))
        check_memory(f"encoding to {shape}", 4 * math.prod(shape), "give fewer or smaller images")
        step = 1 + CHUNK_PIXELS // images[0].size
        prepare = retina.deskew if self.deskew else as_intensity
        encoded = np.empty(shape, np.float32)

        def work(part: slice) -> None:
            given, own = images[part], encoded[part]
            for k in range(0, len(given), step):
                own[k : k + step] = self._encode(prepare(given[k : k + step]))

        in_parallel(work, len(images), grain=step)
        return encoded

    def output_shape(self, size: Size) -> tuple[int, int, int]:
        """The rows, columns and channels that it makes of an image of (rows, columns)."""
        return size[0], size[1], 1

    @abstractmethod
    def _encode(self, images: np.ndarray) -> np.ndarray: ...

    def __str__(self) -> str:
        """Its name, if it has one, with whatever else sets it apart."""
        own = dataclasses.asdict(self)
        name = next(
            n
            for n, e in reversed(ENCODERS.items())
            if type(e) is type(self) and getattr(e, "stride", 1) == 1
        )
        usual = dataclasses.asdict(ENCODERS[name])
        changes = [
            f"{key}={'+'.join(v) if key == 'cells' else v}"
            for key, v in own.items()
            if v != usual[key]
        ]
        return " ".join([name, *changes])

    def describe(self) -> dict[str, Any]:
        """As plain data, from which `restore_encoder` makes it again."""
        return {"type": type(self).__name__, **dataclasses.asdict(self)}


@dataclass(frozen=True)
class Pixels(Encoder):
    """The image as it is, or the means of its blocks of `stride` x `stride` pixels."""

    stride: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "stride", check_count("stride", self.stride))

    def output_shape(self, size: Size) -> tuple[int, int, int]:
        if self.stride > min(size):
            raise FovealError(f"a stride of {self.stride} leaves nothing of {size[0]}x{size[1]}")
        return size[0] // self.stride, size[1] // self.stride, 1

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

    def output_shape(self, size: Size) -> tuple[int, int, int]:
        return -(-size[0] // self.stride), -(-size[1] // self.stride), 2 * self.orientations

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


@dataclass(frozen=True)
class FoCal(RankOrder):
    """The rank code with lateral inhibition, from at most the share `keep` of the cells."""

    keep: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "keep", check_share("keep", self.keep))

    def _encode(self, images: np.ndarray) -> np.ndarray:
        code = retina.focal(images, cells=self.cells, keep=self.keep, floor=self.floor)
        return retina.rank_image(code)[..., None]


ENCODERS: dict[str, Encoder] = {
    "none": Pixels(),
    "pixels": Pixels(),
    "pixels-half": Pixels(stride=2),
    "prewitt": Prewitt(),
    "prewitt-half": Prewitt(stride=2),
    "dog": DoG(),
    "rank-order": RankOrder(),
    "focal": FoCal(),
}
_TYPES = {type(encoder).__name__: type(encoder) for encoder in ENCODERS.values()}


def make_encoder(encoder: str | Encoder) -> Encoder:
    """The encoder itself, or the one of that name."""
    made = encoder if isinstance(encoder, Encoder) else look_up("encoder", encoder, ENCODERS)
    if type(made) not in _TYPES.values():
        raise FovealError(f"a model file cannot hold the encoder {type(made).__name__}")
    return made


def change_encoder(encoder: Encoder, changes: dict[str, Any], *, any_type: bool = False) -> Encoder:
    """The encoder with other settings. With `any_type`, one that lacks them gives way."""
    for name in changes:
        look_up("encoder setting", name, {key: 0 for e in ENCODERS.values() for key in vars(e)})
    for each in (encoder, *((RankOrder(), *ENCODERS.values()) if any_type else ())):
        if changes.keys() <= vars(each).keys():
            changed = dataclasses.replace(each, **changes)
            return encoder if changed == encoder else changed
    name = min(changes.keys() - vars(encoder).keys())
    others = [key for key, other in ENCODERS.items() if hasattr(other, name)]
    raise FovealError(f"the encoder '{encoder}' has no {name}; use {' or '.join(others)}")


def restore_encoder(description: dict[str, Any]) -> Encoder:
    settings = dict(description)
    return look_up("encoder", settings.pop("type"), _TYPES)(**settings)
