"""Opens a model file, or a shipped model, as the classifier that it holds."""

import difflib
from pathlib import Path
from typing import Any

from foveal.classifiers import model_file
from foveal.data.files import PathLike
from foveal.hardware.support.errors import FovealError
from foveal.kinds import classifier_type

SHIPPED = Path(__file__).parents[1] / "shipped"


def load(model: PathLike) -> Any:
    """The classifier in a model file, or the shipped one of that name."""
    header, arrays = model_file.read(path := _locate(model))
    try:
        model_file.upgrade(header, arrays)
        return classifier_type(header["kind"])._restore(header, arrays)
    except (LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FovealError(f"the model file {path} is damaged: {cause}") from None


def _locate(model: PathLike) -> Path:
    path = Path(model).expanduser()
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.npz"))}
    if path.is_file():
        return path
    if str(model) in shipped:
        return shipped[str(model)]
    if path.is_dir():
        raise FovealError(f"{model} is a folder, not a model file")
    nearby = [str(file) for file in path.parent.glob("*.npz")]
    close = difflib.get_close_matches(str(model), [*shipped, *nearby], n=1, cutoff=0.8)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise FovealError(f"there is no model file {str(model)!r}{hint}")
