"""The CNN's settings for a given amount and size of data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from foveal.classifiers.encoders import Encoder, RankOrder
from foveal.data.arrays import Size
from foveal.networks.scnn.descent import Recipe
from foveal.networks.scnn.layers import from_filters, parse

SMALL_IMAGE_PIXELS = 64 * 64


@dataclass(frozen=True)
class Plan:
    encoder: Encoder
    layers: str
    epochs: int
    augment: bool
    batch_size: int

    @property
    def recipe(self) -> Recipe:
        """Wide layers and small batches both want smaller steps."""
        scale = (
            min(1, 32 / max(part[0] for part in parse(self.layers))) ** 0.8
            * (self.batch_size / 64) ** 0.8
        )
        return Recipe(batch_size=self.batch_size, learning_rate=0.03 * scale)


def paper(n_images: int, size: Size) -> Plan:
    small = size[0] * size[1] <= SMALL_IMAGE_PIXELS
    batch_size = 64 if small and n_images >= 2000 else 16
    # A small set needs more passes, for the optimizer to take enough steps.
    epochs = max(10, min(-(-(1500 if small else 800) * batch_size // n_images), 100))
    return Plan(RankOrder(), from_filters((8, 16, 32)), epochs, augment=True, batch_size=batch_size)


def default(n_images: int, size: Size) -> Plan:
    plan = paper(n_images, size)
    filters = (16, 32, 64) if size[0] * size[1] <= SMALL_IMAGE_PIXELS else (8, 16, 32)
    depth = max(1, min(size).bit_length() - 2)
    return replace(plan, layers=from_filters(filters[-depth:]))


PRESETS: dict[str, Callable[[int, Size], Plan]] = {"default": default, "paper": paper}
