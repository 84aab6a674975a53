"""Data sets that are stored as arrays: IDX files and ``.npz`` files."""

import gzip
import math
import re
import zlib
from pathlib import Path

import numpy as np

from foveal.data.arrays import Size, as_images, as_labels
from foveal.data.dataset import Dataset, Parts
from foveal.data.files import read_npz
from foveal.hardware.support.errors import FovealError

IDX_IMAGES = re.compile(r"(?!\.).*images[-.]idx3-ubyte(\.gz)?", re.IGNORECASE)
NPZ_NAMES = {
    "train": [
        ("x_train", "y_train"),
        ("train_images", "train_labels"),
        ("images", "labels"),
        ("x", "y"),
    ],
    "test": [("x_test", "y_test"), ("test_images", "test_labels")],
}


def read_idx(path: Path) -> np.ndarray:
    """An IDX file of bytes, gzipped or not."""
    try:
        raw = path.read_bytes()
        # Browsers unpack downloads and keep their names, so the content decides.
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
    except (OSError, EOFError, zlib.error) as error:
        raise FovealError(f"cannot read {path}: {error}") from None
    if len(raw) < 4 or raw[:3] != b"\0\0\x08" or len(raw) < 4 + 4 * raw[3]:
        raise FovealError(f"{path} is not an IDX file of bytes")
    shape = tuple(np.frombuffer(raw, ">u4", raw[3], offset=4).tolist())
    values = np.frombuffer(raw, np.uint8, offset=4 + 4 * len(shape))
    if values.size != math.prod(shape):
        raise FovealError(f"{path} claims {math.prod(shape):,} values, but holds {values.size:,}")
    return values.reshape(shape).copy()


def find_idx_images(folder: Path) -> list[Path]:
    """The IDX image files in a folder or, as torchvision leaves them, up to two levels down."""
    for pattern in ("*ubyte*", "*/*ubyte*", "*/*/*ubyte*"):
        found = [p for p in sorted(folder.glob(pattern)) if IDX_IMAGES.fullmatch(p.name)]
        if files := [path for path in found if path.is_file()]:
            return files
    return []


def read_idx_set(image_files: list[Path]) -> Parts:
    parts: dict[str, Path] = {}
    for path in image_files:
        part = "test" if re.search("t10k|test", path.name, re.IGNORECASE) else "train"
        other = parts.setdefault(part, path)
        if other.parent != path.parent or _idx_stem(other) != _idx_stem(path):
            raise FovealError(
                f"both {other} and {path} hold {part} images; keep one set in a folder"
            )
    return Parts(*(_read_idx_pair(parts[part]) for part in ("train", "test") if part in parts))


def _idx_stem(path: Path) -> str:
    return path.name[: path.name.lower().rindex("images")]


def _read_idx_pair(path: Path) -> Dataset:
    name = f"{_idx_stem(path)}labels"
    # Kaggle's copies put each file in a folder of its own.
    places = [*sorted(path.parent.glob(f"{name}*")), *sorted(path.parent.parent.glob(f"{name}*/*"))]
    labels = next((read_idx(place) for place in places if place.is_file()), None)
    return _dataset(path, read_idx(path), labels, None)


def read_npz_set(path: Path, size: Size | None) -> Parts:
    arrays = {name.lower(): array for name, array in read_npz(path).items()}
    parts = []
    for pairs in NPZ_NAMES.values():
        for images, labels in pairs:
            if images in arrays:
                parts.append(_dataset(path, arrays[images], arrays.get(labels), size))
                break
    if not parts:
        raise FovealError(
            f"{path} holds {', '.join(arrays) or 'nothing'}; "
            "it needs 'images' and 'labels', or 'x_train', 'y_train', 'x_test' and 'y_test'"
        )
    return Parts(*parts)


def _dataset(
    path: Path, images: np.ndarray, labels: np.ndarray | None, size: Size | None
) -> Dataset:
    try:
        flat = images.ndim == 2 and size is not None and images.shape[1] == size[0] * size[1]
        images = as_images(images, size if flat else None)
        given = np.full(len(images), "") if labels is None else labels
        return Dataset(images, as_labels(given, len(images)))
    except FovealError as error:
        raise FovealError(f"{path}: {error}") from None
