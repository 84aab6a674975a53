"""The spiking CNN as a classifier."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import nengo
import numpy as np
from numpy.typing import ArrayLike

from foveal.classifiers.answers import SILENCE, UNFAMILIAR, Answers
from foveal.classifiers.base import MAX_EPOCHS, Classifier
from foveal.classifiers.checkup import Checkup
from foveal.classifiers.encoders import Encoder, RankOrder, make_encoder
from foveal.classifiers.running import Batch, Form
from foveal.classifiers.scnn_presets import PRESETS, Plan
from foveal.data.arrays import Size
from foveal.data.dataset import Dataset, hold_out
from foveal.hardware import get_backend
from foveal.hardware.backend import MAX_STEPS, Backend
from foveal.hardware.circuit import Description
from foveal.hardware.support.errors import FovealError, check_count, look_up
from foveal.hardware.support.memory import check_memory
from foveal.networks.checkpoint import Checkpoint
from foveal.networks.scnn.familiarity import (
    MOST_UNFAMILIAR,
    Familiarity,
    signature,
    signature_size,
    watched_layers,
)
from foveal.networks.scnn.layers import depth, from_filters, spell, stages
from foveal.networks.scnn.memory import training_bytes
from foveal.networks.scnn.network import running_graph
from foveal.networks.scnn.parameters import NEURONS, Parameters

if TYPE_CHECKING:
    from foveal.networks.scnn.calibration import Examples

VALIDATION_SHARE = 0.1
MAX_VALIDATION_IMAGES = 3000
INITIAL_PIXELS = 100_000
INPUT_CURRENT = 6.0
"""What a typical input gives its neuron. Less makes the first spikes late and few."""
TRACE_SYNAPSE = 0.005


class SpikingCNN(Classifier):
    """Gupta and Bhattacharya's network: convolutions, spiking neurons and average pools.

    Settings left as None follow the preset, which looks at the data.

    Parameters
    ----------
    encoder : an `Encoder`, or the name of one; by default the rank code of midget-off cells
    preset : "default", or "paper" for the paper's layer sizes
    layers : such as "32c3-p2-64c3s2-d128". `16c3` is 16 filters of 3x3 and their neurons, `s2`
        after it is a stride, `p2` is an average pool, and `d128` is a dense layer of neurons.
    filters : a short way to give the paper's pattern: (8, 16) means "8c3-p2-16c3-p2"
    grey : whether to turn colour images grey. If not, they train a model that sees colour.
    neuron : "loihi" for Loihi's dynamics, or "lif" for the paper's neuron and soft-LIF training
    epochs : passes over the training images
    augment : whether to distort the training images at random
    steps : how many steps of 1 ms an image is shown for
    seed : the same seed trains the same model on the same machine and number of threads
    """

    kind = "scnn"
    _changeable = ("kernels", "biases", "readout")
    _measured_on = "validation"
    _used_after_learning = ("steps",)
    parameters_: Parameters
    familiarity_: Familiarity

    def __init__(
        self,
        encoder: Encoder | str | None = None,
        *,
        preset: str = "default",
        layers: str | None = None,
        filters: Sequence[int] | None = None,
        grey: bool = False,
        neuron: str = "loihi",
        epochs: int | None = None,
        augment: bool | None = None,
        steps: int = 60,
        seed: int = 0,
    ) -> None:
        self.encoder = encoder
        self.preset = preset
        self.layers = layers
        self.filters = filters
        self.grey = grey
        self.neuron = neuron
        self.epochs = epochs
        self.augment = augment
        self.steps = steps
        self.seed = seed

    def traces(
        self, images: ArrayLike, *, backend: str = "fast", steps: int | None = None
    ) -> np.ndarray:
        """The output for each class over time, smoothed over 5 ms: (images, steps, classes)."""
        images = self._checked(images)
        with self._loaded(backend, steps) as loaded:
            need = 24 * len(images) * loaded.steps * len(self.classes_)
            check_memory(f"the traces of {len(images):,} images", need, "give fewer images")
            output = np.concatenate([b.response.output for b in self._batches(loaded, images)])
        return nengo.Lowpass(TRACE_SYNAPSE).filt(output, dt=loaded.network.dt, axis=1, y0=0)

    def check_settings(self) -> None:
        look_up("preset", self.preset, PRESETS)
        look_up("neuron", self.neuron, NEURONS)
        check_count("steps", self.steps, most=MAX_STEPS)
        check_count("seed", self.seed, least=0)
        self._changes()
        get_backend(self._trained_on()).require()

    def check_size(self, size: Sequence[int], n_images: int = 2, n_classes: int = 2) -> None:
        plan = self._plan(n_images, (size[0], size[1]))
        need = training_bytes(
            stages(plan.layers, plan.encoder.output_shape(size), n_classes),
            batch_size=plan.batch_size,
            steps=int(self.steps),
            n_initial=min(n_images, _initial_images(size)),
            n_validation=min(int(VALIDATION_SHARE * n_images), MAX_VALIDATION_IMAGES),
        )
        what = f"training {plan.layers} on {size[0]}x{size[1]} images for {self.steps:,} steps"
        check_memory(what, need, "use fewer filters, smaller images or fewer steps")

    def _plan(self, n_images: int, size: Size) -> Plan:
        return dataclasses.replace(PRESETS[self.preset](n_images, size), **self._changes())

    def _sees_colour(self) -> bool:
        return not self.grey

    def _trained_on(self) -> str:
        return "tensorflow"

    def _preset_encoder(self) -> Encoder:
        return RankOrder()

    def _changes(self) -> dict[str, Any]:
        """The settings that overrule the preset."""
        changes: dict[str, Any] = {}
        if self.encoder is not None:
            changes["encoder"] = make_encoder(self.encoder)
        if self.layers is not None:
            if self.filters is not None:
                raise FovealError("give layers or filters, not both")
            changes["layers"] = spell(self.layers)
        if self.filters is not None:
            if not np.iterable(self.filters) or not len(self.filters):
                raise FovealError(f"filters must be a count for each layer, not {self.filters!r}")
            counts = (check_count("each of filters", n) for n in self.filters)
            changes["layers"] = spell(from_filters(counts))
        if self.epochs is not None:
            changes["epochs"] = check_count("epochs", self.epochs, most=MAX_EPOCHS)
        if self.augment is not None:
            changes["augment"] = bool(self.augment)
        return changes

    def _fit(self, data: Dataset, validation: Dataset | None, checkpoint: Checkpoint) -> Dataset:
        from foveal.data.augment import distort
        from foveal.networks.scnn.calibration import Examples, learn_familiarity
        from foveal.networks.scnn.initial import initial_parameters
        from foveal.networks.scnn.training import train

        images, targets = data.images, data.labels
        plan = self._plan(len(images), self.size_)
        self.encoder_ = encode = plan.encoder
        if validation is None:
            share = min(VALIDATION_SHARE, MAX_VALIDATION_IMAGES / len(images))
            taught, aside = hold_out(targets, share, self.seed)
            if not len(held := data[aside]):
                raise FovealError("training needs at least two images of some class")
        else:
            taught, held = np.arange(len(images)), validation.limit(MAX_VALIDATION_IMAGES)
        taught_targets = targets[taught]

        def training(rng: np.random.Generator) -> "Examples":
            def inputs(indices: np.ndarray) -> np.ndarray:
                batch = images[taught[indices]]
                return encode(distort(batch, rng) if plan.augment else batch)

            return Examples(inputs, taught_targets)

        rng = np.random.default_rng(self.seed)
        glimpse = encode(images[rng.permutation(taught)[: _initial_images(self.size_)]])
        if not glimpse.any():
            raise FovealError("the training images are blank: the encoder finds nothing in them")
        initial = initial_parameters(
            glimpse,
            len(self.classes_),
            layers=plan.layers,
            neuron=self.neuron,
            input_current=INPUT_CURRENT,
            rng=rng,
        )
        everything = Examples(lambda indices: encode(images[indices]), targets)
        unseen = Examples(lambda indices: encode(held.images[indices]), held.labels)
        outcome = train(
            dataclasses.replace(initial, steps=int(self.steps)),
            training,
            unseen,
            epochs=plan.epochs,
            recipe=plan.recipe,
            seed=self.seed,
            checkpoint=checkpoint,
        )
        self.parameters_ = outcome.parameters
        self.familiarity_ = learn_familiarity(
            outcome.parameters, everything.subset(taught), unseen, rng
        )
        self.training_ = {
            "epochs": plan.epochs,
            "n_images": outcome.n_images,
            "images_per_second": outcome.n_images / outcome.seconds,
            "validation_accuracy_as_rates": outcome.rate_accuracy,
        }
        return held

    def _diagnose(self, checkup: Checkup, images: np.ndarray) -> str:
        steps, n_layers = self.parameters_.steps, len(self.parameters_.names)
        longer = self.classify(images[:100], steps=min(max(4 * steps, 60), MAX_STEPS))
        if np.mean(longer.reasons == SILENCE) < checkup.silent / 2:
            return (
                f"{steps} steps are too few for spikes to cross {n_layers} layers; use more steps"
            )
        return "training has left its layers nearly silent; try more filters or another encoder"

    def _forms(self) -> Iterator[Form]:
        own = self.parameters_
        yield Form(running_graph(own), own.steps, counted=watched_layers(own))

    def _inputs(self, images: np.ndarray, network: Description, steps: int) -> np.ndarray:
        return self.encoder_(images).reshape(len(images), -1)

    def _answer(self, backend: Backend, images: np.ndarray) -> Batch:
        inputs = self._inputs(images, backend.network, backend.steps)
        response = backend.run(inputs)
        logits = self.parameters_.logits(response.output)
        # Biases alone can make neurons fire, but that says nothing about the image.
        silent = ~(inputs.any(axis=1) & logits.any(axis=1))
        logits[silent] = 0
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        scores = self.familiarity_.unfamiliarity(
            signature(self.parameters_, response.counts), logits
        )
        unfamiliarity = np.where(silent, MOST_UNFAMILIAR, scores)
        reasons = np.select([silent, unfamiliarity > 0], [SILENCE, UNFAMILIAR], "")
        answers = Answers(self.classes_, probabilities, reasons, unfamiliarity)
        return Batch(answers, response, len(images))

    def _pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = dict(vars(self.parameters_))
        arrays = {"readout": values.pop("readout")}
        layers = zip(values.pop("kernels"), values.pop("biases"), strict=True)
        for k, (kernel, bias) in enumerate(layers, 1):
            arrays |= {f"kernel{k}": kernel, f"bias{k}": bias}
        familiarity = dict(vars(self.familiarity_))
        arrays |= {name: familiarity.pop(name) for name in ("means", "bases")}
        return values | {"familiarity": familiarity}, arrays

    def _unpack(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        layers = range(1, 1 + depth(values["layers"]))
        self.familiarity_ = Familiarity(
            arrays["means"], arrays["bases"], **values.pop("familiarity")
        )
        values["input_shape"] = tuple(values["input_shape"])
        self.parameters_ = Parameters(
            **values,
            kernels=tuple(arrays[f"kernel{k}"] for k in layers),
            biases=tuple(arrays[f"bias{k}"] for k in layers),
            readout=arrays["readout"],
        )
        own = self.parameters_
        if self.encoder_.output_shape(self._image_shape) != own.input_shape:
            raise FovealError("its image size and encoder do not fit its weights")
        units = signature_size(own)
        shapes = {arrays["means"].shape, arrays["bases"].shape[:2], (len(own.readout), units)}
        if shapes != {(len(self.classes_), units)}:
            raise FovealError("its read-out does not fit its classes")


def _initial_images(size: Sequence[int]) -> int:
    """How many images the first weights are scaled on."""
    return 8 + INITIAL_PIXELS // (size[0] * size[1])
