"""Learning, in both networks."""

import functools
import time
from typing import Any

import numpy as np
from foveal.networks.scnn.descent import Descent
from foveal.networks.scnn.parameters import Parameters
from foveal.networks.scnn.recipe import Recipe

import foveal
from benchmarks.harness import Bench, in_rounds, rate, seconds, show


def presentations_per_second(model: Any, backend: str, images: np.ndarray) -> float:
    with model._loaded(backend) as loaded:
        list(model._batches(loaded, images[:1]))
        started = time.perf_counter()
        count = sum(batch.presentations for batch in model._batches(loaded, images))
        return count / (time.perf_counter() - started)


def learning_speed(model: Any, train: foveal.Dataset) -> float:
    return model.fit(train.images, train.labels).training_["presentations_per_second"]


def stdp(bench: Bench) -> None:
    for n_neurons, count, rounds in (
        (100, 3000, 2),
        (400, 2000, 2),
        (1600, 1000, 1),
        (6400, 500, 1),
    ):
        model = foveal.DiehlCook(preset="paper", n_neurons=n_neurons, reset=0)
        measures: dict[str, Any] = {
            "train": functools.partial(learning_speed, model, bench.data[0].limit(count)),
            "infer": functools.partial(
                presentations_per_second, model, "fast", bench.digits(count)
            ),
        }
        for mode, measure in measures.items():
            peer = bench.peer("Brian2", "brian2_diehl_cook.py", n_neurons, 100, mode)
            rates = in_rounds({mode: measure, **(peer if n_neurons <= 400 else {})}, rounds)
            ours = rates.pop(mode)
            what = f"{n_neurons:,} neurons, {mode}: {1e9 / ours / n_neurons:.0f} ns a neuron"
            show(what, ours, "presentations/s", rates)


def stdp_simulators(bench: Bench) -> None:
    train, model = bench.data[0].limit(10), foveal.load("digits-stdp")
    for backend in ("reference", "tensorflow"):
        trained = foveal.DiehlCook(n_neurons=100, epochs=2, backend=backend).fit(
            train.images, train.labels
        )
        show(
            f"100 neurons, train, {backend}",
            trained.training_["presentations_per_second"],
            "presentations/s",
        )
    for backend, count in (
        ("reference", 20),
        ("tensorflow", 128),
        ("loihi", 4),
        ("loihi-fast", 2000),
    ):
        ours = presentations_per_second(model, backend, bench.digits(count))
        show(f"400 neurons, infer, {backend}", ours, "presentations/s")


def keras_rate(parameters: Parameters, inputs: np.ndarray, labels: np.ndarray) -> float:
    """The same layers, neuron, noise and penalty, with no NengoDL around them."""
    import tensorflow as tf
    from foveal.hardware.stock.dl_builders import stepped_rate

    recipe, layers, neuron = Recipe(), tf.keras.layers, stepped_rate(20.0, 2, 10.0)
    stack = [layers.Activation(lambda x: neuron(1 + parameters.input_gain * x))]
    for filters in map(len, parameters.biases):
        penalty = tf.keras.regularizers.L2(1e-6)
        stack += [
            layers.Conv2D(
                filters, 3, padding="same", activation=neuron, activity_regularizer=penalty
            ),
            layers.AveragePooling2D(),
            layers.GaussianNoise(recipe.noise),
        ]
    model = tf.keras.Sequential([*stack, layers.Flatten(), layers.Dense(10)])
    model.compile(tf.keras.optimizers.AdamW(), tf.keras.losses.SparseCategoricalCrossentropy(True))
    return len(inputs) / seconds(lambda: model.fit(inputs, labels, recipe.batch_size, verbose=0), 2)


def descent(bench: Bench) -> None:
    model, train = foveal.load("digits-small"), bench.data[0][:3840]
    inputs = model.encoder_(train.images)
    with Descent(model.parameters_, Recipe(), total_steps=1000) as optimizer:

        def epoch(_: np.ndarray) -> None:
            for start in range(0, len(inputs), 64):
                optimizer.step(inputs[start : start + 64], train.labels[start : start + 64])

        ours = rate(epoch, inputs, 2)
    keras = {"plain Keras": keras_rate(model.parameters_, inputs, train.labels)}
    show("the paper's CNN under NengoDL", ours, "images/s", keras)
