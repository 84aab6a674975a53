"""``foveal evaluate`` and ``foveal compare``."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foveal.classifiers.base import Classifier
from foveal.classifiers.model_file import load
from foveal.cli.output import Result, Unreadable, table
from foveal.data.arrays import Size
from foveal.data.dataset import Dataset
from foveal.data.outputs import (
    REPORT,
    check_output,
)
from foveal.data.pictures import resize
from foveal.data.sources import labelled_only, load_outliers, read_source
from foveal.experiments import evaluation
from foveal.experiments.evaluation import Evaluation
from foveal.experiments.summary import divergences, figure_rows
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.progress import log


def evaluate(options: Namespace) -> Result:
    (result,), status = _score(options, [options.backend], compared=False)
    return Result(result.as_dict(), side_by_side([result]), status)


def compare(options: Namespace) -> Result:
    results, status = _score(options, options.backends, compared=True)
    return Result({"backends": [each.as_dict() for each in results]}, side_by_side(results), status)


def _score(
    options: Namespace, backends: Sequence[str] | None, *, compared: bool
) -> tuple[list[Evaluation], int]:
    backends = evaluation.usable_backends(backends)
    if options.report is not None:
        check_output(options.report, REPORT, inputs=[options.model, options.data, options.outliers])
    model, unreadable = load(options.model), Unreadable()
    test, outliers = test_images(model, options, unreadable), None
    if options.outliers is not None:
        reading = {"prepare": _preparation(model), "on_unreadable": unreadable}
        outliers = load_outliers(options.outliers, model.size_, options.limit, **reading)
    settings: dict[str, Any] = {"steps": options.steps, "outliers": outliers, "include_seen": True}
    results = evaluation.compare(model, test.images, test.labels, backends=backends, **settings)
    if not compared:
        results = [replace(results[0], agreement=None, difference_by_layer=None)]
    if options.report is not None:
        report(
            options.report,
            model,
            test,
            results,
            f"{Path(options.model).name} on {Path(options.data).name}",
        )
    return results, unreadable.status


def report(
    path: str, model: Classifier, test: Dataset, results: list[Evaluation], title: str
) -> None:
    from foveal.report.page import write_report

    write_report(path, model, test.images, results, title=title)
    log.info("saved %s", path)


def _preparation(model: Classifier) -> Any:
    def prepare(picture: np.ndarray, size: Size) -> np.ndarray:
        # Training only resizes, and a picture that was trained on must be known again.
        resized = resize(picture, size)
        if model.preparation_ == "resize" or model.has_seen([resized])[0]:
            return resized
        return model.prepare([picture])[0]

    return prepare


def test_images(model: Classifier, options: Namespace, unreadable: Unreadable) -> Dataset:
    """The source's test part, or all of it if it has none, less what the model was trained on."""
    parts = read_source(
        options.data, size=model.size_, prepare=_preparation(model), on_unreadable=unreadable
    )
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
