"""Nested plain data with arrays in it, as JSON and named arrays, which an ``.npz`` can hold."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

ARRAY = "array"
"""The only key of a dictionary that stands for an array. Its value is the array's name."""


def separate(data: Any, arrays: dict[str, np.ndarray], name: str) -> Any:
    """What JSON can hold of the data. Its arrays are added to `arrays`, named for their places."""
    if isinstance(data, np.ndarray):
        arrays[name] = data
        return {ARRAY: name}
    if isinstance(data, Mapping):
        return {key: separate(value, arrays, f"{name}.{key}") for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [separate(value, arrays, f"{name}.{k}") for k, value in enumerate(data)]
    return data.item() if isinstance(data, np.generic) else data


def join(data: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The reverse of `separate`."""
    if isinstance(data, dict):
        if data.keys() == {ARRAY}:
            return arrays[data[ARRAY]]
        return {key: join(value, arrays) for key, value in data.items()}
    return [join(value, arrays) for value in data] if isinstance(data, list) else data


def save(stream: BinaryIO, data: Any) -> None:
    arrays: dict[str, Any] = {}
    header = json.dumps(separate(data, arrays, "data")).encode()
    np.savez_compressed(stream, header=np.frombuffer(header, np.uint8), **arrays)


def load(path: Path) -> Any:
    with np.load(path) as arrays:
        return join(json.loads(arrays["header"].tobytes()), arrays)
