"""What a backend is given and what it gives back."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeAlias

import nengo
import numpy as np
from foveal.hardware.graph import Graph


@dataclass(frozen=True)
class Circuit:
    """A Nengo network, and the places where a backend feeds and reads it.

    Its layers are its ensembles, known by their labels.
    """

    network: nengo.Network
    input: nengo.Node
    output: nengo.Node | None = None
    dt: float = 0.001
    memory: dict[str, tuple[Any, str]] = field(default_factory=dict)
    """What learning carries from one input to the next: by name, an object and its signal."""

    @property
    def layers(self) -> dict[str, nengo.Ensemble]:
        return {ensemble.label: ensemble for ensemble in self.network.all_ensembles}

    @property
    def sizes(self) -> dict[str, int]:
        """The number of neurons in each layer."""
        return {name: ensemble.n_neurons for name, ensemble in self.layers.items()}

    @property
    def n_inputs(self) -> int:
        return self.input.size_out

    @property
    def n_outputs(self) -> int:
        return 0 if self.output is None else self.output.size_in

    @property
    def learns(self) -> bool:
        return bool(self.memory)

    def copy(self) -> Self:
        """A copy that a backend may probe and configure."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # Nengo checks each half-copied object
            return copy.deepcopy(self)


Description: TypeAlias = Graph | Circuit
"""A network as a backend is given it. Only a circuit can learn, or hold other Nengo objects."""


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
    """Input spikes for a batch. Those of item i are ``start[i]:stop[i]``.

    A backend sorts them by neuron and then by step, unless they come so.
    """

    start: np.ndarray
    stop: np.ndarray
    neuron: np.ndarray
    step: np.ndarray

    @classmethod
    def from_raster(cls, raster: np.ndarray) -> "SpikeTrains":
        """From booleans of shape (items, steps, neurons)."""
        item, neuron, step = np.nonzero(raster.transpose(0, 2, 1))
        bounds = np.searchsorted(item, np.arange(len(raster) + 1))
        return cls(bounds[:-1], bounds[1:], neuron.astype(np.uint32), step.astype(np.uint16))


Inputs: TypeAlias = np.ndarray | SpikeTrains
"""Constant currents of shape (items, inputs), or spikes."""


def batch_size(inputs: Inputs) -> int:
    return len(inputs.start) if isinstance(inputs, SpikeTrains) else len(inputs)


def batch_part(inputs: Inputs, part: slice) -> Inputs:
    if isinstance(inputs, SpikeTrains):
        return SpikeTrains(inputs.start[part], inputs.stop[part], inputs.neuron, inputs.step)
    return inputs[part]


def over_time(inputs: Inputs, item: int, steps: int, network: Description) -> np.ndarray:
    """What the input node puts out for one item, with shape (steps, inputs)."""
    shape = (steps, network.n_inputs)
    if not isinstance(inputs, SpikeTrains):
        return np.broadcast_to(inputs[item], shape)
    return raster_of(inputs, item, *shape) / network.dt


def raster_of(trains: SpikeTrains, item: int, steps: int, size: int) -> np.ndarray:
    raster = np.zeros((steps, size), bool)
    own = slice(trains.start[item], trains.stop[item])
    raster[trains.step[own], trains.neuron[own]] = True
    return raster


@dataclass(frozen=True)
class Record:
    """The layers whose spikes are wanted: as counts per neuron, or step by step."""

    counts: tuple[str, ...] = ()
    spikes: tuple[str, ...] = ()
    totals: bool = False
    """Whether to total each neuron's spikes, in every layer, over the batch."""


@dataclass(frozen=True)
class Response:
    """What a batch gave."""

    output: np.ndarray
    """The output node's values: (items, steps, outputs)."""
    counts: dict[str, np.ndarray] = field(default_factory=dict)
    """By layer: (items, neurons)."""
    spikes: dict[str, np.ndarray] = field(default_factory=dict)
    """By layer: (items, steps, neurons), boolean."""
    totals: dict[str, np.ndarray] = field(default_factory=dict)
    """By layer: each neuron's spikes over the whole batch."""

    @classmethod
    def join(cls, parts: Sequence["Response"]) -> "Response":
        first = parts[0]
        if len(parts) == 1:
            return first
        return cls(
            np.concatenate([part.output for part in parts]),
            {name: np.concatenate([p.counts[name] for p in parts]) for name in first.counts},
            {name: np.concatenate([p.spikes[name] for p in parts]) for name in first.spikes},
            {name: np.sum([p.totals[name] for p in parts], axis=0) for name in first.totals},
        )
