"""``foveal evaluate`` and ``foveal compare``."""

from argparse import Namespace
from collections.abc import Sequence

import foveal
from foveal.cli.output import Result, Unreadable, pick, table
from foveal.experiments.evaluation import Evaluation
from foveal.experiments.summary import divergences, figure_rows

SHARED = ("steps", "outliers", "limit", "include_seen", "report", "dt")


def evaluate(options: Namespace) -> Result:
    unreadable, settings = Unreadable(), pick(options, "backend", *SHARED)
    result = foveal.evaluate(options.model, options.data, on_unreadable=unreadable, **settings)
    return Result(result.as_dict(), side_by_side([result]), unreadable.status)


def compare(options: Namespace) -> Result:
    unreadable, settings = Unreadable(), pick(options, "backends", *SHARED)
    results = foveal.compare(options.model, options.data, on_unreadable=unreadable, **settings)
    data = {"backends": [each.as_dict() for each in results]}
    return Result(data, side_by_side(results), unreadable.status)


def side_by_side(results: Sequence[Evaluation]) -> list[str]:
    return [*table(figure_rows(results)), *divergences(results)]
