"""Checks and describes what `fit` is given."""

import numpy as np
from numpy.typing import ArrayLike

from foveal.data.arrays import Size, as_images, as_labels, fingerprints, size_of
from foveal.data.dataset import Dataset
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.progress import log

MOST_LISTED_CLASSES = 30


def validation_set(
    given: Dataset | tuple[ArrayLike, ArrayLike],
    size: Size,
    colour: bool,
    classes: np.ndarray,
    taught: np.ndarray,
) -> Dataset:
    """The images that are not among the fingerprints `taught`, with labels that index `classes`."""
    if isinstance(given, Dataset):
        given = given.images, given.labels
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise FovealError("validation must be a Dataset, or a pair of images and labels")
    images = as_images(given[0], size, colour=colour)
    if size_of(images) != size:
        wanted, found = ("{}x{}".format(*each) for each in (size, size_of(images)))
        raise FovealError(f"the validation images are {found}, and the training images {wanted}")
    names = as_labels(given[1], len(images)).astype(str).tolist()
    places = {name: k for k, name in enumerate(classes.astype(str).tolist())}
    if unknown := sorted(set(names) - places.keys()):
        raise FovealError(f"there are no training images of the validation class {unknown[0]}")
    if (twice := np.isin(fingerprints(images), taught)).all():
        raise FovealError("all of the validation images are training images too")
    if twice.any():
        log.warning("left out %d validation images that are training images too", twice.sum())
    return Dataset(images, np.array([places[name] for name in names]))[~twice]


def describe(size: Size, colour: bool, counts: dict[str, int], validation: Dataset | None) -> str:
    listed = [f"{name} ({count:,})" for name, count in counts.items()]
    if len(listed) > MOST_LISTED_CLASSES:
        fewest = min(counts, key=counts.__getitem__)
        listed[MOST_LISTED_CLASSES:] = [
            f"and others; the smallest is {fewest} ({counts[fewest]:,})"
        ]
    aside = "" if validation is None else f" and {len(validation):,} more for validation"
    return (
        f"{sum(counts.values()):,} images of {size[0]}x{size[1]}{' in colour' * colour}{aside}, "
        f"in {len(counts):,} classes: {', '.join(listed)}"
    )
