"""What stands in an encoder's place when the input is spikes already."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foveal.classifiers.encoder import Encoder
from foveal.data.arrays import Size, check_size
from foveal.data.events import POLARITIES, as_recordings
from foveal.hardware.graph import Shape
from foveal.hardware.jit.compiling import kernel


@dataclass(frozen=True)
class EventBins(Encoder):
    """Cuts each recording, from its first event to its last, into bins of equal length.

    A pixel has a neuron for each polarity, which spikes in every bin that holds one of its events.
    """

    sensor: Size

    def __post_init__(self) -> None:
        object.__setattr__(self, "sensor", check_size(self.sensor))

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.encode(as_recordings(images, self.sensor))

    def __str__(self) -> str:
        return "events"

    def encode(self, images: np.ndarray) -> np.ndarray:
        """For looking at: each neuron's events, as a share of the recording's busiest neuron's."""
        counts = np.zeros((len(images), *self.output_shape(self.sensor)), np.float32)
        for own, events in zip(counts, images, strict=True):
            np.add.at(own, (events["y"], events["x"], events["p"].view(np.uint8)), 1)
        return counts / counts.max(axis=(1, 2, 3), keepdims=True, initial=1)

    def output_shape(self, size: Sequence[int]) -> Shape:
        return *self.sensor, len(POLARITIES)

    def channel_names(self, size: Sequence[int]) -> list[str]:
        return list(POLARITIES)

    def _for_network(self, images: np.ndarray, input_steps: int) -> np.ndarray:
        words = np.zeros((len(images), *self.output_shape(self.sensor)), np.int64)
        for own, events in zip(words, as_recordings(images, self.sensor), strict=True):
            _bin(events, input_steps, own)
        return words

    def _describe(self, size: Sequence[int]) -> dict[str, Any]:
        return {"type": type(self).__name__, "sensor": self.sensor}


@kernel
def _bin(events: np.ndarray, steps: int, words: np.ndarray) -> None:
    first, last = np.inf, -np.inf
    for event in events:
        first, last = min(first, event.t), max(last, event.t)
    for event in events:
        step = (event.t - first) * steps / (last - first) if last > first else 0
        words[event.y, event.x, np.uint8(event.p)] |= 1 << min(int(step), steps - 1)
