"""Gradient descent on the rate network, under NengoDL."""

import time
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from foveal.hardware.stock.dl import import_nengo_dl, quietly
from foveal.networks.checkpoint import State
from foveal.networks.scnn.parameters import Parameters
from foveal.networks.scnn.recipe import Recipe
from foveal.networks.scnn.unfolded import AveragePool, unfold

if TYPE_CHECKING:
    from foveal.networks.scnn.currents import Phase

LIF_SMOOTHING = 0.1


class Descent:
    """A NengoDL simulator with its optimizer, for `total_steps` batches.

    If the recipe normalises, `start` must be given a batch first.
    """

    def __init__(
        self, parameters: Parameters, recipe: Recipe, total_steps: int, seed: int = 0
    ) -> None:
        nengo_dl = import_nengo_dl()
        import tensorflow as tf
        from foveal.networks.scnn.currents import Biased, Normalised
        from foveal.networks.scnn.dl_builders import shortcuts
        from foveal.networks.scnn.optimizer import Optimizer

        self.seconds = 0.0
        """Spent on steps, the first of which also builds the graph."""
        self._template, self._recipe = parameters, recipe
        self._phase: Phase = "answering"
        self._random = tf.random.Generator.from_seed(seed % 2**63)
        kind = Normalised if recipe.normalise else Biased
        self._currents = [kind(bias, recipe) for bias in parameters.biases]
        unbiased = tuple(map(np.zeros_like, parameters.biases))
        readouts = np.tile(parameters.readout, (1 + recipe.mirror, 1))
        self._form = form = unfold(replace(parameters, biases=unbiased, readout=readouts))
        optimizer = nengo_dl.graph_optimizer
        with form.network:
            nengo_dl.configure_settings(
                trainable=False,
                stateful=False,
                use_loop=False,
                learning_phase=True,
                lif_smoothing=LIF_SMOOTHING * parameters.current_scale,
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
        *self._kernels, self._readout = (
            graph.base_params[graph.signals[signals[c]["weights"]].key] for c in learning
        )
        others = [self._readout, *(weight for each in self._currents for weight in each.weights)]
        self._optimizer = Optimizer(self._kernels, others, recipe, total_steps)
        moments = (moment for each in self._currents for moment in each.moments)
        self._variables = [*self._optimizer.variables, *moments, self._random.state]
        self._forward = tf.function(self._respond, autograph=False)
        self._descend = tf.function(self._follow_gradient, autograph=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._simulator.close()

    @property
    def parameters(self) -> Parameters:
        pairs = zip(self._currents, self._kernels, strict=True)
        kernels, biases = zip(*(each.folded(kernel.numpy()) for each, kernel in pairs), strict=True)
        readout = self._readout.numpy()[: len(self._template.readout)]
        return replace(self._template, kernels=kernels, biases=biases, readout=readout)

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

    def start(self, inputs: np.ndarray) -> None:
        """Set the normalisation so that it leaves the currents of this whole batch as they are."""
        with quietly():
            self._forward(inputs.reshape(len(inputs), 1, -1), "starting")

    def step(self, inputs: np.ndarray, targets: np.ndarray, mirrored: Any = False) -> float:
        """Learn from one whole batch of encoded images and class indices. Returns the loss."""
        started, heads = time.perf_counter(), np.full(len(inputs), mirrored, np.int32)
        with quietly():
            loss = float(self._descend(inputs.reshape(len(inputs), 1, -1), targets, heads))
        self.seconds += time.perf_counter() - started
        return loss

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """The rate network's answer, without noise, to any number of encoded images."""
        size = self._recipe.batch_size
        padded = np.pad(
            inputs.reshape(len(inputs), 1, -1), [(0, -len(inputs) % size), (0, 0), (0, 0)]
        )
        with quietly():
            batches = np.split(padded, len(padded) // size)
            answers = [self._forward(batch, "answering")[0] for batch in batches]
        return np.concatenate(answers)[: len(inputs), : len(self._template.readout)]

    def _apply(self, transform: Any, kernel: Any, source: Any) -> Any:
        """What one of the network's convolutions gives. As convolutions, pools would be slow."""
        import tensorflow as tf

        if isinstance(transform, AveragePool):
            window = transform.kernel_size
            pooled = tf.nn.avg_pool2d(source, window, window, "VALID")
            return self._with_noise(pooled) if self._phase == "learning" else pooled
        index = [link.transform is transform for link in self._form.kernels].index(True)
        stage = self._template.stages[index]
        if stage.is_dense:
            summed = tf.reshape(source, (source.shape[0], -1)) @ tf.reshape(
                kernel, (-1, stage.filters)
            )
            summed = tf.reshape(summed, (-1, *stage.shape))
        else:
            summed = tf.nn.conv2d(source, kernel, stage.stride, "SAME")
        return self._currents[index](summed, self._phase)

    def _with_noise(self, pooled: Any) -> Any:
        import tensorflow as tf

        # Uniform noise is several times cheaper to draw than normal noise, and serves as well.
        reach = 3**0.5 * self._recipe.noise
        noise = self._random.uniform(pooled.shape, -reach, reach)
        return pooled + noise * tf.cast(pooled > 0.01, pooled.dtype)

    def _respond(self, inputs: Any, phase: "Phase") -> list[Any]:
        """The logits, then each layer's activity. TensorFlow traces this once for each phase."""
        import tensorflow as tf

        form, simulator, self._phase = self._form, self._simulator, phase
        n_steps = tf.ones((self._recipe.batch_size, 1), tf.int32)
        outputs = simulator.keras_model([inputs, n_steps], training=True)
        probed = dict(zip(simulator.model.probes, outputs, strict=False))
        return [tf.squeeze(probed[probe], 1) for probe in (form.logits, *form.activities)]

    def _follow_gradient(self, inputs: Any, targets: Any, heads: Any) -> Any:
        import tensorflow as tf

        recipe, n_classes = self._recipe, len(self._template.readout)
        with tf.GradientTape() as tape:
            logits, *activities = self._respond(inputs, "learning")
            logits = tf.reshape(logits, (recipe.batch_size, -1, n_classes))
            logits, wanted = tf.gather(logits, heads, batch_dims=1), tf.one_hot(targets, n_classes)
            error = tf.reduce_mean(
                tf.keras.losses.categorical_crossentropy(wanted, logits, True, recipe.smoothing)
            )
            effort = sum(2 * tf.nn.l2_loss(each) / each.shape.num_elements() for each in activities)
            loss = error + recipe.spike_penalty * effort
        gradients = tape.gradient(loss, self._optimizer.weights)
        self._optimizer.apply(gradients)
        for each in self._currents:
            each.constrain()
        return error
