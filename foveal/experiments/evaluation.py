"""Scores a model on one backend, or on several side by side."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foveal.classifiers.answers import SILENCE, Answers
from foveal.classifiers.base import Classifier
from foveal.hardware import get_backend
from foveal.hardware.backend import MAX_STEPS, Backend
from foveal.hardware.circuit import Record
from foveal.hardware.costs import Costs, count_costs
from foveal.hardware.support.errors import FovealError, check_count

COMPARED = ("reference", "fast", "tensorflow", "loihi", "loihi-fast")
MATCHING_DIFFERENCE = 0.01

Steps = int | Sequence[int] | None


@dataclass(frozen=True, eq=False)
class Evaluation:
    backend: str
    n_images: int
    steps: int
    accuracy: float
    accuracy_with_rejection: float
    """Counting a rejected image as wrong."""
    rejected: float
    images_per_second: float
    """With encoding, and without set-up."""
    accuracy_by_steps: dict[int, float]
    costs: Costs
    spikes_by_layer: dict[str, float]
    """Per image."""
    labels: np.ndarray = field(repr=False)
    answers: Answers = field(repr=False)
    totals: dict[str, np.ndarray] = field(repr=False)
    """By layer, each neuron's spikes over all images."""

    accuracy_by_neuron_labels: float | None = None
    """Given where `accuracy` is that of a trained read-out."""
    outliers_rejected: float | None = None
    outliers_silent: float | None = None
    """The part of `outliers_rejected` that drew no spike."""
    auroc: float | None = None
    """How often an outlier is less familiar than a test image."""

    agreement: float | None = None
    """In a comparison, the share of images given the same class as on the first backend."""
    difference_by_layer: dict[str, float] | None = None
    """The summed differences of the neurons' totals from the first backend's, relative to those."""
    diverges_at: str | None = None
    """If accuracy fell from the first backend's, the layer where the spikes part ways."""

    def as_dict(self) -> dict[str, Any]:
        """The figures, as plain data."""
        hidden = ("costs", "labels", "answers", "totals")
        figures = {key: v for key, v in vars(self).items() if key not in hidden and v is not None}
        return figures | asdict(self.costs)


class _Pass(NamedTuple):
    answers: Answers
    totals: dict[str, np.ndarray]
    presentations: int
    seconds: float


def evaluate(
    model: Classifier,
    images: ArrayLike,
    labels: ArrayLike,
    *,
    backend: str = "fast",
    steps: Steps = None,
    outliers: ArrayLike | None = None,
    include_seen: bool = False,
) -> Evaluation:
    """Score a model. Images that it was trained on are refused, unless `include_seen`.

    Of several `steps`, the largest gives the figures and the others add to `accuracy_by_steps`.
    `outliers` are images of none of the classes, which ought to be rejected.
    """
    images = model.checked(images)
    labels = model.checked_labels(labels, len(images))
    outliers = None if outliers is None else model.checked(outliers)
    *shorter, longest = _sorted_steps(steps)
    if not include_seen and (n_seen := model.has_seen(images).sum()):
        raise FovealError(
            f"the model was trained on {n_seen:,} of these {len(images):,} images; "
            "leave them out with model.has_seen, or pass include_seen=True"
        )
    by_steps = {int(n or 0): model.score(images, labels, backend=backend, steps=n) for n in shorter}
    with model.loaded(backend, longest, Record(totals=True)) as loaded:
        _run(model, loaded, images[:1])  # the first run loads compiled code
        answers, totals, presentations, seconds = _run(model, loaded, images)
        strangers = None if outliers is None else _run(model, loaded, outliers).answers

    correct = answers.correct(labels)
    result = Evaluation(
        backend=backend,
        n_images=len(images),
        steps=loaded.steps,
        accuracy=float(correct.mean()),
        accuracy_with_rejection=float((correct & ~answers.rejected).mean()),
        rejected=float(answers.rejected.mean()),
        images_per_second=len(images) / seconds,
        accuracy_by_steps=by_steps | {loaded.steps: float(correct.mean())},
        costs=count_costs(loaded.circuit, totals, presentations * loaded.steps, len(images)),
        spikes_by_layer={name: float(each.sum() / len(images)) for name, each in totals.items()},
        labels=labels,
        answers=answers,
        totals=totals,
    )
    if answers.by_neuron_labels is not None:
        unaided = float(answers.by_neuron_labels.correct(labels).mean())
        result = replace(result, accuracy_by_neuron_labels=unaided)
    return result if strangers is None else _with_outliers(result, strangers)


def compare(
    model: Classifier,
    images: ArrayLike,
    labels: ArrayLike,
    *,
    backends: Sequence[str] | None = None,
    **options: Any,
) -> list[Evaluation]:
    """`evaluate` on each backend; by default, on every simulator that is installed."""
    names = usable_backends(backends)
    results = [evaluate(model, images, labels, backend=name, **options) for name in names]
    return [_beside(result, results[0]) for result in results]


def usable_backends(names: Sequence[str] | None) -> list[str]:
    """Check all the names at once, so that the last does not fail after the others have run."""
    if names is None:
        return [name for name in COMPARED if not get_backend(name).missing()]
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)
    if not names:
        raise FovealError("name at least one backend")
    for name in names:
        get_backend(name).require()
    return names


def _sorted_steps(steps: Steps) -> Sequence[int | None]:
    if steps is None:
        return [None]
    given = {check_count("steps", n, most=MAX_STEPS) for n in np.atleast_1d(steps).tolist()}
    return sorted(given) or [None]


def _run(model: Classifier, backend: Backend, images: np.ndarray) -> _Pass:
    started, answers, presentations = time.perf_counter(), [], 0
    totals = {name: np.zeros(each.n_neurons, int) for name, each in backend.circuit.layers.items()}
    for batch in model.batches(backend, images):
        answers.append(batch.answers)
        presentations += batch.presentations
        for name, spikes in batch.response.totals.items():
            totals[name] += spikes
    return _Pass(Answers.join(answers), totals, presentations, time.perf_counter() - started)


def _with_outliers(result: Evaluation, outliers: Answers) -> Evaluation:
    from sklearn.metrics import roc_auc_score

    scores = np.concatenate([result.answers.unfamiliarity, outliers.unfamiliarity])
    return replace(
        result,
        outliers_rejected=float(outliers.rejected.mean()),
        outliers_silent=float(np.mean(outliers.reasons == SILENCE)),
        auroc=float(roc_auc_score(np.arange(len(scores)) >= result.n_images, scores)),
    )


def _beside(result: Evaluation, first: Evaluation) -> Evaluation:
    differences = {
        name: float(np.abs(result.totals[name] - spikes).sum() / max(spikes.sum(), 1))
        for name, spikes in first.totals.items()
    }
    # A step of delay makes every layer differ a little, so a layer must also stand out.
    least = max(MATCHING_DIFFERENCE, max(differences.values()) / 3)
    diverging = next((name for name, share in differences.items() if share > least), None)
    return replace(
        result,
        agreement=float(np.mean(result.answers.labels == first.answers.labels)),
        difference_by_layer=differences,
        diverges_at=diverging if result.accuracy < first.accuracy else None,
    )
