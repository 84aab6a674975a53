"""Trains the CNN as rates, then calibrates it as spikes."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from hardware.progress import log, progress
from networks.scnn.calibration import Examples, calibrate
from networks.scnn.descent import Descent, Recipe
from networks.scnn.parameters import Parameters

RARE_CLASS_SHARE = 0.5
"""A class with fewer examples than this share of the average is repeated up to it."""


@dataclass(frozen=True)
class Outcome:
    parameters: Parameters
    rate_accuracy: float
    spiking_accuracy: float
    n_images: int
    """Presented, over all epochs."""
    seconds: float
    """Spent presenting them."""


def train(
    parameters: Parameters,
    training: Callable[[np.random.Generator], Examples],
    validation: Examples,
    *,
    epochs: int,
    recipe: Recipe,
    seed: int,
) -> Outcome:
    """`training` gives the examples, varied at random if it likes; it is asked once an epoch."""
    rng = np.random.default_rng(seed)
    pool = _balanced(training(rng).targets)
    steps = -(-len(pool) // recipe.batch_size)
    epoch_size = steps * recipe.batch_size
    seconds = 0.0
    with (
        Descent(parameters, recipe, epochs * steps) as descent,
        progress("training", epochs * epoch_size) as bar,
    ):

        def rate_accuracy() -> float:
            batches = validation.batches(4 * recipe.batch_size)
            logits = np.concatenate([descent.logits(inputs) for inputs in batches])
            return float(np.mean(logits.argmax(axis=1) == validation.targets))

        for epoch in range(epochs):
            started = time.perf_counter()
            epoch_rng = np.random.default_rng([seed, epoch])
            descent.reseed(int(epoch_rng.integers(2**31)))
            order = np.resize(epoch_rng.permutation(pool), (steps, recipe.batch_size))
            loss = 0.0
            for inputs, targets in _prefetched(training(epoch_rng), order):
                loss += descent.step(inputs, targets) / steps
                bar.update(len(targets))
            seconds += time.perf_counter() - started
            if (epoch + 1) % -(-epochs // 10) == 0:
                message = "epoch %d of %d: loss %.4f, validation accuracy as rates %.2f%%"
                log.info(message, epoch + 1, epochs, loss, 100 * rate_accuracy())
        parameters, as_rates = descent.parameters, rate_accuracy()

    log.info("calibrating the spiking network")
    parameters, as_spikes = calibrate(parameters, training(rng), validation, rng)
    return Outcome(parameters, as_rates, as_spikes, epochs * epoch_size, seconds)


def _balanced(targets: np.ndarray) -> np.ndarray:
    """The indices of one epoch."""
    classes = [np.flatnonzero(targets == target) for target in np.unique(targets)]
    least = int(RARE_CLASS_SHARE * len(targets) / len(classes))
    return np.concatenate([np.resize(own, max(len(own), least)) for own in classes])


def _prefetched(examples: Examples, order: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The batches, each encoded while the one before it is being learned."""
    with ThreadPoolExecutor(1) as worker:
        pending = worker.submit(examples.encode, order[0])
        for step, indices in enumerate(order, 1):
            inputs = pending.result()
            if step < len(order):
                pending = worker.submit(examples.encode, order[step])
            yield inputs, examples.targets[indices]
