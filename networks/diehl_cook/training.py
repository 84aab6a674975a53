"""The two phases of training: learning without labels, then labelling the frozen neurons."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hardware.backend import Backend
from hardware.circuit import Circuit, Record
from hardware.progress import progress
from networks.diehl_cook.labelling import tally
from networks.diehl_cook.network import EXCITATORY, DiehlCookNetwork
from networks.diehl_cook.neurons import INITIAL_THETA, ConductanceLIF
from networks.diehl_cook.parameters import Tuning
from networks.diehl_cook.presentation import DURATION, REST_DURATION, Stimuli, respond, teach
from networks.diehl_cook.stdp import TripletSTDP

BATCH_VALUES = 2**18
COUNTED = Record(counts=(EXCITATORY,))

Show = Callable[[np.ndarray], Stimuli]
"""From indices of training images to their stimuli."""


@dataclass
class Learned:
    weights: np.ndarray
    theta: np.ndarray = field(default_factory=lambda: np.array(INITIAL_THETA))
    n_images: int = 0
    n_presentations: int = 0
    seconds: float = 0.0


def steps_of(circuit: Circuit) -> int:
    return round(DURATION / circuit.dt)


def learning_circuit(state: Learned, tuning: Tuning, learning_rate: float) -> Circuit:
    original = TripletSTDP()
    rule = TripletSTDP(
        original.depression * tuning.depression * learning_rate,
        original.potentiation * tuning.potentiation * learning_rate,
        weight_sum=tuning.weight_sum,
        period=DURATION,
    )
    # The rest between images is not simulated, so theta decays that much faster during them.
    tau_theta = ConductanceLIF().tau_theta * DURATION / (DURATION + REST_DURATION)
    return DiehlCookNetwork(state.weights, state.theta, rule, tau_theta=tau_theta).circuit()


def learn(
    kind: type[Backend],
    state: Learned,
    show: Show,
    order: np.ndarray,
    *,
    tuning: Tuning,
    learning_rate: float,
) -> None:
    """Present the images `order`, going on from `state` and updating it."""
    circuit = learning_circuit(state, tuning, learning_rate)
    with (
        kind(circuit, steps_of(circuit), COUNTED) as backend,
        progress("learning", len(order)) as bar,
    ):
        size = _batch_size(backend, most=64)
        for start in range(state.n_images, len(order), size):
            started, chosen = time.perf_counter(), order[start : start + size]
            rates, seeds = show(chosen)
            # Each showing of an image draws other spikes.
            turns = np.arange(start, start + len(chosen), dtype=np.uint64) + 1 << 8
            state.n_presentations += sum(teach(backend, Stimuli(rates, seeds + turns)))
            state.n_images += len(chosen)
            state.seconds += time.perf_counter() - started
            bar.update(len(chosen))
        memory = backend.memory()
    state.weights, state.theta = memory["weights"], memory["theta"]


def label(
    kind: type[Backend], circuit: Circuit, show: Show, chosen: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each neuron's spikes by class over the `chosen` images, and the share that drew none."""
    n_classes, n_silent = targets.max() + 1, 0
    table = np.zeros((circuit.layers[EXCITATORY].n_neurons, n_classes), np.int64)
    with (
        kind(circuit, steps_of(circuit), COUNTED) as backend,
        progress("labelling", len(chosen)) as bar,
    ):
        size = _batch_size(backend, most=512)
        for start in range(0, len(chosen), size):
            batch = chosen[start : start + size]
            counts = respond(backend, show(batch))[0].counts[EXCITATORY]
            table += tally(counts, targets[batch], n_classes)
            n_silent += int(np.sum(~counts.any(axis=1)))
            bar.update(len(batch))
    return table, n_silent / len(chosen)


def _batch_size(backend: Backend, most: int) -> int:
    return min(backend.batch_hint, most, 8 + BATCH_VALUES // backend.circuit.input.size_out)
