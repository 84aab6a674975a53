"""What `fit` finds when it ends by running the spiking model on some of its own data."""

from dataclasses import dataclass

import numpy as np

from foveal.classifiers.answers import SILENCE, Answers

MOST_REJECTED = 0.5
"""A model that rejects more of its own data than this, in silence or not, has failed."""
WORRYING_SHARE = 0.2
STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Checkup:
    on: str
    """Which images were used: "validation" or "training"."""
    n_images: int
    accuracy: float
    rejected: float
    silent: float
    """The part of `rejected` that drew no spike."""

    @classmethod
    def of(cls, answers: Answers, labels: np.ndarray, on: str) -> "Checkup":
        shares = (answers.correct(labels), answers.rejected, answers.reasons == SILENCE)
        return cls(on, len(answers), *(float(each.mean()) for each in shares))

    @property
    def mostly_silence(self) -> bool:
        return self.silent >= self.rejected / 2

    @property
    def images(self) -> str:
        return f"{self.n_images:,} {self.on} images"

    @property
    def complaint(self) -> str:
        if self.silent > MOST_REJECTED or self.silent == self.rejected:
            return f"the network stays silent on {self.silent:.0%} of {self.images}"
        return f"the network rejects {self.rejected:.0%} of {self.images}"

    def __str__(self) -> str:
        return (
            f"as spikes: {self.accuracy:.2%} right of {self.images}, {self.rejected:.1%} rejected"
        )


def only_guesses(correct: np.ndarray, targets: np.ndarray) -> bool:
    """Whether the accuracy, with every class weighing the same, is no clear gain on chance."""
    _, classes, sizes = np.unique(targets, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return False
    accuracy, chance = np.mean(np.bincount(classes, correct) / sizes), 1 / len(sizes)
    error = np.sqrt(np.sum(chance * (1 - chance) / sizes)) / len(sizes)
    # With very few images nothing is significant, and with very many a useless gain is.
    return bool(accuracy < chance + np.clip(STANDARD_ERRORS * error, chance / 4, (1 - chance) / 2))
