"""From a SOURCE, be it a name, a file or a folder, to data sets."""

import difflib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foveal.data import named
from foveal.data.archives import IDX_IMAGES, find_idx_images, read_idx_set, read_npz_set
from foveal.data.arrays import Size, check_size
from foveal.data.dataset import HELD_OUT_SHARE, Dataset, Parts, hold_out
from foveal.data.files import PathLike
from foveal.data.folders import OnUnreadable, Prepare, read_folder
from foveal.data.pictures import fit_size, resize
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.progress import log

NAMES = ("sample", *named.DOWNLOADS)


def load_dataset(
    source: PathLike = "sample",
    *,
    size: Size | None = None,
    on_unreadable: OnUnreadable | None = None,
) -> tuple[Dataset, Dataset]:
    """The training and test parts of a source, with images of `size` (rows, columns) if given.

    If the source has no test part, an eighth of each class is held out, always the same one.
    An unreadable picture is an error, unless `on_unreadable` is there to be told of it.
    """
    train, test = (
        part and labelled_only(part, source)
        for part in read_source(source, size=size, on_unreadable=on_unreadable)
    )
    assert train is not None
    if test is not None:
        return train, test
    kept, held = hold_out(train.labels, HELD_OUT_SHARE)
    return train[kept], train[held]


def load_outliers(
    source: PathLike,
    size: Sequence[int],
    limit: int | None = None,
    *,
    prepare: Prepare = resize,
    on_unreadable: OnUnreadable | None = None,
) -> np.ndarray:
    """The images of a source's test part, or all if it has none. They need no labels."""
    parts = read_source(
        source, size=(size[0], size[1]), prepare=prepare, on_unreadable=on_unreadable
    )
    return (parts.test or parts.train).limit(limit).images


def find_in(folder: PathLike | None, name: str) -> PathLike:
    """The source for a named set: its place in `folder` if that is given, and else its name."""
    if folder is None:
        return name
    root = Path(folder).expanduser()
    places = [root / each for each in (name, *named.OTHER_FOLDERS.get(name, ()))]
    if found := next((place for place in places if place.is_dir()), None):
        return found
    if name == "mnist" and find_idx_images(root):
        return root
    raise FovealError(f"there is no folder {places[0]}; put {name} there, or let it be downloaded")


def labelled_only(data: Dataset, source: PathLike) -> Dataset:
    if not data.labelled:
        raise FovealError(
            f"{source} has no labels; give a labels file or array, or a sub-folder for each class"
        )
    if data.labels.dtype.kind == "U" and (loose := data.labels == "").any():
        log.warning("left out %d pictures of %s that are in no class's folder", loose.sum(), source)
        return data[~loose]
    return data


def read_source(
    source: PathLike,
    *,
    size: Size | None = None,
    prepare: Prepare = resize,
    on_unreadable: OnUnreadable | None = None,
) -> Parts:
    """Everything in a source. `prepare` brings picture files to size; arrays go by `fit_size`."""
    size = None if size is None else check_size(size)
    parts = _read(source, size, prepare, on_unreadable)
    size = size or (parts.train.images.shape[1], parts.train.images.shape[2])
    return Parts(*(Dataset(fit_size(part.images, size), part.labels) for part in parts if part))


def _read(
    source: PathLike, size: Size | None, prepare: Prepare, on_unreadable: OnUnreadable | None
) -> Parts:
    if source == "sample":
        return named.read_sample()
    if isinstance(source, str) and (download := named.DOWNLOADS.get(source)):
        return download.read(named.fetch(source, download), size)
    path = Path(source).expanduser()
    if path.is_dir():
        if image_files := find_idx_images(path):
            return read_idx_set(image_files)
        for download in named.DOWNLOADS.values():
            files = [path / file for file in download.checksums]
            if all(map(Path.is_file, files)):
                return download.read(files, size)
        archives = list(path.glob("*.npz"))
        if len(archives) == 1 and list(path.iterdir()) == archives:
            return read_npz_set(archives[0], size)
        return read_folder(path, size, prepare, on_unreadable)
    if path.exists():
        return read_idx_set([path]) if IDX_IMAGES.fullmatch(path.name) else read_npz_set(path, size)
    close = difflib.get_close_matches(str(source).lower(), NAMES, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the named sets are {', '.join(NAMES)}"
    raise FovealError(f"there is no data set, file or folder {str(source)!r}; {hint}")
