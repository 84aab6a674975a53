"""``foveal predict``."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from foveal.classifiers.model_file import load
from foveal.cli.output import Result, table
from foveal.data.outputs import (
    NAMED_BY_US,
    make_folder,
    replacing,
)
from foveal.data.pictures import UnreadablePictureError, find_pictures
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.progress import log, progress
from foveal.hardware.support.threads import get_threads


def predict(options: Namespace) -> Result:
    model = load(options.model)
    folder = options.prepared and make_folder(options.prepared)

    def prepare(path: Path) -> np.ndarray | str:
        try:
            return "it holds no pictures" if path.is_dir() else model.prepare([path])[0]
        except UnreadablePictureError as error:
            return error.reason

    paths = list(_expand(options.paths))
    rows: list[dict[str, Any]] = [{"path": str(path)} for path in paths]
    readable = []
    if folder and any(
        path.name.endswith(".prepared.png") and path.resolve().parent == folder.resolve()
        for path in paths
    ):
        raise FovealError(
            f"cannot write into {folder}: this command also reads what was saved there"
        )
    with ThreadPoolExecutor(get_threads()) as pool, progress("reading", len(paths)) as bar:
        for row, image in zip(rows, pool.map(prepare, paths), strict=True):
            bar.update()
            if isinstance(image, str):
                row["error"] = image
                log.error("cannot read %s: %s", row["path"], image)
            else:
                readable.append((row, image))
    if not readable:
        return Result(rows, [], status=2)

    answers = model.classify([image for _, image in readable], backend=options.backend)
    for number, ((row, image), answer) in enumerate(zip(readable, answers, strict=True), 1):
        row["label"] = None if answer.rejected else str(answer.label)
        row |= {"confidence": answer.confidence, "reason": answer.reason}
        if folder:
            row["prepared"] = str(folder / f"{number}-{Path(row['path']).stem[:50]}.prepared.png")
            with replacing(row["prepared"], NAMED_BY_US) as stream:
                Image.fromarray(image).save(stream, "PNG")
    lines = table([_line(row) for row, _ in readable], left=3)
    return Result(rows, lines, status=int(len(readable) < len(rows)))


def _expand(names: list[str]) -> Iterator[Path]:
    for path in map(Path, names):
        yield from (path.is_dir() and list(find_pictures(path))) or [path]


def _line(row: dict[str, Any]) -> tuple[str, str, str]:
    if row["label"] is None:
        return row["path"], "rejected", row["reason"]
    return row["path"], row["label"], f"{row['confidence']:.1%}"
