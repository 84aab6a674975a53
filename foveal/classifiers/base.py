"""What the classifiers share: checking inputs, running on a backend, and being saved."""

import copy
import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakKeyDictionary

import nengo
import numpy as np
from numpy.typing import ArrayLike

import foveal
from foveal.classifiers.answers import SEVERAL_MARKS, Answers
from foveal.classifiers.checkpoint_file import CheckpointFile
from foveal.classifiers.checkup import MOST_REJECTED, WORRYING_SHARE, Checkup, only_guesses
from foveal.classifiers.encoders import Encoder
from foveal.classifiers.estimator import Estimator
from foveal.classifiers.training_data import describe, validation_set
from foveal.data.arrays import Size, as_images, as_labels, fingerprints
from foveal.data.background import usual_background
from foveal.data.dataset import Dataset
from foveal.data.files import PathLike
from foveal.data.pictures import read_picture
from foveal.data.preparation import PREPARATIONS, choose_preparation, shows_several_marks
from foveal.hardware import get_backend
from foveal.hardware.backend import BATCH_BYTES, MAX_STEPS, Backend
from foveal.hardware.circuit import Circuit, Inputs, Record, Response
from foveal.hardware.support.errors import FovealError, UselessModelError, check_count, look_up
from foveal.hardware.support.memory import check_memory
from foveal.hardware.support.progress import announce, log, progress
from foveal.hardware.support.threads import get_threads, in_parallel
from foveal.networks.checkpoint import Checkpoint

MAX_EPOCHS = 100_000
IMAGES_PER_THREAD = 8
USUAL_PIXELS = 1024
"""Images larger than this go in smaller batches than the backend asks for."""

_last_loaded: WeakKeyDictionary[Any, tuple["Form", Backend]] = WeakKeyDictionary()
"""By a model's parameters, the backend that last ran them: loading can take far longer."""


class Form(NamedTuple):
    circuit: Circuit
    steps: int
    """How long an image is usually shown for."""
    counted: tuple[str, ...]
    """The layers whose spike counts the answer needs."""


class Batch(NamedTuple):
    answers: Answers
    response: Response
    presentations: int


class Classifier(Estimator):
    """Images may be uint8, floats from 0 to 1, flattened, or have a channel axis.

    `backend` names where the network runs, and `steps` shortens or lengthens its run.
    """

    kind: ClassVar[str]
    _changeable: ClassVar[tuple[str, ...]]
    """The parameters that `with_parameters` takes."""
    _measured_on: ClassVar[str]
    """What the images that `_fit` picks for the checkup are called."""
    _used_after_learning: ClassVar[tuple[str, ...]]
    """The settings that a checkpoint does not depend on, and that may change when resuming."""
    seed: int

    classes_: np.ndarray
    size_: Size
    preparation_: str
    """How `prepare` treats pictures: "digit" or "resize"."""
    encoder_: Encoder
    parameters_: Any
    """Read-only. `with_parameters` makes a model with others."""
    seen_: np.ndarray
    """The fingerprints of the images that it was trained and validated on."""
    provenance_: dict[str, Any]
    training_: dict[str, Any]
    """What was measured during `fit`."""
    _checkpoint: Path | None = None

    @abstractmethod
    def check_settings(self) -> None:
        """Fail now on any setting that `fit` would fail on, whatever the data."""

    @abstractmethod
    def check_size(self, size: Size, n_images: int = 2, n_classes: int = 2) -> None:
        """Fail now if training on images of this size is impossible, or would not fit in memory."""

    @abstractmethod
    def _fit(self, data: Dataset, validation: Dataset | None, checkpoint: Checkpoint) -> Dataset:
        """Set `encoder_`, `parameters_` and `training_`. The labels index `classes_`.

        Returns the images on which to measure the result.
        """

    @abstractmethod
    def _diagnose(self, checkup: Checkup, images: np.ndarray) -> str:
        """Why the new model rejects many of these images of its own, and what to do about it."""

    @abstractmethod
    def _form(self, backend: type[Backend]) -> Form: ...

    @abstractmethod
    def inputs(self, images: np.ndarray, circuit: Circuit, steps: int) -> Inputs:
        """What checked images are first shown to a form of the network as."""

    @abstractmethod
    def _answer(self, backend: Backend, images: np.ndarray) -> Batch: ...

    @abstractmethod
    def _pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The network's plain values and arrays, for the model file."""

    @abstractmethod
    def _unpack(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None: ...

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        validation: Dataset | tuple[ArrayLike, ArrayLike] | None = None,
        source: PathLike | None = None,
        checkpoint: PathLike | None = None,
        resume: bool = False,
    ) -> Self:
        """Train afresh on the images `X` and their labels `y`. `source` names the data.

        `validation` is other images and their labels, which are not learned from. The CNN is
        calibrated on them instead of on a part of `X`, and either network is measured on them.

        With `checkpoint`, progress is kept in a file whose name starts so, until `save` makes it
        needless. `resume` goes on from there, to the same model as an unbroken run.

        It ends by measuring the spiking model. One that rejects most of its own data, or is silent
        on it, is an error, and one that only guesses gets a warning.
        """
        self.check_settings()
        images = as_images(X)
        labels = as_labels(y, len(images))
        classes, targets, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise FovealError(f"training needs two classes or more; all are {classes[0].item()!r}")
        size = (images.shape[1], images.shape[2])
        self.check_size(size, len(images), len(classes))
        # A fit that fails or is interrupted leaves this model as it was.
        trained = type(self)(**self.get_params(deep=False))
        trained.classes_, trained.size_ = classes, size
        trained.preparation_ = choose_preparation(images)
        prints, keeper = fingerprints(images), Checkpoint()
        held = None if validation is None else validation_set(validation, size, classes, prints)
        prints = prints if held is None else np.append(prints, fingerprints(held.images))
        if checkpoint is not None:
            run = repr((self.kind, self._learning_settings(), classes.tolist())).encode()
            keeper = CheckpointFile(checkpoint, run + prints.tobytes() + targets.tobytes(), resume)
        elif resume:
            raise FovealError("resume needs the checkpoint that the first run was given")
        trained.seen_, trained._checkpoint = np.unique(prints), getattr(keeper, "path", None)
        versions = {name: version(name) for name in ("nengo", "numpy")}
        trained.provenance_ = {
            "data": None if source is None else PurePath(source).name,
            "n_images": len(images),
            "background": usual_background(images),
            "seed": int(self.seed),
            "versions": {"foveal": foveal.__version__, **versions},
        }
        tally = dict(zip(classes.astype(str).tolist(), counts.tolist(), strict=True))
        log.info("training on %s", describe(size, tally, held))
        measured = trained._fit(Dataset(images, targets), held, keeper)
        trained.training_["classes"] = tally
        trained._check_up(measured, self._measured_on if held is None else "validation")
        for name, value in vars(trained).items():
            setattr(self, name, value)
        return self

    @property
    def n_features_in_(self) -> int:
        """The pixels of an image, which scikit-learn counts as its features."""
        return self.size_[0] * self.size_[1]

    def prepare(self, pictures: Iterable[PathLike | ArrayLike]) -> np.ndarray:
        """Picture files, or pictures of any size as arrays, as images for `classify`."""
        self._check_trained()
        shape = getattr(pictures, "shape", ())
        if isinstance(pictures, str | os.PathLike) or len(shape) == 2 or shape[2:] == (3,):
            pictures = [pictures]  # type: ignore[list-item]
        grey = (
            read_picture(Path(each))
            if isinstance(each, str | os.PathLike)
            else as_images(np.asarray(each)[None])[0]
            for each in pictures
        )
        images = [PREPARATIONS[self.preparation_](picture, self.size_) for picture in grey]
        return np.array(images, np.uint8).reshape(-1, *self.size_)

    def classify(
        self, images: ArrayLike, *, backend: str = "fast", steps: int | None = None
    ) -> Answers:
        """Class, confidence, and whether and why each image is rejected."""
        images = self.checked(images)
        self._warn_if_inverted(images)
        return self._classify(images, backend, steps)

    def _classify(self, images: np.ndarray, backend: str, steps: int | None) -> Answers:
        with self.loaded(backend, steps) as loaded:
            return Answers.join([batch.answers for batch in self.batches(loaded, images)])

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
        images = self.checked(X)
        labels = self.checked_labels(y, len(images))
        correct = self.classify(images, backend=backend, steps=steps).correct(labels)
        return float(np.average(correct, weights=sample_weight))  # type: ignore[arg-type]

    def spikes(
        self,
        images: ArrayLike,
        *,
        layers: str | Sequence[str] | None = None,
        backend: str = "fast",
        steps: int | None = None,
    ) -> dict[str, np.ndarray]:
        """The spikes of the named `layers`, or of all, as booleans (images, steps, neurons)."""
        images, form = self.checked(images), self.form(backend)
        known = form.circuit.layers
        names = known if layers is None else [layers] if isinstance(layers, str) else layers
        sizes = {name: look_up("layer", name, known).n_neurons for name in names}
        steps = form.steps if steps is None else check_count("steps", steps, most=MAX_STEPS)
        check_memory(
            f"the spikes of {len(images):,} images",
            len(images) * steps * sum(sizes.values()),
            f"give fewer images, or choose layers from {', '.join(known)}",
        )
        rasters = {name: np.empty((len(images), steps, n), bool) for name, n in sizes.items()}
        with self.loaded(backend, steps, Record(spikes=tuple(sizes))) as loaded:
            done = 0
            for batch in self.batches(loaded, images):
                for name, raster in rasters.items():
                    raster[done : done + len(batch.answers)] = batch.response.spikes[name]
                done += len(batch.answers)
        return rasters

    def to_nengo(self) -> nengo.Network:
        """The network as it runs. Its attribute `input` is the node that drives it."""
        return self.form("reference").circuit.network

    def with_parameters(self, **changes: Any) -> Self:
        """A copy of the model with other weights, for pruning and lesions.

        Parameters
        ----------
        **changes : arrays with the names and shapes that they have in `parameters_`. A CNN takes
            `kernels` and `biases`, each with an array for every layer, and `readout`. Diehl-Cook
            takes `weights` and `theta`.

        Returns
        -------
        The copy. It is not trained again, so it reads out and rejects as the original learned to.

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
        from foveal.classifiers import model_file

        self._check_trained()
        model_file.save(self, path)
        if self._checkpoint is not None:
            self._checkpoint.unlink(missing_ok=True)
            self._checkpoint = None

    def has_seen(self, images: ArrayLike) -> np.ndarray:
        """Which of the images it was trained or validated on."""
        prints = fingerprints(self.checked(images))
        # They are sorted, and `np.isin` would sort them again for each single picture.
        return self.seen_.take(np.searchsorted(self.seen_, prints), mode="clip") == prints

    def checked(self, images: ArrayLike) -> np.ndarray:
        """The images as uint8, if they have the size that the model was trained on."""
        self._check_trained()
        images = as_images(images, self.size_)
        if images.shape[1:] != self.size_:
            wanted, given = ("{}x{}".format(*size) for size in (self.size_, images.shape[1:]))
            raise FovealError(f"the model takes {wanted} images, not {given}; use its prepare")
        return images

    def checked_labels(self, labels: ArrayLike, count: int) -> np.ndarray:
        """The labels, unless none of them names one of the model's classes."""
        labels = as_labels(labels, count)
        names, known = np.unique(labels).astype(str), self.classes_.astype(str)
        if not np.isin(names, known).any():
            raise FovealError(
                f"none of the labels ({', '.join(names[:10])}) is "
                f"a class of the model ({', '.join(known[:10])})"
            )
        return labels

    def form(self, backend: str) -> Form:
        """The network as a backend is given it."""
        self._check_trained()
        return self._form(get_backend(backend))

    @contextmanager
    def loaded(
        self, backend: str, steps: int | None = None, record: Record | None = None
    ) -> Iterator[Backend]:
        """A backend with this network on it, recording `record` besides what the model needs."""
        self._check_trained()
        kind, record = get_backend(backend), record or Record()
        # It leaves the cache while it is in use, so that no two threads share one.
        form, ready = _last_loaded.pop(self.parameters_, (None, None))
        if type(ready) is not kind or form is None:
            form, ready = self._form(kind), None
        steps = form.steps if steps is None else steps
        record = replace(record, counts=tuple(dict.fromkeys(form.counted + record.counts)))
        if ready is None:
            ready = kind(form.circuit, steps, record)
        elif (ready.steps, ready.record) != (steps, record):
            ready = ready.adjusted(steps, record)
        try:
            yield ready
        except BaseException:
            ready.close()
            raise
        _last_loaded[self.parameters_] = form, ready

    def batches(self, backend: Backend, images: np.ndarray) -> Iterator[Batch]:
        """Run checked images, few enough at a time that memory stays flat."""
        usual = max(1, images[0].size // USUAL_PIXELS)
        size = max(backend.batch_hint // usual, 4 * get_threads())
        size = min(size, backend.batch_hint, 1 + BATCH_BYTES // backend.bytes_per_input)
        # Threads that each encode, run and read out leave less to wait for than stages in turn.
        grain = 1 + IMAGES_PER_THREAD // usual if backend.thread_safe else size

        def answer_part(part: np.ndarray) -> Batch:
            if not (several := shows_several_marks(part)).any():
                return self._answer(backend, part)
            batch = self._answer(backend, part * ~several[:, None, None])
            return batch._replace(answers=batch.answers.refusing(several, SEVERAL_MARKS))

        def answer(chunk: np.ndarray) -> list[Batch]:
            return in_parallel(lambda part: answer_part(chunk[part]), len(chunk), grain=grain)

        with progress("running", len(images)) as bar:
            for start in range(0, len(images), size):
                for batch in answer(images[start : start + size]):
                    bar.update(len(batch.answers))
                    yield batch

    def _learning_settings(self) -> dict[str, Any]:
        usual = type(self)().get_params(deep=False)
        return self.get_params(deep=False) | {n: usual[n] for n in self._used_after_learning}

    def _warn_if_inverted(self, images: np.ndarray) -> None:
        digits = self.preparation_ == "digit"
        usual = "dark" if digits else self.provenance_.get("background")
        if usual and (found := usual_background(images)) not in (usual, None):
            log.warning(
                "these images have a %s background, and the model was trained on a %s one; %s",
                found,
                usual,
                "pass them through model.prepare" if digits else "invert them, as prepare does not",
            )

    def _check_up(self, data: Dataset, called: str) -> Checkup:
        """Measure a new model, and refuse it or warn of it if it is of no use."""
        answers = self.classify(data.images)
        checkup = Checkup.of(answers, self.classes_[data.labels], called)
        self.training_["measured"] = asdict(checkup)
        warnings = self.training_.setdefault("warnings", [])
        if checkup.rejected > WORRYING_SHARE:
            blank = np.mean([not self.encoder_(image[None]).any() for image in data.images[:200]])
            cause = f"the encoder finds nothing in {blank:.0%} of them; try another encoder"
            if blank < checkup.rejected / 2:
                cause = self._diagnose(checkup, data.images)
            warnings.insert(0, f"{checkup.complaint}: {cause}")
        if checkup.rejected > MOST_REJECTED:
            kept = f" (what it learned is kept in {self._checkpoint}, for --resume)"
            error = UselessModelError(warnings[0] + kept * (self._checkpoint is not None))
            error.model = self
            raise error
        if only_guesses(self._fairly_correct(data, answers), data.labels):
            warnings.append(
                f"the model only guesses: it does no better than chance on {checkup.images}; "
                "check the labels, or train on more images or for more epochs"
            )
        announce(f"measured {checkup}")
        for warning in warnings:
            log.warning("%s", warning)
        return checkup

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
