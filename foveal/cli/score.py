"""``foveal evaluate`` and ``foveal compare``."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from foveal.classifiers.base import Classifier
from foveal.classifiers.model_file import load
from foveal.cli.output import Result, table
from foveal.data.dataset import Dataset
from foveal.data.sources import labelled_only, read_source
from foveal.experiments import evaluation
from foveal.experiments.evaluation import Evaluation
from hardware.errors import FovealError
from hardware.progress import log


def evaluate(options: Namespace) -> Result:
    model = load(options.model)
    test = test_images(model, options)
    result = evaluation.evaluate(
        model,
        test.images,
        test.labels,
        backend=options.backend,
        steps=options.steps,
        include_seen=True,
    )
    return Result(result.as_dict(), side_by_side([result]))


def compare(options: Namespace) -> Result:
    backends = evaluation.usable_backends(options.backends)
    model = load(options.model)
    test = test_images(model, options)
    results = evaluation.compare(
        model, test.images, test.labels, backends=backends, steps=options.steps, include_seen=True
    )
    return Result({"backends": [result.as_dict() for result in results]}, side_by_side(results))


def test_images(model: Classifier, options: Namespace) -> Dataset:
    """The source's test part, or all of it if it has none, less what the model was trained on."""
    parts = read_source(options.data, size=model.size_)
    test = labelled_only(parts.test or parts.train, options.data)
    if not options.include_seen and (seen := model.has_seen(test.images)).any():
        if seen.all():
            raise FovealError(
                f"{options.model} was trained on all of the images in {options.data}; "
                "give other --data, or pass --include-seen"
            )
        log.info("left out %s images that the model was trained on", f"{seen.sum():,}")
        test = test[~seen]
    test = test.limit(options.limit)
    names = model.checked_labels(test.labels, len(test)).astype(str)
    if len(unknown := np.setdiff1d(names, model.classes_.astype(str))):
        log.warning("the model has no class %s; those images count as wrong", ", ".join(unknown))
    return test


FIGURES = {
    "n_images": ("images", "{:,}"),
    "steps": ("steps", "{}"),
    "accuracy": ("accuracy", "{:.2%}"),
    "accuracy_with_rejection": ("accuracy with rejection", "{:.2%}"),
    "agreement": ("agreement with the first", "{:.2%}"),
    "images_per_second": ("images per second", "{:,.1f}"),
}


def side_by_side(results: Sequence[Evaluation]) -> list[str]:
    figures = [result.as_dict() for result in results]
    rows = [["backend", *(result.backend for result in results)]]
    rows += [
        [title, *(form.format(each[key]) for each in figures)]
        for key, (title, form) in FIGURES.items()
        if key in figures[0]
    ]
    return table(rows)
