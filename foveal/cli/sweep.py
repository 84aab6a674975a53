"""``foveal sweep``."""

import json
from argparse import Namespace
from typing import Any

from foveal.classifiers.model_file import classifier_type
from foveal.cli.output import Result, table
from foveal.data.dataset import HELD_OUT_SHARE, hold_out
from foveal.data.outputs import (
    SWEEP_TABLE,
    check_output,
)
from foveal.data.sources import load_dataset, load_outliers
from foveal.experiments import sweeps
from foveal.hardware.support.errors import FovealError

SHOWN = ("accuracy", "accuracy_by_neuron_labels", "rejected", "outliers_rejected", "auroc")


def sweep(options: Namespace) -> Result:
    grid = _grid(options.grid)
    out = check_output(options.out, SWEEP_TABLE, inputs=[options.data, options.outliers])
    train, test = load_dataset(options.data, size=options.size)
    if options.validate:
        train, test = (train[part] for part in hold_out(train.labels, HELD_OUT_SHARE))
    outliers = options.outliers and load_outliers(
        options.outliers, train.images.shape[1:], options.limit
    )
    rows = sweeps.sweep(
        classifier_type(options.network)(),
        grid,
        train.limit(options.limit),
        test.limit(options.limit),
        out=out,
        seeds=range(options.seeds),
        outliers=outliers,
        backend=options.backend,
        jobs=options.jobs,
        scheduler=options.scheduler,
    )
    settings = list(dict.fromkeys([*grid, "seed"]))
    shown = [name for name in SHOWN if any(name in row for row in rows)]
    cells = [
        [
            *(row[name] for name in settings),
            *(f"{row[name]:.4f}" if name in row else "-" for name in shown),
        ]
        for row in rows
    ]
    lines = [*table([settings + shown, *cells]), f"saved {options.out}"]
    return Result({"out": options.out, "runs": rows}, lines, int(any(row["error"] for row in rows)))


def _grid(entries: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for entry in entries:
        name, _, values = entry.partition("=")
        if not values:
            raise FovealError(f"{entry!r} is not a setting and its values, as in epochs=1,2")
        name = {"neurons": "n_neurons"}.get(name, name).replace("-", "_")
        parsed = [_value(text.strip()) for text in values.split(",")]
        if name == "filters":
            parsed = [tuple(map(_value, str(value).split("+"))) for value in parsed]
        grid.setdefault(name, []).extend(parsed)
    return grid


def _value(text: str) -> Any:
    """A number or a truth value if it reads as one, and else a name."""
    if text.lower() in ("true", "false"):
        return json.loads(text.lower())
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
