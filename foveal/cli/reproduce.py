"""``foveal reproduce``."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from foveal.classifiers.model_file import classifier_type
from foveal.cli.output import Result, table
from foveal.data.dataset import Dataset
from foveal.data.named import VEHICLE_CLASSES, VEHICLE_SIZE
from foveal.data.outputs import (
    NAMED_BY_US,
    make_folder,
    replacing,
)
from foveal.data.sources import find_in, load_dataset, load_outliers
from foveal.experiments.evaluation import evaluate
from foveal.experiments.papers import EXPERIMENTS, Experiment
from foveal.experiments.sweeps import Row, sweep
from foveal.hardware.support.errors import UselessModelError, look_up
from foveal.report import figures
from foveal.report.page import png


def reproduce(options: Namespace) -> Result:
    experiment = look_up("table", options.table, EXPERIMENTS)
    train, test = _data(experiment, options)
    outliers = None
    if experiment.outliers is not None:
        source = find_in(options.data_dir, experiment.outliers)
        outliers = load_outliers(source, train.images.shape[1:], options.limit)
    folder, n_seeds = make_folder(options.out), options.seeds or experiment.seeds
    model, saved = classifier_type(experiment.network)(**experiment.settings), []
    saved.append(folder / f"{options.table}.csv")
    where = {"jobs": options.jobs, "scheduler": options.scheduler}
    runs = sweep(
        model,
        experiment.grid,
        train,
        test,
        out=saved[0],
        seeds=range(n_seeds),
        outliers=outliers,
        **where,
    )

    groups = [runs[start : start + n_seeds] for start in range(0, len(runs), n_seeds)]
    rows = [_summary(experiment, *pair) for pair in zip(groups, experiment.published, strict=True)]
    for name, figure in _figures(experiment, model, runs, train, test):
        saved.append(folder / f"{options.table}-{name}.png")
        with replacing(saved[-1], NAMED_BY_US) as stream:
            stream.write(png(figure))

    headings = [
        *experiment.grid,
        *(h for m in experiment.measures for h in (m.replace("_", " "), "paper")),
    ]
    lines = [
        experiment.title,
        f"{len(test):,} test images; "
        + (f"mean ± standard deviation over {n_seeds} seeds" if n_seeds > 1 else "one seed"),
        "",
        *table([headings, *(_line(experiment, row) for row in rows)]),
        "",
        *experiment.notes,
        *(f"saved {path}" for path in saved),
    ]
    data = {"table": options.table, "seeds": n_seeds, "rows": rows, "files": list(map(str, saved))}
    return Result(data, lines, status=int(any(run["error"] for run in runs)))


def _data(experiment: Experiment, options: Namespace) -> tuple[Dataset, Dataset]:
    vehicles = experiment.data == "caltech-vehicles"
    source = find_in(options.data_dir, experiment.data)
    parts = load_dataset(source, size=VEHICLE_SIZE if vehicles else None)
    train, test = (
        part[np.isin(part.labels, VEHICLE_CLASSES)] if vehicles else part for part in parts
    )
    return train.limit(options.limit), test.limit(options.limit)


def _summary(experiment: Experiment, runs: list[Row], published: tuple[float | None, ...]) -> Row:
    row = {name: runs[0][name] for name in experiment.grid}
    for measure, paper in zip(experiment.measures, published, strict=True):
        values = [run[measure] for run in runs if measure in run]
        row[measure] = {
            "mean": float(np.mean(values)) if values else None,
            "deviation": float(np.std(values, ddof=1)) if len(values) > 1 else None,
            "paper": paper,
        }
    return row


def _line(experiment: Experiment, row: Row) -> list[str]:
    cells = [
        f"{row[name]:.3g}" if isinstance(row[name], float) else row[name]
        for name in experiment.grid
    ]
    for mean, deviation, paper in (row[measure].values() for measure in experiment.measures):
        ours = "failed" if mean is None else f"{mean:.4f}"
        cells += [
            ours if deviation is None else f"{ours} ± {deviation:.4f}",
            "" if paper is None else f"{paper:g}",
        ]
    return cells


def _figures(
    experiment: Experiment, model: Any, runs: list[Row], train: Dataset, test: Dataset
) -> Iterator[tuple[str | Path, Figure]]:
    if "curves" in experiment.figures:
        curves: dict[str, dict[int, list[float]]] = {}
        epoch = min(experiment.epoch_size or len(train), len(train))
        for run in (run for run in runs if "accuracy" in run):
            points = curves.setdefault(run["encoder"], {})
            points.setdefault(round(run["epochs"] * epoch), []).append(run["accuracy"])
        if curves:
            yield "curves", figures.learning_curves(curves)
    if "weights" in experiment.figures:
        for encoder in experiment.grid["encoder"]:
            try:
                trained = clone(model).set_params(encoder=encoder).fit(train.images, train.labels)
            except UselessModelError as error:  # the sweep has said so, and its weights show why
                trained = error.model
            result = evaluate(trained, test.images, test.labels, include_seen=True)
            yield f"{encoder}-weights", figures.weight_maps(trained)
            yield f"{encoder}-confusion", figures.confusion_matrix(result)
