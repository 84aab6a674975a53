"""The Diehl-Cook network's settings."""

import math
from dataclasses import dataclass, replace

from foveal.classifiers.encoder import Encoder
from foveal.classifiers.encoders import Pixels, Prewitt
from foveal.networks.diehl_cook.parameters import PIXEL_RATE, Pace, Tuning

USUAL_NEURONS = 400
IMAGES_PER_NEURON = 150
MAX_DEFAULT_EPOCHS = 50


@dataclass(frozen=True)
class Plan:
    encoder: Encoder
    n_neurons: int
    learning_rate: float
    epochs: float | None = None
    """None for as many as the neurons need."""
    n_images: int | None = None
    """How many of the training images to use, evenly from all classes. None for all."""
    depression: float = 1
    """A factor on that half of the rule."""
    as_published: bool = False
    """Whether to leave out our scaling of large networks and our fitting of reset thresholds."""

    @property
    def growth(self) -> float:
        """How much longer and how much faster each neuron of a large network must learn.

        Among more neurons each wins less often. With nothing changed, the winners' thresholds
        would never rise enough to give the others a turn.
        """
        return 1 if self.as_published else max(self.n_neurons / USUAL_NEURONS, 1) ** 0.5

    def images_to_present(self, available: int) -> int:
        if self.epochs is not None:
            return round(self.epochs * available)
        needed = IMAGES_PER_NEURON * min(self.n_neurons, USUAL_NEURONS) * self.growth
        return available * min(math.ceil(needed / available), MAX_DEFAULT_EPOCHS)

    def pace(self, tuning: Tuning) -> Pace:
        rate = self.learning_rate * self.growth
        return Pace(
            rate * tuning.depression * self.depression, rate * tuning.potentiation, self.growth
        )


PRESETS = {
    "default": Plan(Pixels(), n_neurons=400, learning_rate=3),
    "paper": Plan(
        Pixels(), n_neurons=100, learning_rate=10, epochs=2, n_images=6000, as_published=True
    ),
    "paper-full": Plan(Pixels(), n_neurons=100, learning_rate=10, epochs=2, as_published=True),
    "best": Plan(Prewitt(stride=2, deskew=True), n_neurons=6400, learning_rate=2, depression=0.2),
}

# Maier et al. give only the first. The next three are what reproduces their tables.
DIGIT_TUNINGS: dict[Encoder, Tuning] = {
    Pixels(): Tuning(PIXEL_RATE, 78),
    Pixels(stride=2): Tuning(2 * PIXEL_RATE, 19.5, depression=0.1),
    Prewitt(): Tuning(PIXEL_RATE, 156),
    Prewitt(stride=2): Tuning(PIXEL_RATE, 70, depression=0.5),
    PRESETS["best"].encoder: Tuning(PIXEL_RATE, 78),
}


def digit_tuning(encoder: Encoder) -> Tuning | None:
    """For MNIST's digits, where it is known."""
    if type(encoder) is not Pixels and type(encoder) is not Prewitt:
        return None
    return DIGIT_TUNINGS.get(encoder) or DIGIT_TUNINGS.get(replace(encoder, deskew=False))
