"""Data sets that are folders of pictures, with a sub-folder for each class."""

import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from foveal.data.arrays import Size, empty_images
from foveal.data.dataset import Dataset, Parts
from foveal.data.pictures import UnreadablePictureError, find_pictures, read_picture, resize
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.progress import log, progress
from foveal.hardware.support.threads import get_threads

PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
MAX_DEFAULT_PIXELS = 150 * 200
SIZE_SAMPLES = 25

Prepare = Callable[[np.ndarray, Size], np.ndarray]
OnUnreadable = Callable[[UnreadablePictureError], None]


def read_folder(
    folder: Path,
    size: Size | None,
    prepare: Prepare = resize,
    on_unreadable: OnUnreadable | None = None,
) -> Parts:
    """Read every picture and bring it to `size`. An unreadable one is an error, unless handled."""
    paths = list(find_pictures(folder))
    if not paths:
        raise FovealError(f"{folder} holds no pictures and no IDX files")
    size = size or _typical_size(paths)
    images = empty_images(len(paths), size)
    readable = np.ones(len(paths), bool)

    def read(index: int) -> UnreadablePictureError | None:
        try:
            images[index] = prepare(read_picture(paths[index]), size)
        except UnreadablePictureError as error:
            return error
        return None

    with ThreadPoolExecutor(get_threads()) as pool, progress("reading", len(paths)) as bar:
        for index, error in enumerate(pool.map(read, range(len(paths)))):
            bar.update()
            if error is not None:
                if on_unreadable is None:
                    pool.shutdown(cancel_futures=True)
                    raise error
                on_unreadable(error)
                readable[index] = False

    parts, labels = _sort_out([path.relative_to(folder).parts[:-1] for path in paths])
    everything = Dataset(images, labels)
    if (aside := parts == "").any():
        log.warning("left out %d pictures beside the train and test folders", aside.sum())
    if np.any(labels[parts == "train"] != "") and not np.any(labels[parts == "test"] != ""):
        parts[parts == "test"] = ""  # as in competitions, whose test pictures have no classes
    # Validation pictures serve as the test part, unless there is one.
    test = readable & (parts == ("test" if "test" in parts else "validation"))
    train = readable & ~test & (parts != "")
    if not (train | test).any():
        raise FovealError(f"none of the pictures in {folder} could be read")
    return Parts(*(everything[chosen] for chosen in (train, test) if chosen.any()))


def _sort_out(places: list[tuple[str, ...]]) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's part and class, from the folders that it lies in."""
    found = [PART_NAMES.get(place[0].lower(), "") if place else "" for place in places]
    # One folder called "train" among others may well hold pictures of trains.
    kinds = {part for part, place in zip(found, places, strict=True) if place}
    divided = len(kinds - {""}) > 1 or (bool(kinds) and "" not in kinds)
    parts = found if divided else ["train"] * len(places)
    names = [place[divided] if len(place) > divided else "" for place in places]
    # macOS stores accents apart from their letters; a class must keep its name across machines.
    return np.array(parts), np.array([unicodedata.normalize("NFC", name) for name in names])


def _typical_size(paths: list[Path]) -> Size:
    """The median of the pictures' sizes, scaled down to what trains in reasonable time."""
    sizes = []
    for path in paths[:: -(-len(paths) // SIZE_SAMPLES)]:
        try:
            sizes.append(read_picture(path).shape)
        except UnreadablePictureError:
            continue  # reported when the whole folder is read
    median = np.median(sizes or [(1, 1)], axis=0)
    rows, columns = np.maximum(median * min(1, np.sqrt(MAX_DEFAULT_PIXELS / median.prod())), 1)
    return round(rows), round(columns)
