"""The one interface that every backend has."""

import weakref
from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import ClassVar, Self

import numpy as np

from hardware.circuit import Circuit, Inputs, Record, Response, SpikeTrains
from hardware.errors import FovealError, UnsupportedError, check_count, look_up

MAX_STEPS = 30_000


class Backend(ABC):
    """A simulator with one circuit loaded. Every input is presented from rest for `steps` steps.

    A circuit that the backend cannot run faithfully raises `UnsupportedError`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    batch_hint: ClassVar[int] = 1
    """How many inputs it takes at once to keep the backend busy."""

    def __init__(self, circuit: Circuit, steps: int, record: Record | None = None) -> None:
        self.circuit = circuit
        self.steps = check_count("steps", steps, most=MAX_STEPS)
        self.record = record or Record()
        for layer in self.record.layers:
            look_up("layer", layer, circuit.layers)
        self._resources = ExitStack()
        self.close = weakref.finalize(self, self._resources.close)
        """Release the simulator. This also happens when the backend is forgotten."""
        try:
            self._build()
        except UnsupportedError as error:
            error.backend = self.name
            raise

    @classmethod
    def missing(cls) -> str | None:
        """What must be installed before this backend can run, if anything."""
        return None

    def run(self, inputs: Inputs) -> Response:
        """Present each input of a batch."""
        return self._run(self._checked(inputs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _build(self) -> None: ...

    @abstractmethod
    def _run(self, inputs: Inputs) -> Response: ...

    def _checked(self, inputs: Inputs) -> Inputs:
        size = self.circuit.input.size_out
        if isinstance(inputs, SpikeTrains):
            if inputs.step.size and (
                inputs.step.max() >= self.steps or inputs.neuron.max() >= size
            ):
                raise FovealError(f"input spikes must lie within {size} inputs, {self.steps} steps")
            return inputs
        if inputs.ndim != 2 or inputs.shape[1] != size or not len(inputs):
            raise FovealError(f"inputs must have the shape (items, {size}), not {inputs.shape}")
        return np.ascontiguousarray(inputs, dtype=np.float32)
