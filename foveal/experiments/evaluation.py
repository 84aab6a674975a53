"""Scores a model on one backend, or on several side by side."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foveal.classifiers.answers import Answers
from foveal.classifiers.base import Classifier
from hardware import get_backend
from hardware.errors import FovealError, MissingDependencyError

COMPARED = ("reference", "fast", "tensorflow", "loihi")


@dataclass(frozen=True, eq=False)
class Evaluation:
    backend: str
    n_images: int
    steps: int
    accuracy: float
    accuracy_with_rejection: float
    """Counting a rejected image as wrong."""
    images_per_second: float
    """With encoding, and without set-up."""
    answers: Answers = field(repr=False)
    agreement: float | None = None
    """In a comparison, the share of images given the same class as on the first backend."""

    def as_dict(self) -> dict[str, Any]:
        """The figures, as plain data."""
        return {key: v for key, v in vars(self).items() if key != "answers" and v is not None}


def evaluate(
    model: Classifier,
    images: ArrayLike,
    labels: ArrayLike,
    *,
    backend: str = "fast",
    steps: int | None = None,
    include_seen: bool = False,
) -> Evaluation:
    """Score a model. Images that it was trained on are refused, unless `include_seen`."""
    images = model.checked(images)
    labels = model.checked_labels(labels, len(images))
    if not include_seen and (n_seen := model.has_seen(images).sum()):
        raise FovealError(
            f"the model was trained on {n_seen:,} of these {len(images):,} images; "
            "leave them out with model.has_seen, or pass include_seen=True"
        )
    with model.loaded(backend, steps) as loaded:
        list(model.batches(loaded, images[:1]))  # the first run loads compiled code
        started = time.perf_counter()
        answers = Answers.join([batch.answers for batch in model.batches(loaded, images)])
        seconds = time.perf_counter() - started
    correct = answers.correct(labels)
    return Evaluation(
        backend,
        len(images),
        loaded.steps,
        float(correct.mean()),
        float((correct & ~answers.rejected).mean()),
        len(images) / seconds,
        answers,
    )


def compare(
    model: Classifier,
    images: ArrayLike,
    labels: ArrayLike,
    *,
    backends: Sequence[str] | None = None,
    steps: int | None = None,
    include_seen: bool = False,
) -> list[Evaluation]:
    """Evaluate on each backend; by default, on every simulator that is installed."""
    results = [
        evaluate(model, images, labels, backend=name, steps=steps, include_seen=include_seen)
        for name in usable_backends(backends)
    ]
    first = results[0].answers.labels
    return [replace(r, agreement=float(np.mean(r.answers.labels == first))) for r in results]


def usable_backends(names: Sequence[str] | None) -> list[str]:
    """Check all the names at once, so that the last does not fail after the others have run."""
    if names is None:
        return [name for name in COMPARED if not get_backend(name).missing()]
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)
    if not names:
        raise FovealError("name at least one backend")
    for name in names:
        if missing := get_backend(name).missing():
            raise MissingDependencyError(missing)
    return names
