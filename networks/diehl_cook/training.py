"""The two phases of training: learning without labels, then labelling the frozen neurons."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from foveal.hardware.backend import Backend
from foveal.hardware.circuit import Circuit, Description, Record
from foveal.hardware.support.progress import progress
from foveal.networks.checkpoint import Checkpoint, State
from foveal.networks.diehl_cook.labelling import fit_logistic, tally
from foveal.networks.diehl_cook.network import EXCITATORY, DiehlCookNetwork
from foveal.networks.diehl_cook.neurons import INITIAL_THETA, ConductanceLIF
from foveal.networks.diehl_cook.parameters import Labels, Pace
from foveal.networks.diehl_cook.presentation import DURATION, REST_DURATION, Stimuli, respond, teach
from foveal.networks.diehl_cook.stdp import TripletSTDP
from scipy import sparse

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


def steps_of(network: Description) -> int:
    return round(DURATION / network.dt)


def learning_circuit(state: Learned, weight_sum: float, pace: Pace) -> Circuit:
    usual_rule, usual_neuron = TripletSTDP(), ConductanceLIF()
    rule = TripletSTDP(
        usual_rule.depression * pace.depression,
        usual_rule.potentiation * pace.potentiation,
        weight_sum=weight_sum,
        period=DURATION,
    )
    # The rest between images is not simulated, so theta decays that much faster during them.
    tau_theta = usual_neuron.tau_theta * pace.homeostasis * DURATION / (DURATION + REST_DURATION)
    theta_step = usual_neuron.theta_step * pace.homeostasis
    network = DiehlCookNetwork(
        state.weights, state.theta, rule, tau_theta=tau_theta, theta_step=theta_step
    )
    return network.circuit()


def learn(
    kind: type[Backend],
    weights: np.ndarray,
    show: Show,
    order: np.ndarray,
    *,
    weight_sum: float,
    pace: Pace,
    checkpoint: Checkpoint,
) -> Learned:
    """Present the images `order`, starting from `weights` unless there is a checkpoint."""
    state = Learned(weights)
    if saved := checkpoint.restore():
        values: list[Any] = [saved[each.name] for each in fields(Learned)]
        state = Learned(*(value if value.ndim else value.item() for value in values))

    def snapshot() -> State:
        return vars(state) | backend.memory()

    circuit = learning_circuit(state, weight_sum, pace)
    with (
        kind(circuit, steps_of(circuit), COUNTED) as backend,
        progress("learning", len(order), state.n_images) as bar,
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
            checkpoint.offer(state.n_images, snapshot, last=state.n_images == len(order))
            bar.update(len(chosen))
        return replace(state, **backend.memory())  # type: ignore[arg-type]


def label(
    kind: type[Backend],
    network: Description,
    show: Show,
    chosen: np.ndarray,
    targets: np.ndarray,
    *,
    train_readout: bool,
) -> tuple[Labels, float]:
    """Label the frozen neurons on some images. Also returns the share that drew no spike."""
    n_classes, n_silent, kept = targets.max() + 1, 0, []
    table = np.zeros((network.sizes[EXCITATORY], n_classes), np.int64)
    with (
        kind(network, steps_of(network), COUNTED) as backend,
        progress("labelling", len(chosen)) as bar,
    ):
        size = _batch_size(backend, most=512)
        for start in range(0, len(chosen), size):
            batch = chosen[start : start + size]
            counts = respond(backend, show(batch))[0].counts[EXCITATORY]
            table += tally(counts, targets[batch], n_classes)
            n_silent += int(np.sum(~counts.any(axis=1)))
            if train_readout:
                kept.append(sparse.csr_array(counts))
            bar.update(len(batch))
    trained = np.zeros((0, n_classes))
    if train_readout:
        trained = fit_logistic(sparse.vstack(kept), targets[chosen], n_classes)
    return Labels(table, trained), n_silent / len(chosen)


def _batch_size(backend: Backend, most: int) -> int:
    return min(backend.batch_hint, most, 8 + BATCH_VALUES // backend.network.n_inputs)
