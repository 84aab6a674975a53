"""``foveal predict``."""

from argparse import Namespace

import foveal
from foveal.classifiers.answers import Answer
from foveal.cli.output import Result, pick, table


def predict(options: Namespace) -> Result:
    results = foveal.predict(
        options.model, options.paths, **pick(options, "backend", "prepared", "steps", "dt")
    )
    rows = [(each.path, *_in_words(each.answer)) for each in results if each.answer]
    status = int(len(rows) < len(results)) if rows else 2
    return Result([each.as_dict() for each in results], table(rows, left=3), status)


def _in_words(answer: Answer) -> tuple[object, object]:
    if answer.rejected:
        return "rejected", answer.reason
    return answer.label, f"{answer.confidence:.1%}"
