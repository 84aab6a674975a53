"""The Diehl-Cook network as a classifier."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from foveal.classifiers.answers import NON_DIGIT, SILENCE, Answers
from foveal.classifiers.checkup import Checkup
from foveal.classifiers.encoder import Encoder, GivenEncoder
from foveal.classifiers.encoders import make_encoder
from foveal.classifiers.imported_parameters import Imported
from foveal.classifiers.running import Batch, BoardRun, Form
from foveal.classifiers.stdp_presets import PRESETS, Plan, digit_tuning
from foveal.classifiers.trainable import MAX_EPOCHS, Trainable
from foveal.data.arrays import fingerprints
from foveal.data.dataset import Dataset, balanced
from foveal.data.preparation import DIGIT_SIZE
from foveal.hardware import get_backend
from foveal.hardware.backend import Backend
from foveal.hardware.circuit import Circuit, Description, SpikeTrains
from foveal.hardware.fast.backend import Fast
from foveal.hardware.loihi.mapping import LIMITS
from foveal.hardware.support.errors import (
    FovealError,
    UnsupportedError,
    check_count,
    check_fraction,
    check_positive,
    look_up,
)
from foveal.hardware.support.memory import check_memory
from foveal.hardware.support.progress import log
from foveal.networks.checkpoint import Checkpoint
from foveal.networks.diehl_cook import training
from foveal.networks.diehl_cook.labelling import READOUTS, evidence, leave_one_out, logistic
from foveal.networks.diehl_cook.loihi_form import loihi_graph, with_readout
from foveal.networks.diehl_cook.network import DT, EXCITATORY, DiehlCookNetwork
from foveal.networks.diehl_cook.parameters import Labels, Parameters, Tuning, untrained_weights
from foveal.networks.diehl_cook.presentation import DURATION, ENOUGH_SPIKES, GAINS, Stimuli, respond
from foveal.networks.diehl_cook.reset import with_fitted_reset

TUNING_IMAGES = 256
MEASURED_IMAGES = 1000
LOIHI_LABELS_PER_NEURON = 50
MAX_WEIGHTS = 2**28
BYTES_PER_WEIGHT = 48
"""Nengo's networks and the engine each hold copies, most of them in double precision."""


class DiehlCook(Trainable):
    """One layer of competing neurons that learns by STDP, and is labelled afterwards.

    Settings left as None follow the preset.

    Parameters
    ----------
    encoder : an `Encoder`, the name of one, or a function like `Encoder.encode`. By default
        it is the pixels.
    preset : "default", "best", or Maier et al.'s protocols "paper" and "paper-full"
    n_neurons : how many neurons compete
    epochs : passes over the training images; a fraction stops early
    learning_rate : as a multiple of Diehl and Cook's; over 400 neurons, it is raised further
    reset : the share of neurons, the least confident, that are reset to detect non-digits
    readout : "mixture" of the neurons' class distributions, Diehl and Cook's "vote", or
        "logistic" for a regression on the spike counts that is trained with the labels
    backend : where it is trained: "fast", "reference" or "tensorflow"
    seed : the same seed trains the same model
    """

    kind = "stdp"
    _changeable = ("weights", "theta")
    _measured_on = "training"
    parameters_: Parameters

    def __init__(
        self,
        encoder: GivenEncoder | None = None,
        *,
        preset: str = "default",
        n_neurons: int | None = None,
        epochs: float | None = None,
        learning_rate: float | None = None,
        reset: float = 0.1,
        readout: str = "mixture",
        backend: str = "fast",
        seed: int = 0,
    ) -> None:
        self.encoder = encoder
        self.preset = preset
        self.n_neurons = n_neurons
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.reset = reset
        self.readout = readout
        self.backend = backend
        self.seed = seed

    def check_settings(self) -> None:
        self._plan()
        check_fraction("reset", self.reset)
        check_count("seed", self.seed, least=0)
        look_up("readout", self.readout, READOUTS)
        if not get_backend(self.backend).can_learn:
            raise FovealError(f"{self.backend} has no STDP; train on fast, reference or tensorflow")
        get_backend(self.backend).require()

    def check_size(self, size: Sequence[int], n_images: int = 2, n_classes: int = 2) -> None:
        plan, advice = self._plan(), "use fewer neurons or smaller images"
        n_inputs = math.prod(plan.encoder.output_shape(size))
        what = f"{plan.n_neurons:,} neurons with {n_inputs:,} inputs each"
        if plan.n_neurons * n_inputs > MAX_WEIGHTS:
            raise FovealError(f"{what} make over {MAX_WEIGHTS:,} weights; {advice}")
        # The kernel has room for a spike from every input at every step, and tuning has a sample.
        per_input = (
            BYTES_PER_WEIGHT * plan.n_neurons
            + 4 * round(DURATION / DT)
            + 12 * min(n_images, TUNING_IMAGES)
        )
        check_memory(what, per_input * n_inputs, advice)
        count = plan.images_to_present(min(n_images, plan.n_images or n_images))
        check_memory(f"the order of {count:,} images", 16 * count, "use fewer epochs")

    def _used_after_learning(self) -> tuple[str, ...]:
        return ("reset", "readout")

    def _sees_colour(self) -> bool:
        return False

    def _trained_on(self) -> str:
        return self.backend

    def _preset_encoder(self) -> Encoder:
        return look_up("preset", self.preset, PRESETS).encoder

    def _plan(self) -> Plan:
        changes: dict[str, Any] = {}
        if self.encoder is not None:
            changes["encoder"] = make_encoder(self.encoder)
        if self.n_neurons is not None:
            changes["n_neurons"] = check_count("n_neurons", self.n_neurons, least=2)
        for name in ("epochs", "learning_rate"):
            if getattr(self, name) is not None:
                changes[name] = check_positive(name, getattr(self, name))
        if changes.get("epochs", 0) > MAX_EPOCHS:
            raise FovealError(f"epochs must be at most {MAX_EPOCHS:,}, not {self.epochs!r}")
        return dataclasses.replace(look_up("preset", self.preset, PRESETS), **changes)

    def _fit(
        self, data: Dataset, validation: Dataset | None, checkpoint: Checkpoint, start: None
    ) -> Dataset:
        images, targets = data.images, data.labels
        plan, kind, rng = self._plan(), get_backend(self.backend), np.random.default_rng(self.seed)
        self.encoder_ = plan.encoder
        used = balanced(targets, plan.n_images or len(images), self.seed)
        glimpse = rng.permutation(used)[:TUNING_IMAGES]
        tuning, n_inputs = self._tune(plan, images[glimpse])
        untrained = untrained_weights(plan.n_neurons, n_inputs, tuning.weight_sum, self.seed)

        def show(indices: np.ndarray) -> Stimuli:
            return self._stimuli(images[indices], tuning.max_rate, self.seed)

        def label(
            on: type[Backend], network: Description, chosen: np.ndarray
        ) -> tuple[Labels, float]:
            trained = self.readout == "logistic"
            return training.label(on, network, show, chosen, targets, train_readout=trained)

        count = max(1, plan.images_to_present(len(used)))
        epochs = [rng.permutation(used) for _ in range(-(-count // len(used)))]
        order, pace = np.concatenate(epochs)[:count], plan.pace(tuning)
        if len(used) < len(images):
            log.info("the preset learns from %s of them", f"{len(used):,}")
        state = training.learn(
            kind,
            untrained,
            show,
            order,
            weight_sum=tuning.weight_sum,
            pace=pace,
            checkpoint=checkpoint,
        )

        labels, silent = label(kind, DiehlCookNetwork(state.weights, state.theta).circuit(), used)
        none_reset = np.zeros(plan.n_neurons, bool)
        own = Parameters(state.weights, state.theta, tuning.max_rate, labels, labels, none_reset)
        own = own.with_reset(self.reset, untrained)
        if not plan.as_published:
            own = with_fitted_reset(own, show(glimpse))
        if sum(own.weights.shape) <= LIMITS.input_axons:  # else it fits on no core, as deploy says
            chosen = rng.permutation(used)[: LOIHI_LABELS_PER_NEURON * plan.n_neurons]
            loihi_labels, _ = label(Fast, loihi_graph(own.weights, own.theta), chosen)
            own = dataclasses.replace(own, loihi_labels=loihi_labels)
        self.parameters_ = own
        self.training_ = {
            "epochs": count / len(used),
            "n_images": count,
            "images_per_second": count / state.seconds,
            "n_presentations": state.n_presentations,
            "presentations_per_second": state.n_presentations / state.seconds,
            "silent": silent,
            "warnings": self._collapse(),
        }
        return validation or data[rng.permutation(used)[:MEASURED_IMAGES]]

    def _tune(self, plan: Plan, images: np.ndarray) -> tuple[Tuning, int]:
        """How the encoder's output meets the network, and how many inputs that makes."""
        sample = self._encode(images)
        if not sample.any():
            raise FovealError("the training images are blank: the encoder finds nothing in them")
        like_the_papers = self.size_ == DIGIT_SIZE and (
            plan.as_published or self.preparation_ == "digit"
        )
        known = digit_tuning(plan.encoder) if like_the_papers else None
        return known or Tuning.for_inputs(sample), sample.shape[1]

    def _collapse(self) -> list[str]:
        speaking = self.parameters_.labels.class_counts[~self.parameters_.is_reset]
        covered = np.unique(speaking[speaking.any(axis=1)].argmax(axis=1))
        if len(covered) >= 0.75 * len(self.classes_):
            return []
        return [
            f"the network has collapsed onto {len(covered)} of {len(self.classes_)} classes; "
            "try more neurons, more epochs or another encoder"
        ]

    def _diagnose(self, checkup: Checkup, images: np.ndarray) -> str:
        if np.median(images) > 127:
            return (
                "they are mostly light, and the network suits light figures on black; "
                "invert them, or try the encoder prewitt"
            )
        if not checkup.mostly_silence:
            return "its non-digit neurons take them; try the default preset, or set reset to 0"
        if not self.parameters_.labels.class_counts.any():
            return "they are too faint to make any neuron fire; raise their contrast"
        return "the thresholds have outgrown the weights; try more neurons or fewer epochs"

    def _fairly_correct(self, data: Dataset, answers: Answers) -> np.ndarray:
        if self.training_["measured"]["on"] == "validation":
            return super()._fairly_correct(data, answers)
        # These images labelled the neurons, so even random labels would look partly learned.
        support = leave_one_out(self.transform(data.images), data.labels, len(self.classes_))
        return (support.argmax(axis=1) == data.labels) & support.any(axis=1)

    def _encode(self, images: np.ndarray) -> np.ndarray:
        return self.encoder_(images).reshape(len(images), -1)

    def _stimuli(self, images: np.ndarray, max_rate: float, seed: int) -> Stimuli:
        seeds = fingerprints(images) ^ np.uint64(seed % 2**32 << 32)
        return Stimuli(self._encode(images) * np.float32(max_rate), seeds)

    def _forms(self) -> Iterator[Form]:
        weights, theta = self.parameters_.weights, self.parameters_.theta
        circuit = DiehlCookNetwork(weights, theta).circuit()
        yield Form(circuit, training.steps_of(circuit), (EXCITATORY,))
        graph = loihi_graph(weights, theta)
        yield Form(graph, steps := training.steps_of(graph), (EXCITATORY,))
        yield Form(with_readout(graph, self._table(self.parameters_.loihi_labels)), steps, ())

    def _form_settings(self) -> object:
        return self.readout

    def _form(self, backend: str) -> Form:
        if self.readout == "logistic" and get_backend(backend).counted_on:
            raise FovealError(
                "the logistic read-out needs every neuron's spikes, which a board cannot record; "
                "use set_params(readout='mixture')"
            )
        return super()._form(backend)

    def _table(self, labels: Labels) -> np.ndarray:
        readout = look_up("readout", self.readout, READOUTS)
        return readout(labels.class_counts, self.parameters_.is_reset)

    def _for_board(self, images: np.ndarray, network: Description, steps: int) -> BoardRun:
        stimuli = self._stimuli(images, self.parameters_.max_rate, self.provenance_["seed"])
        attempts = [stimuli.spikes(slice(None), k, network.dt, steps) for k in range(len(GAINS))]
        return BoardRun([*attempts], np.ones((steps, len(self.classes_))), 0, ENOUGH_SPIKES)

    def _for_nir(self) -> Imported:
        raise UnsupportedError("its neurons have conductances and a refractory period")

    def _inputs(self, images: np.ndarray, network: Description, steps: int) -> SpikeTrains:
        stimuli = self._stimuli(images, self.parameters_.max_rate, self.provenance_["seed"])
        return stimuli.spikes(slice(None), 0, network.dt, steps)

    def _answer(self, backend: Backend, images: np.ndarray) -> Batch:
        own = self.parameters_
        stimuli = self._stimuli(images, own.max_rate, self.provenance_["seed"])
        response, presentations = respond(backend, stimuli)
        labels = own.labels if isinstance(backend.network, Circuit) else own.loihi_labels
        if backend.network.n_outputs:
            support = response.output[..., :-1].sum(axis=1, dtype=np.float64)
        else:
            support = evidence(response.counts[EXCITATORY], self._table(labels))
        classes, none = support[:, :-1], support[:, -1]

        total = classes.sum(axis=1, keepdims=True)
        even = np.full(classes.shape, 1 / len(self.classes_))
        probabilities = np.divide(classes, total, out=even, where=total > 0)
        silent = ~(support.any(axis=1) & stimuli.rates.any(axis=1))
        reasons = np.select([silent, none > classes.max(axis=1)], [SILENCE, NON_DIGIT], "")
        # The reset neurons' share decides; a low confidence only breaks its many ties.
        share = np.divide(none, support.sum(axis=1), out=np.ones(len(none)), where=~silent)
        unfamiliarity = share + 0.01 * (1 - probabilities.max(axis=1))
        answers = Answers(self.classes_, probabilities, reasons, unfamiliarity)
        if self.readout == "logistic":
            if not len(labels.logistic):
                raise FovealError("the logistic read-out must be trained; call fit with it set")
            regressed = logistic(response.counts[EXCITATORY], labels.logistic)
            trained = np.where(np.c_[silent], probabilities, regressed)
            answers = dataclasses.replace(answers, probabilities=trained, by_neuron_labels=answers)
        return Batch(answers, response, presentations)

    def _pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        own = self.parameters_
        arrays = {"weights": own.weights, "theta": own.theta, "is_reset": own.is_reset}
        for prefix, labels in (("", own.labels), ("loihi_", own.loihi_labels)):
            arrays |= {prefix + name: table for name, table in labels._asdict().items()}
        return {"max_rate": own.max_rate}, arrays

    def _unpack(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        plain, loihi = (
            Labels(*(arrays[p + name] for name in Labels._fields)) for p in ("", "loihi_")
        )
        weights, theta, is_reset = arrays["weights"], arrays["theta"], arrays["is_reset"]
        self.parameters_ = Parameters(weights, theta, values["max_rate"], plain, loihi, is_reset)
        if math.prod(self.encoder_.output_shape(self.size_)) != weights.shape[1]:
            raise FovealError("its image size and encoder do not fit its weights")
        if any(table.shape[1:] != self.classes_.shape for table in (*plain, *loihi)):
            raise FovealError("its labels do not fit its classes")
