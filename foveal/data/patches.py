"""Images that belong to no class, for trying rejection without a download."""

import numpy as np

from foveal.data.arrays import Size, as_images, empty_images
from foveal.data.pictures import resize


def photo_patches(count: int, size: Size, seed: int = 0, *, colour: bool = False) -> np.ndarray:
    """Random parts of the two photographs that come with scikit-learn."""
    from sklearn.datasets import load_sample_images

    photos, rng = as_images(load_sample_images().images, colour=colour), np.random.default_rng(seed)
    patches = empty_images(count, size, colour=colour)
    for patch, side in zip(patches, rng.integers(60, 300, count), strict=True):
        photo, top, left = rng.integers(np.subtract(photos.shape[:3], (0, side, side)))
        patch[:] = resize(photos[photo, top : top + side, left : left + side], size)
    return patches
