"""Small random distortions, which leave an image's class as it is."""

import numpy as np

from foveal.retina.warping import warp

MAX_ROTATION = np.radians(12)
MAX_STRETCH = 0.12
MAX_SHEAR = 0.15
MAX_SHIFT = 0.07
"""As a share of the image's size, like `WOBBLE`."""
WOBBLE = 0.03
GRID = 4


def distort(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn, stretch, shear, shift and bend each image of a uint8 batch in its own way."""
    count, size = len(images), np.array(images.shape[1:3])
    # Each image gets its own strength, so that some stay nearly as they are.
    strength = np.sqrt(rng.random((count, 1)))
    angle, shear, tall, wide = (rng.uniform(-1, 1, (count, 4)) * strength).T
    cos, sin = np.cos(MAX_ROTATION * angle), np.sin(MAX_ROTATION * angle)
    matrix = np.array([[cos, -sin], [sin + MAX_SHEAR * shear, cos]])
    matrix *= np.exp(MAX_STRETCH * np.array([tall, wide]))

    half = (size - 1) / 2
    knots = np.stack(np.meshgrid(*np.linspace(-half, half, GRID).T, indexing="ij"), axis=-1)
    shift = MAX_SHIFT * rng.uniform(-1, 1, (count, 1, 1, 2))
    shift = shift + WOBBLE * rng.standard_normal((count, GRID, GRID, 2))
    origins = np.einsum("abn,yxb->nyxa", matrix, knots) + half
    origins += shift * size * strength[..., None, None]
    return np.rint(warp(images.astype(np.float32), origins)).astype(np.uint8)


def shift(images: np.ndarray, rng: np.random.Generator, share: float) -> np.ndarray:
    """Move each image by whole pixels, up to that share of its size, reflecting it at its edges.

    Unlike `distort`, this does not blur, which a photograph's textures would suffer from.
    """
    places = []
    for side in images.shape[1:3]:
        reach = round(share * side)
        padded = np.pad(np.arange(side), reach, "reflect")
        places.append(padded[rng.integers(0, 2 * reach + 1, (len(images), 1)) + np.arange(side)])
    rows, columns = places
    return images[np.arange(len(images))[:, None, None], rows[:, :, None], columns[:, None]]
