"""Small random distortions, which leave an image's class as it is."""

import numpy as np

from hardware.lanes import inline, kernel

MAX_ROTATION = np.radians(12)
MAX_STRETCH = 0.12
MAX_SHEAR = 0.15
MAX_SHIFT = 0.07
"""As a share of the image's size, like `WOBBLE`."""
WOBBLE = 0.03
GRID = 4


def distort(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn, stretch, shear, shift and bend each image of a uint8 batch in its own way."""
    count, size = len(images), np.array(images.shape[1:])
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
    distorted = np.empty_like(images)
    _warp(np.ascontiguousarray(images), np.ascontiguousarray(np.moveaxis(origins, 3, 1)), distorted)
    return distorted


@inline
def _between(grid: np.ndarray, y: float, x: float) -> float:
    """Bilinear interpolation, with the edge going on for ever."""
    y, x = min(max(y, 0.0), grid.shape[0] - 1.001), min(max(x, 0.0), grid.shape[1] - 1.001)
    top, left = int(y), int(x)
    down, right = y - top, x - left
    upper = grid[top, left] * (1 - right) + grid[top, left + 1] * right
    lower = grid[top + 1, left] * (1 - right) + grid[top + 1, left + 1] * right
    return upper * (1 - down) + lower * down


@kernel
def _warp(images: np.ndarray, origins: np.ndarray, out: np.ndarray) -> None:
    """`origins` (images, 2, GRID, GRID) says where the pixels at a coarse grid come from."""
    count, rows, columns = images.shape
    for item in range(count):
        for row in range(rows):
            for column in range(columns):
                v, u = row * (GRID - 1) / (rows - 1), column * (GRID - 1) / (columns - 1)
                y, x = _between(origins[item, 0], v, u), _between(origins[item, 1], v, u)
                out[item, row, column] = _between(images[item], y, x) + 0.5
