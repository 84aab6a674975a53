"""The model file: an ``.npz`` of plain arrays, one of which is a JSON header."""

import difflib
import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from foveal.classifiers.base import Classifier
from foveal.classifiers.encoders import Encoder, restore_encoder
from foveal.data.arrays import check_size
from foveal.data.files import PathLike, read_npz
from foveal.data.outputs import MODEL, replacing
from foveal.data.preparation import DIGIT_SIZE, PREPARATIONS
from foveal.hardware.support.errors import FovealError, look_up

FORMAT = "foveal-model"
VERSION = 1
KINDS = {
    "scnn": ("foveal.classifiers.scnn", "SpikingCNN"),
    "stdp": ("foveal.classifiers.stdp", "DiehlCook"),
}
SHIPPED = Path(__file__).parents[1] / "shipped"


def save(model: Classifier, path: PathLike) -> None:
    network, arrays = model._pack()
    header = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "settings": model.get_params(deep=False),
        "size": model.size_,
        "preparation": model.preparation_,
        "encoder": model.encoder_,
        "network": network,
        "provenance": model.provenance_,
        "training": model.training_,
    }
    arrays |= {
        "header": np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8),
        "classes": model.classes_,
        "seen": model.seen_,
    }
    with replacing(path, MODEL) as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)


def load(model: PathLike) -> Any:
    """The classifier in a model file, or the shipped one of that name."""
    path = _locate(model)
    arrays = read_npz(path)
    header = _header(path, arrays)
    try:
        settings = dict(header["settings"])
        if isinstance(settings["encoder"], dict):
            settings["encoder"] = restore_encoder(settings["encoder"])
        loaded = classifier_type(header["kind"])(
            **{key: tuple(v) if isinstance(v, list) else v for key, v in settings.items()}
        )
        loaded.classes_, loaded.seen_ = arrays["classes"], arrays["seen"]
        loaded.size_ = check_size(header["size"])
        loaded.encoder_ = restore_encoder(header["encoder"])
        loaded.preparation_ = header["preparation"]
        look_up("preparation", loaded.preparation_, PREPARATIONS)
        if loaded.preparation_ == "digit" and loaded.size_ != DIGIT_SIZE:
            raise FovealError("its image size does not fit its preparation")
        loaded.provenance_, loaded.training_ = header["provenance"], header["training"]
        loaded._unpack(header["network"], arrays)
    except (LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FovealError(f"the model file {path} is damaged: {cause}") from None
    return loaded


def classifier_type(kind: str) -> Any:
    module, name = look_up("network", kind, KINDS)
    return getattr(import_module(module), name)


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


def _header(path: Path, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    try:
        header = json.loads(arrays["header"].tobytes())
        ours, newer = header["format"] == FORMAT, header["version"] > VERSION
    except (KeyError, TypeError, ValueError):
        ours = newer = False
    if not ours:
        raise FovealError(f"{path} is not a foveal model file")
    if newer:
        raise FovealError(
            f"{path} has format version {header['version']}, and this foveal reads up to "
            f"{VERSION}; upgrade foveal"
        )
    return header


def _plain(value: Any) -> Any:
    if isinstance(value, Encoder):
        return value.describe()
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else list(value)
