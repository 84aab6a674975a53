"""The interface that all classifiers share: answering, and being saved."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import nengo
import numpy as np
from numpy.typing import ArrayLike

from foveal.classifiers import model_file
from foveal.classifiers.answers import Answers
from foveal.classifiers.encoder import OWN, Encoder, GivenEncoder
from foveal.classifiers.encoders import make_encoder, restore_encoder
from foveal.classifiers.imported_parameters import Imported
from foveal.classifiers.running import BoardRun, Runnable
from foveal.data.arrays import check_size
from foveal.data.files import PathLike
from foveal.data.preparation import DIGIT_SIZE, EVENTS, PREPARATIONS
from foveal.hardware import get_backend
from foveal.hardware.backend import MAX_STEPS
from foveal.hardware.circuit import Description, Record
from foveal.hardware.stock.writing import own_circuit
from foveal.hardware.support.errors import FovealError, check_count, look_up
from foveal.hardware.support.memory import check_memory


class Classifier(Runnable):
    """Images may be uint8, floats from 0 to 1, flattened, or have a channel axis.

    `backend` names where the network runs, and `steps` shortens or lengthens its run.
    """

    kind: ClassVar[str]
    """Its key in `foveal.kinds.KINDS`."""
    training_: dict[str, Any]
    """What was measured during `fit`."""

    @abstractmethod
    def _pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The network's plain values and arrays, for the model file."""

    @abstractmethod
    def _unpack(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None: ...

    @abstractmethod
    def _for_board(self, images: np.ndarray, network: Description, steps: int) -> BoardRun:
        """How a program without foveal is to show checked images, and to read the output."""

    @abstractmethod
    def _for_nir(self) -> Imported:
        """The network with its input and read-out, as those of a NIR file are described."""

    @staticmethod
    def _make_encoder(given: GivenEncoder) -> Encoder:
        return make_encoder(given)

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
        if other := get_backend(backend).counted_on:
            raise FovealError(f"{backend} records too few neurons for features; use {other}")
        with self._loaded(backend, steps) as loaded:
            need = 8 * len(images) * loaded.network.sizes[last := loaded.record.counts[0]]
            check_memory(f"the features of {len(images):,} images", need, "give fewer images")
            counts = [batch.response.counts[last] for batch in self._batches(loaded, images)]
        return np.concatenate(counts, dtype=np.float32)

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

    def _outputs(self, images: ArrayLike, backend: str, steps: int | None) -> np.ndarray:
        """What the network puts out: (images, steps, classes)."""
        images = self._checked(images)
        with self._loaded(backend, steps) as loaded:
            need = 24 * len(images) * loaded.steps * len(self.classes_)
            check_memory(f"the traces of {len(images):,} images", need, "give fewer images")
            return np.concatenate([b.response.output for b in self._batches(loaded, images)])

    def to_nengo(self) -> nengo.Network:
        """The network as it runs. Its attribute `input` is the node that drives it."""
        self._check_trained()
        circuit = own_circuit(next(self._forms()).network)
        circuit.network.input = circuit.input
        return circuit.network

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
        model.encoder_ = (
            restore_encoder(header["encoder"]) if own is None else cls._make_encoder(own)
        )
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
            settings["encoder"] = self._make_encoder(self.encoder)._describe(shape)
        return settings
