"""``foveal evaluate`` and ``foveal compare``."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foveal.classifiers.base import Classifier
from foveal.classifiers.model_file import load
from foveal.cli.output import Result, table
from foveal.data.dataset import Dataset
from foveal.data.sources import labelled_only, read_source
from foveal.experiments import evaluation
from foveal.experiments.evaluation import Evaluation
from foveal.experiments.summary import divergences, figure_rows
from hardware.errors import FovealError
from hardware.progress import log


def evaluate(options: Namespace) -> Result:
    (result,) = _score(options, [options.backend])
    result = replace(result, agreement=None, difference_by_layer=None)
    return Result(result.as_dict(), side_by_side([result]))


def compare(options: Namespace) -> Result:
    results = _score(options, options.backends)
    return Result({"backends": [result.as_dict() for result in results]}, side_by_side(results))


def _score(options: Namespace, backends: Sequence[str] | None) -> list[Evaluation]:
    backends = evaluation.usable_backends(backends)
    model = load(options.model)
    test, outliers = test_images(model, options), None
    if options.outliers is not None:
        parts = read_source(options.outliers, size=model.size_)
        outliers = (parts.test or parts.train).limit(options.limit).images
    return evaluation.compare(
        model,
        test.images,
        test.labels,
        backends=backends,
        steps=options.steps,
        outliers=outliers,
        include_seen=True,
    )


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


def side_by_side(results: Sequence[Evaluation]) -> list[str]:
    return [*table(figure_rows(results)), *divergences(results)]
