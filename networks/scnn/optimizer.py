"""Turns gradients into changes of the weights. Import it only after `import_tensorflow`."""

from typing import Any

import tensorflow as tf
from foveal.networks.scnn.recipe import Recipe
from tf_keras import optimizers

MOMENTUM = 0.8
RELATIVE_STEP = 8.0
"""A step of Muon changes a kernel by this many times the learning rate, as a share of its size."""
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 3


class Optimizer:
    """AdamW on a cosine schedule and, if the recipe says so, Muon for the kernels.

    Muon (Jordan et al. 2024) evens out the singular values of a kernel's momentum, so that every
    direction learns at one pace. It reaches a given accuracy in far fewer passes over the data.
    With `keep_size` it only turns a kernel, for networks in which other weights set the scale.
    """

    def __init__(
        self, kernels: list[Any], others: list[Any], recipe: Recipe, steps: int, *, keep_size: bool
    ) -> None:
        self.weights, self._keep_size = [*kernels, *others], keep_size
        warm_up = max(1, round(recipe.warm_up * steps))
        self._schedule = optimizers.schedules.CosineDecay(
            0.0, steps - warm_up + 1, warmup_target=recipe.learning_rate, warmup_steps=warm_up
        )
        self._momenta = [tf.Variable(tf.zeros_like(k)) for k in kernels if recipe.orthogonalise]
        self._adam = optimizers.AdamW(self._schedule, weight_decay=recipe.weight_decay)
        self._adam.exclude_from_weight_decay(others)
        self._adam.build(self.weights[len(self._momenta) :])
        self.variables = [*self.weights, *self._momenta, *self._adam.variables]
        self.iterations = self._adam.iterations

    def apply(self, gradients: list[Any]) -> None:
        pairs = list(zip(gradients, self.weights, strict=True))
        rate = RELATIVE_STEP * self._schedule(self.iterations)
        for (gradient, kernel), momentum in zip(pairs, self._momenta, strict=False):
            ahead = gradient + MOMENTUM * momentum.assign(MOMENTUM * momentum + gradient)
            direction = _orthogonalised(tf.reshape(ahead, (-1, kernel.shape[-1])))
            size = tf.norm(kernel)
            moved = kernel - rate * size * tf.reshape(direction, kernel.shape)
            kernel.assign(size * tf.math.l2_normalize(moved) if self._keep_size else moved)
        self._adam.apply_gradients(pairs[len(self._momenta) :])


def _orthogonalised(matrix: Any) -> Any:
    """Roughly the nearest matrix whose singular values are all equal, with a norm of about 1."""
    if matrix.shape[0] < matrix.shape[1]:
        return tf.transpose(_orthogonalised(tf.transpose(matrix)))
    (a, b, c), matrix = NEWTON_SCHULZ, tf.math.l2_normalize(matrix, epsilon=1e-24)
    for _ in range(ITERATIONS):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = a * matrix + matrix @ (b * gram + c * gram @ gram)
    return matrix / matrix.shape[1] ** 0.5
