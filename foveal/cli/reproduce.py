"""``foveal reproduce``."""

from argparse import Namespace

import foveal
from foveal.cli.output import Result, Unreadable, pick, table
from foveal.experiments.papers import Experiment
from foveal.experiments.sweeps import Row


def reproduce(options: Namespace) -> Result:
    settings = pick(options, "data_dir", "out", "seeds", "limit", "jobs", "scheduler")
    unreadable = Unreadable()
    result = foveal.reproduce(options.table, on_unreadable=unreadable, **settings)
    experiment, seeds = result.experiment, result.seeds
    headings = [
        *experiment.grid,
        *(h for m in experiment.measures for h in (m.replace("_", " "), "paper")),
    ]
    lines = [
        experiment.title,
        f"{result.n_test_images:,} test images; "
        + (f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed"),
        "",
        *table([headings, *(_line(experiment, row) for row in result.rows)]),
        "",
        *experiment.notes,
        *(f"saved {path}" for path in result.files),
    ]
    data = {
        "table": options.table,
        "seeds": seeds,
        "rows": result.rows,
        "notes": experiment.notes,
        "files": list(map(str, result.files)),
    }
    return Result(data, lines, unreadable.status or int(any(run["error"] for run in result.runs)))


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
