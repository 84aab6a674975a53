"""The CNN's settings for the data at hand, wherever the user has not given them."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from foveal.classifiers.encoder import Encoder
from foveal.classifiers.encoders import DoG, RankOrder
from foveal.data.augment import distort, shift
from foveal.networks.scnn.layers import depth, from_filters, parse, stages
from foveal.networks.scnn.parameters import TAU_RC, Parameters
from foveal.networks.scnn.recipe import Recipe

PRESETS = ("default", "paper")
PAPER_FILTERS = (8, 16, 32)
SMALL_IMAGE_PIXELS = 64 * 64
SCENE_ENCODER = DoG(("midget-off", "midget-on", "luminance"), separate=True)
SCENE_BLOCKS = ("32c3", "64c3-64c3", "128c3-128c3")
SCENE_PRODUCTS = 9e12
"""The multiplications that the forward passes over all epochs may take by default."""
MOST_EPOCHS = 50
FINE_EPOCHS = 10
TRANSFER_RATE = 0.3
"""The share of the usual learning rate with which layers that are trained already go on."""
LEAST_NORMALISED_BATCH = 8

Augment = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Survey(NamedTuple):
    """What the settings depend on."""

    n_images: int
    shape: tuple[int, ...]
    """Of one image."""
    n_classes: int
    are_digits: bool
    """Whether they are boxed and centred as MNIST's are."""

    @property
    def is_small(self) -> bool:
        return self.shape[0] * self.shape[1] <= SMALL_IMAGE_PIXELS


@dataclass(frozen=True)
class Plan:
    encoder: Encoder
    layers: str
    epochs: int
    steps: int
    augment: Augment | None
    recipe: Recipe


def make_plan(data: Survey, given: dict[str, Any]) -> Plan:
    """`given` holds the classifier's settings that are not None."""
    scenes = given["preset"] == "default" and not data.are_digits
    encoder = given.get("encoder", SCENE_ENCODER if scenes else RankOrder())
    usual_filters = PAPER_FILTERS if given["preset"] == "paper" else (16, 32, 64)
    input_shape = encoder.output_shape(data.shape)
    layers = given.get(
        "layers", _scene_layers(input_shape) if scenes else from_filters(usual_filters)
    )
    if scenes or depth(layers) > len(PAPER_FILTERS):
        products = sum(stage.products for stage in stages(layers, input_shape, data.n_classes))
        steps, (epochs, recipe) = 150, _normalised(data, products, given)
    else:
        steps, (epochs, recipe) = 60, _plain(data, layers, given)

    scale = given["tau_rc"] / TAU_RC
    own = {name: given[name] for name in ("learning_rate", "spike_penalty") if name in given}
    recipe = replace(recipe, spread=recipe.spread * scale, **own)
    augment: Augment | None = None
    if given.get("augment", True):
        # The more often an image is seen, the more it must vary.
        share = 0.125 if epochs > 20 else 0.05
        augment = functools.partial(shift, share=share) if scenes else distort
        recipe = replace(recipe, mirror=scenes)
    return Plan(encoder, layers, epochs, given.get("steps", steps), augment, recipe)


def warm_plan(
    plan: Plan, data: Survey, given: dict[str, Any], start: Parameters, *, fine: bool
) -> Plan:
    """The plan for going on from the weights `start`: `fine`-tuning them, or training in full."""
    recipe = plan.recipe
    if max(bias.max() for bias in start.biases) > recipe.max_bias:
        recipe = replace(recipe, max_bias=math.inf)
    if not fine:
        rate = given.get("learning_rate", TRANSFER_RATE * recipe.learning_rate)
        return replace(plan, recipe=replace(recipe, learning_rate=rate))
    # The changes of many layers add up, so each must change less.
    rate = (3e-6 if recipe.orthogonalise else 1e-5) * min(data.n_images, 10_000) ** 0.5
    # Only the errors may move the weights: any other pull would undo what the model knows.
    recipe = replace(
        recipe,
        learning_rate=given.get("learning_rate", rate),
        spike_penalty=given.get("spike_penalty", 0),
        smoothing=0,
        normalise=False,
        orthogonalise=True,
        mirror=False,
    )
    epochs = given.get("epochs", min(plan.epochs, FINE_EPOCHS))
    return replace(plan, epochs=epochs, steps=given.get("steps", start.steps), recipe=recipe)


def _plain(data: Survey, layers: str, given: dict[str, Any]) -> tuple[int, Recipe]:
    """The epochs and the recipe for a few layers, which answer in a short run."""
    batch_size = given.get("batch_size", 64 if data.is_small and data.n_images >= 2000 else 16)
    # A small set needs more passes, for the optimizer to take enough steps.
    wanted = math.ceil((1500 if data.is_small else 800) * batch_size / data.n_images)
    # Wide layers and small batches both want smaller steps.
    widest = max(part[0] for part in parse(layers))
    rate = 0.03 * (min(1, 32 / widest) * min(batch_size, 128) / 64) ** 0.8
    recipe = Recipe(batch_size, rate * given["tau_rc"] / TAU_RC)
    return given.get("epochs", max(10, min(wanted, 100))), recipe


def _normalised(data: Survey, products: int, given: dict[str, Any]) -> tuple[int, Recipe]:
    """The same for many layers. They fire faster, so that the noise of spikes does not add up."""
    usual = 128 if data.n_images >= 10_000 else 64 if data.n_images >= 2000 else 16
    batch_size = given.get("batch_size", usual if data.is_small else min(usual, 32))
    affordable = round(SCENE_PRODUCTS / (products * data.n_images))
    epochs = given.get("epochs", min(max(affordable, 3), MOST_EPOCHS))
    # A step is a share of a kernel's size, so a longer run wants smaller ones.
    rate = 0.01 * min(1, 750 * batch_size / (epochs * data.n_images)) ** 0.3
    recipe = Recipe(
        batch_size,
        rate * min(1, batch_size / 128) ** 0.3,
        noise=0.05,
        spike_penalty=0.003,
        spread=2.5,
        max_bias=math.inf,
        normalise=batch_size >= LEAST_NORMALISED_BATCH,
        orthogonalise=True,
    )
    return epochs, recipe


def _scene_layers(input_shape: tuple[int, int, int]) -> str:
    """Strides bring a large image down to about 32x32, and pools bring that to about 2x2."""
    rows, columns, _ = input_shape
    words = []
    while rows * columns > 48 * 48 and min(rows, columns) > 16:
        words.append("16c3s2")
        rows, columns = -(-rows // 2), -(-columns // 2)
    *early, last = SCENE_BLOCKS[: max(1, min(rows, columns).bit_length() - 2)]
    words += [f"{block}-p2" for block in early]
    window = (min(rows, columns) >> len(early)) // 2
    return "-".join([*words, f"{last}-p{window}" if window > 1 else last])
