"""The interface that the classifiers share: fitting, answering and being saved."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any, ClassVar, Self

import nengo
import numpy as np
from numpy.typing import ArrayLike

import foveal
from foveal.classifiers import model_file
from foveal.classifiers.answers import Answers
from foveal.classifiers.checkpoint_file import CheckpointFile
from foveal.classifiers.checkup import (
    Checkup,
    check_up,
)
from foveal.classifiers.encoder import OWN, GivenEncoder
from foveal.classifiers.encoders import make_encoder, restore_encoder
from foveal.classifiers.running import Runnable
from foveal.classifiers.training_data import Validation, describe, validation_set
from foveal.data.arrays import (
    Size,
    as_labels,
    as_samples,
    check_size,
    fingerprints,
    is_colour,
    size_of,
)
from foveal.data.background import usual_background
from foveal.data.dataset import Dataset
from foveal.data.events import are_recordings
from foveal.data.files import PathLike
from foveal.data.preparation import DIGIT_SIZE, EVENTS, PREPARATIONS, choose_preparation
from foveal.hardware.backend import MAX_STEPS
from foveal.hardware.circuit import Record
from foveal.hardware.stock.writing import own_circuit
from foveal.hardware.support.errors import FovealError, check_count, look_up
from foveal.hardware.support.memory import check_memory
from foveal.hardware.support.progress import log
from foveal.networks.checkpoint import Checkpoint

MAX_EPOCHS = 100_000


class Classifier(Runnable):
    """Images may be uint8, floats from 0 to 1, flattened, or have a channel axis.

    `backend` names where the network runs, and `steps` shortens or lengthens its run.
    """

    kind: ClassVar[str]
    """Its key in `foveal.kinds.KINDS`."""
    _changeable: ClassVar[tuple[str, ...]]
    """The parameters that `with_parameters` takes."""
    _measured_on: ClassVar[str]
    """What the images that `_fit` picks for the checkup are called."""
    seed: int

    training_: dict[str, Any]
    """What was measured during `fit`."""
    _checkpoint: Path | None = None

    @abstractmethod
    def check_settings(self) -> None:
        """Fail now on any setting that `fit` would fail on, whatever the data."""

    @abstractmethod
    def check_size(self, size: Sequence[int], n_images: int = 2, n_classes: int = 2) -> None:
        """Fail now if training on images of this shape is impossible or would not fit in memory."""

    def _check_data(self, images: np.ndarray, size: Size, n_classes: int, start: Any) -> None:
        """Fail now if it cannot be trained on these images or recordings."""
        if are_recordings(images):
            raise FovealError("only the CNN takes event recordings")
        self.check_size(images.shape[1:], len(images), n_classes)

    @abstractmethod
    def _used_after_learning(self) -> tuple[str, ...]:
        """The settings that a checkpoint does not depend on, and that may change when resuming."""

    @abstractmethod
    def _sees_colour(self) -> bool:
        """Whether images in colour are to train a colour model."""

    @abstractmethod
    def _trained_on(self) -> str:
        """The backend whose simulator `fit` uses."""

    @abstractmethod
    def _fit(
        self, data: Dataset, validation: Dataset | None, checkpoint: Checkpoint, start: Any
    ) -> Dataset:
        """Set `encoder_`, `parameters_` and `training_`. The labels index `classes_`.

        Returns the images on which to measure the result.
        """

    @abstractmethod
    def _diagnose(self, checkup: Checkup, images: np.ndarray) -> str:
        """Why the new model rejects many of these images of its own, and what to do about it."""

    @abstractmethod
    def _pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The network's plain values and arrays, for the model file."""

    @abstractmethod
    def _unpack(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None: ...

    def _start(self) -> "Classifier | None":
        """The trained model that `fit` goes on from, if any."""
        return None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        validation: Validation | None = None,
        size: Size | None = None,
        source: PathLike | None = None,
        checkpoint: PathLike | None = None,
        resume: bool = False,
    ) -> Self:
        """Train on the images `X` and their labels `y`. `source` names the data.

        For the CNN, `X` may be event recordings: structured arrays with the fields x, y, t and p.
        `size` is the rows and columns of their sensor; by default, the least that holds them all.

        `validation` is other images and their labels, which are not learned from. The CNN is
        calibrated on them instead of on a part of `X`, and either network is measured on them.

        With `checkpoint`, progress is kept in a file whose name starts so, until `save` makes it
        needless. `resume` goes on from there, to the same model as an unbroken run.

        It ends by measuring the spiking model. One that rejects most of its own data, or is silent
        on it, is an error, and one that only guesses gets a warning.
        """
        self.check_settings()
        start = self._start()
        size = getattr(start, "size_", None) if size is None else check_size(size)
        images = as_samples(X, size) if start is None else start._conformed(X)
        if size is None or not are_recordings(images):
            size = check_size(size_of(images))
        given_colour = is_colour(images) if start is None else not start._reads_grey
        images = as_samples(images, colour=is_colour(images) and self._sees_colour())
        labels = as_labels(y, len(images))
        classes, targets, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise FovealError(f"training needs two classes or more; all are {classes[0].item()!r}")
        self._check_data(images, size, len(classes), start)
        # A fit that fails or is interrupted leaves this model as it was.
        trained = type(self)(**self.get_params(deep=False))
        trained.classes_, trained.size_ = classes, size
        trained.colour_ = is_colour(images)
        trained.preparation_ = choose_preparation(images, getattr(start, "preparation_", None))
        prints, held, keeper = fingerprints(images), None, Checkpoint()
        if validation is not None:
            held = validation_set(validation, trained, prints, start)
            prints = np.append(prints, fingerprints(held.images))
        if checkpoint is not None:
            run = self._identity(images.shape[1:], ignoring=trained._used_after_learning())
            data = repr((classes.tolist(), size)).encode() + prints.tobytes() + targets.tobytes()
            keeper = CheckpointFile(checkpoint, run + data, resume)
        elif resume:
            raise FovealError("resume needs the checkpoint that the first run was given")
        trained.seen_ = np.union1d(prints, getattr(start, "seen_", prints))
        trained._checkpoint = getattr(keeper, "path", None)
        versions = {name: version(name) for name in ("nengo", "numpy")}
        trained.provenance_ = {
            "data": None if source is None else PurePath(source).name,
            "n_images": len(images),
            "colour": given_colour,
            "background": usual_background(images),
            "seed": int(self.seed),
            "versions": {"foveal": foveal.__version__, **versions},
        }
        tally = dict(zip(classes.astype(str).tolist(), counts.tolist(), strict=True))
        log.info("training on %s", describe(trained, tally, held))
        measured = trained._fit(Dataset(images, targets), held, keeper, start)
        trained.training_["classes"] = tally
        check_up(trained, measured, self._measured_on if held is None else "validation")
        vars(self).update(vars(trained))
        return self

    def classify(
        self, images: ArrayLike, *, backend: str = "fast", steps: int | None = None
    ) -> Answers:
        """Class, confidence, and whether and why each image is rejected."""
        images = self._checked(images)
        self._warn_if_inverted(images)
        return self._classify(images, backend, steps)

    def predict(
        self, X: ArrayLike, *, backend: str = "fast", steps: int | None = None
    ) -> np.ndarray:
        """The likeliest class of each image, rejected or not."""
        return self.classify(X, backend=backend, steps=steps).labels

    def predict_proba(
        self, X: ArrayLike, *, backend: str = "fast", steps: int | None = None
    ) -> np.ndarray:
        """(images, classes), in the order of `classes_`."""
        return self.classify(X, backend=backend, steps=steps).probabilities

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        backend: str = "fast",
        steps: int | None = None,
    ) -> float:
        """The share of images whose likeliest class is right. A silent network counts as wrong."""
        images = self._checked(X)
        labels = self._checked_labels(y, len(images))
        correct = self.classify(images, backend=backend, steps=steps).correct(labels)
        return float(np.average(correct, weights=sample_weight))  # type: ignore[arg-type]

    def transform(
        self, X: ArrayLike, *, backend: str = "fast", steps: int | None = None
    ) -> np.ndarray:
        """Features: how often each neuron of the last layer spikes, as (images, neurons).

        Examples
        --------
        >>> LogisticRegression().fit(model.transform(images), other_labels)
        """
        images = self._checked(X)
        with self._loaded(backend, steps) as loaded:
            need = 8 * len(images) * loaded.network.sizes[last := loaded.record.counts[0]]
            check_memory(f"the features of {len(images):,} images", need, "give fewer images")
            counts = [batch.response.counts[last] for batch in self._batches(loaded, images)]
        return np.concatenate(counts, dtype=np.float32)

    def fit_transform(self, X: ArrayLike, y: ArrayLike, **options: Any) -> np.ndarray:
        """`fit`, and then `transform` of the same images."""
        return self.fit(X, y, **options).transform(X)

    def spikes(
        self,
        images: ArrayLike,
        *,
        layers: str | Sequence[str] | None = None,
        backend: str = "fast",
        steps: int | None = None,
    ) -> dict[str, np.ndarray]:
        """The spikes of the named `layers`, or of all, as booleans (images, steps, neurons)."""
        images, form = self._checked(images), self._form(backend)
        known = form.network.sizes
        names = known if layers is None else [layers] if isinstance(layers, str) else layers
        sizes = {name: look_up("layer", name, known) for name in names}
        steps = form.steps if steps is None else check_count("steps", steps, most=MAX_STEPS)
        check_memory(
            f"the spikes of {len(images):,} images",
            len(images) * steps * sum(sizes.values()),
            f"give fewer images, or choose layers from {', '.join(known)}",
        )
        rasters = {name: np.empty((len(images), steps, n), bool) for name, n in sizes.items()}
        with self._loaded(backend, steps, Record(spikes=tuple(sizes))) as loaded:
            done = 0
            for batch in self._batches(loaded, images):
                for name, raster in rasters.items():
                    raster[done : done + len(batch.answers)] = batch.response.spikes[name]
                done += len(batch.answers)
        return rasters

    def to_nengo(self) -> nengo.Network:
        """The network as it runs. Its attribute `input` is the node that drives it."""
        return own_circuit(self._form("reference").network).network

    def with_parameters(self, **changes: Any) -> Self:
        """A copy of the model with other weights, for pruning and lesions.

        Parameters
        ----------
        **changes : arrays with the names and shapes that they have in `parameters_`. A CNN takes
            `kernels` and `biases`, each with an array for every layer, and `readout`. Diehl-Cook
            takes `weights` and `theta`.

        Returns
        -------
        The copy. It reads out and rejects as the original learned to, until a CNN's `recalibrate`.

        Examples
        --------
        >>> pruned = [k * (abs(k) > 0.1) for k in model.parameters_.kernels]
        >>> model.with_parameters(kernels=pruned).score(images, labels)
        """
        self._check_trained()
        present = {name: getattr(self.parameters_, name) for name in self._changeable}
        arrays = {
            name: _shaped_like(look_up("parameter", name, present), value, name)
            for name, value in changes.items()
        }
        changed = copy.copy(self)
        changed.parameters_, changed._checkpoint = replace(self.parameters_, **arrays), None
        names = sorted({*self.provenance_.get("changed", ()), *changes})
        changed.provenance_ = self.provenance_ | {"changed": names}
        return changed

    def save(self, path: PathLike) -> None:
        """Write the model file. It replaces only another model, which stays whole on failure."""
        self._check_trained()
        network, arrays = self._pack()
        header = {
            "kind": self.kind,
            "settings": self._plain_settings(self._image_shape),
            "size": self.size_,
            "colour": self.colour_,
            "preparation": self.preparation_,
            "encoder": self.encoder_._describe(self._image_shape),
            "network": network,
            "provenance": self.provenance_,
            "training": self.training_,
        }
        model_file.write(path, header, arrays | {"classes": self.classes_, "seen": self.seen_})
        if self._checkpoint is not None:
            self._checkpoint.unlink(missing_ok=True)
            self._checkpoint = None

    @classmethod
    def _restore(
        cls, header: model_file.Header, arrays: model_file.Arrays, own: GivenEncoder | None
    ) -> Self:
        """`own` is the encoder, if the file could not hold it."""
        settings = {
            k: tuple(v) if isinstance(v, list) else v for k, v in header["settings"].items()
        }
        if isinstance(settings["encoder"], dict):
            is_own = settings["encoder"]["type"] == OWN
            settings["encoder"] = own if is_own else restore_encoder(settings["encoder"])
        model = cls(**settings)
        model.classes_, model.seen_ = arrays["classes"], arrays["seen"]
        model.size_, model.colour_ = check_size(header["size"]), bool(header["colour"])
        model.encoder_ = restore_encoder(header["encoder"]) if own is None else make_encoder(own)
        model.preparation_ = header["preparation"]
        look_up("preparation", model.preparation_, dict.fromkeys([*PREPARATIONS, EVENTS]))
        if model.preparation_ == "digit" and model._image_shape != DIGIT_SIZE:
            raise FovealError("its image size does not fit its preparation")
        model.provenance_, model.training_ = header["provenance"], header["training"]
        model._unpack(header["network"], arrays)
        return model

    def _plain_settings(self, shape: Sequence[int]) -> dict[str, Any]:
        """The settings as data, which is the same in every process, for images of that shape."""
        settings = self.get_params(deep=False)
        if callable(self.encoder):
            settings["encoder"] = make_encoder(self.encoder)._describe(shape)
        return settings

    def _identity(self, shape: Sequence[int], ignoring: Sequence[str] = ()) -> bytes:
        """All that training depends on besides the data, for a digest."""
        settings = {k: v for k, v in self._plain_settings(shape).items() if k not in ignoring}
        arrays = {} if (start := self._start()) is None else start._pack()[1]
        return repr((self.kind, settings)).encode() + b"".join(
            array.tobytes() for array in arrays.values()
        )

    def _fairly_correct(self, data: Dataset, answers: Answers) -> np.ndarray:
        """Which of the measured images it gets right without having been told their labels."""
        return answers.correct(self.classes_[data.labels])


def _shaped_like(present: Any, given: Any, name: str) -> Any:
    """`given` in the form of `present`, which is an array or a tuple of them."""
    if isinstance(present, tuple):
        if not isinstance(given, tuple | list) or len(given) != len(present):
            raise FovealError(f"{name} must be a list of {len(present)} arrays, one for each layer")
        names = (f"{name}[{k}]" for k in range(len(given)))
        return tuple(map(_shaped_like, present, given, names))
    array = np.asarray(given)
    if array.shape != present.shape or array.dtype.kind not in "buif":
        raise FovealError(f"{name} must be numbers of the shape {present.shape}, not {array.shape}")
    return array.astype(present.dtype)
