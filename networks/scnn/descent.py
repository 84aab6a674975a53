"""Gradient descent on the rate network, under NengoDL."""

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from foveal.hardware.stock.dl import import_nengo_dl, quietly
from foveal.networks.checkpoint import State
from foveal.networks.scnn.parameters import Parameters
from foveal.networks.scnn.unfolded import AveragePool, unfold

LIF_SMOOTHING = 0.1


@dataclass(frozen=True)
class Recipe:
    batch_size: int = 64
    learning_rate: float = 0.03
    warm_up: float = 0.03
    """The share of all steps over which the learning rate rises; then it falls as a cosine."""
    weight_decay: float = 0.01
    noise: float = 0.12
    """The deviation of noise on active pooled units, which stands in for that of spikes."""
    rate_penalty: float = 0.06
    """The weight of each layer's mean squared activity in the loss."""
    smoothing: float = 0.1
    """The share of each label that is spread over all classes."""
    max_bias: float = 1.0
    """Up to 1, no neuron fires without input, so an image's onset starts no burst."""


class Descent:
    """A NengoDL simulator with its optimizer, for `total_steps` batches."""

    def __init__(
        self, parameters: Parameters, recipe: Recipe, total_steps: int, seed: int = 0
    ) -> None:
        nengo_dl = import_nengo_dl()
        import tensorflow as tf
        from foveal.networks.scnn.dl_builders import shortcuts

        self.seconds = 0.0
        """Spent on steps, the first of which also builds the graph."""
        self._template, self._recipe = parameters, recipe
        # Nengo has a bias for each neuron, but ours are shared by a channel, so `_apply` adds them.
        self._biases = [tf.Variable(bias) for bias in parameters.biases]
        self._form = form = unfold(
            replace(parameters, biases=tuple(0 * b for b in parameters.biases))
        )
        self._random = tf.random.Generator.from_seed(seed % 2**63)
        self._noise = tf.Variable(0.0, trainable=False)
        optimizer = nengo_dl.graph_optimizer
        with form.network:
            nengo_dl.configure_settings(
                trainable=False,
                stateful=False,
                use_loop=False,
                learning_phase=True,
                lif_smoothing=LIF_SMOOTHING,
                planner=optimizer.noop_planner,
                simplifications=[*optimizer.default_simplifications, shortcuts(self._apply)],
            )
        learning = [*form.kernels, form.readout]
        for connection in learning:
            form.network.config[connection].trainable = True
        with quietly(), warnings.catch_warnings():
            # Nengo works out each layer's maximum rate from the bias, which is elsewhere here.
            warnings.simplefilter("ignore", RuntimeWarning)
            self._simulator = nengo_dl.Simulator(
                form.network, minibatch_size=recipe.batch_size, progress_bar=False
            )
        graph, signals = self._simulator.tensor_graph, self._simulator.model.sig
        *kernels, readout = (
            graph.base_params[graph.signals[signals[c]["weights"]].key] for c in learning
        )
        self._weights = [*kernels, *self._biases, readout]

        warm_up = max(1, round(recipe.warm_up * total_steps))
        schedule = tf.keras.optimizers.schedules.CosineDecay(
            0.0, total_steps - warm_up + 1, warmup_target=recipe.learning_rate, warmup_steps=warm_up
        )
        self._optimizer = tf.keras.optimizers.AdamW(schedule, weight_decay=recipe.weight_decay)
        self._optimizer.exclude_from_weight_decay(self._weights[len(form.kernels) :])
        self._optimizer.build(self._weights)
        self._variables = [*self._weights, *self._optimizer.variables, self._random.state]
        self._forward = tf.function(self._respond, autograph=False)
        self._descend = tf.function(self._follow_gradient, autograph=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._simulator.close()

    @property
    def parameters(self) -> Parameters:
        *weights, readout = (variable.numpy() for variable in self._weights)
        depth = len(self._form.kernels)
        biases = tuple(bias.ravel() for bias in weights[depth:])
        return replace(
            self._template, kernels=tuple(weights[:depth]), biases=biases, readout=readout
        )

    @property
    def n_steps(self) -> int:
        return int(self._optimizer.iterations)

    def state(self) -> State:
        """All that later steps depend on."""
        values = {f"variable{k}": variable.numpy() for k, variable in enumerate(self._variables)}
        return values | {"seconds": np.array(self.seconds)}

    def restore(self, state: State) -> None:
        self.seconds = float(state["seconds"])
        for k, variable in enumerate(self._variables):
            variable.assign(state[f"variable{k}"])

    def step(self, inputs: np.ndarray, targets: np.ndarray) -> float:
        """Learn from one whole batch of encoded images and class indices. Returns the loss."""
        started = time.perf_counter()
        with quietly():
            loss = float(self._descend(inputs.reshape(len(inputs), 1, -1), targets))
        self.seconds += time.perf_counter() - started
        return loss

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """The rate network's answer, without noise, to any number of encoded images."""
        size = self._recipe.batch_size
        padded = np.pad(
            inputs.reshape(len(inputs), 1, -1), [(0, -len(inputs) % size), (0, 0), (0, 0)]
        )
        self._noise.assign(0.0)
        with quietly():
            batches = [self._forward(batch)[0] for batch in np.split(padded, len(padded) // size)]
        return np.concatenate(batches)[: len(inputs)]

    def _apply(self, transform: Any, kernel: Any, source: Any) -> Any:
        """What one of the network's convolutions gives. As convolutions, pools would be slow."""
        import tensorflow as tf

        if isinstance(transform, AveragePool):
            window = transform.kernel_size
            return self._add_noise(tf.nn.avg_pool2d(source, window, window, "VALID"))
        index = [link.transform is transform for link in self._form.kernels].index(True)
        stage, kernel = self._template.stages[index], tf.reshape(kernel, transform.kernel_shape)
        if stage.is_dense:
            rows = tf.reshape(source, (source.shape[0], 1, 1, -1))
            summed = rows @ tf.reshape(kernel, (-1, stage.filters))
        else:
            summed = tf.nn.conv2d(source, kernel, stage.stride, "SAME")
        return tf.nn.bias_add(summed, self._biases[index])

    def _add_noise(self, pooled: Any) -> Any:
        import tensorflow as tf

        # Uniform noise is several times cheaper to draw than normal noise, and serves as well.
        noise = self._random.uniform(pooled.shape, -(3**0.5), 3**0.5) * self._noise
        return pooled + noise * tf.cast(pooled > 0.01, pooled.dtype)

    def _respond(self, inputs: Any) -> list[Any]:
        """The logits, then each layer's activity."""
        import tensorflow as tf

        form, simulator, size = self._form, self._simulator, self._recipe.batch_size
        outputs = simulator.keras_model([inputs, tf.ones((size, 1), tf.int32)], training=True)
        probed = dict(zip(simulator.model.probes, outputs, strict=False))
        return [tf.squeeze(probed[probe], 1) for probe in (form.logits, *form.activities)]

    def _follow_gradient(self, inputs: Any, targets: Any) -> Any:
        import tensorflow as tf

        recipe = self._recipe
        self._noise.assign(recipe.noise)
        with tf.GradientTape() as tape:
            logits, *activities = self._respond(inputs)
            wanted = tf.one_hot(targets, logits.shape[1])
            error = tf.reduce_mean(
                tf.keras.losses.categorical_crossentropy(wanted, logits, True, recipe.smoothing)
            )
            effort = sum(2 * tf.nn.l2_loss(each) / each.shape.num_elements() for each in activities)
            loss = error + recipe.rate_penalty * effort
        gradients = tape.gradient(loss, self._weights)
        self._optimizer.apply_gradients(zip(gradients, self._weights, strict=True))
        for bias in self._biases:
            bias.assign(tf.minimum(bias, recipe.max_bias))
        return error
