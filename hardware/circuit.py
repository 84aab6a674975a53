"""What a backend is given and what it gives back."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeAlias

import nengo
import numpy as np


@dataclass(frozen=True)
class Circuit:
    """A Nengo network, and the places where a backend feeds and reads it.

    Its layers are its ensembles, known by their labels.
    """

    network: nengo.Network
    input: nengo.Node
    output: nengo.Node | None = None
    dt: float = 0.001

    @property
    def layers(self) -> dict[str, nengo.Ensemble]:
        return {ensemble.label: ensemble for ensemble in self.network.all_ensembles}

    def copy(self) -> Self:
        """A copy that a backend may probe and configure."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # Nengo checks each half-copied object
            return copy.deepcopy(self)


def add_layer(label: str, neuron: nengo.neurons.NeuronType, gain: Any, bias: np.ndarray) -> Any:
    """Add an ensemble that stands for its neurons alone, with nothing drawn at random."""
    return nengo.Ensemble(
        bias.size,
        dimensions=1,
        neuron_type=neuron,
        gain=np.full(bias.size, gain, dtype=float),
        bias=bias.ravel(),
        encoders=np.ones((bias.size, 1)),
        eval_points=np.zeros((1, 1)),
        label=label,
    )


class SpikeTrains(NamedTuple):
    """Input spikes for a batch. Those of item i are ``bounds[i]:bounds[i + 1]``, by neuron."""

    bounds: np.ndarray
    neuron: np.ndarray
    step: np.ndarray

    @classmethod
    def from_raster(cls, raster: np.ndarray) -> "SpikeTrains":
        """From booleans of shape (items, steps, neurons)."""
        item, neuron, step = np.nonzero(raster.transpose(0, 2, 1))
        bounds = np.searchsorted(item, np.arange(len(raster) + 1))
        return cls(bounds, neuron.astype(np.uint32), step.astype(np.uint32))


Inputs: TypeAlias = np.ndarray | SpikeTrains
"""Constant currents of shape (items, inputs), or spikes."""


def batch_size(inputs: Inputs) -> int:
    return len(inputs.bounds) - 1 if isinstance(inputs, SpikeTrains) else len(inputs)


def batch_part(inputs: Inputs, part: slice) -> Inputs:
    if isinstance(inputs, SpikeTrains):
        return inputs._replace(bounds=inputs.bounds[part.start : part.stop + 1])
    return inputs[part]


def over_time(inputs: Inputs, item: int, steps: int, circuit: Circuit) -> np.ndarray:
    """What the input node puts out for one item, with shape (steps, inputs)."""
    shape = (steps, circuit.input.size_out)
    if not isinstance(inputs, SpikeTrains):
        return np.broadcast_to(inputs[item], shape)
    signal = np.zeros(shape)
    own = slice(inputs.bounds[item], inputs.bounds[item + 1])
    signal[inputs.step[own], inputs.neuron[own]] = 1 / circuit.dt
    return signal


@dataclass(frozen=True)
class Record:
    """The layers whose spikes are wanted: as counts per neuron, or step by step."""

    counts: tuple[str, ...] = ()
    spikes: tuple[str, ...] = ()

    @property
    def layers(self) -> Iterable[str]:
        return dict.fromkeys(self.counts + self.spikes)


@dataclass(frozen=True)
class Response:
    """What a batch gave. Every array has the items on its first axis."""

    output: np.ndarray
    """The output node's values: (items, steps, outputs)."""
    counts: dict[str, np.ndarray] = field(default_factory=dict)
    """By layer: (items, neurons)."""
    spikes: dict[str, np.ndarray] = field(default_factory=dict)
    """By layer: (items, steps, neurons), boolean."""

    @classmethod
    def join(cls, parts: Sequence["Response"]) -> "Response":
        first = parts[0]
        if len(parts) == 1:
            return first
        return cls(
            np.concatenate([part.output for part in parts]),
            {name: np.concatenate([p.counts[name] for p in parts]) for name in first.counts},
            {name: np.concatenate([p.spikes[name] for p in parts]) for name in first.spikes},
        )
