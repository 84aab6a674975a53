"""How a user's picture becomes an image like those that a model was trained on."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from foveal.data.arrays import Size
from foveal.data.pictures import resize

DIGIT_SIZE = (28, 28)
DIGIT_BOX = 20
DIGIT_CENTRE = 14
STROKE_SHARE = 0.115
"""The least width of a stroke, as a share of the digit's box. MNIST's are about 0.13."""
ZOOM = 8


def choose_preparation(images: np.ndarray) -> str:
    """ "digit" for images that were boxed and centred as MNIST's were; otherwise "resize"."""
    sample = images[:: 1 + len(images) // 200]
    centred = images.shape[1:] == DIGIT_SIZE and np.mean([is_prepared(i) for i in sample]) > 0.9
    return "digit" if centred else "resize"


def is_prepared(image: np.ndarray) -> bool:
    """Whether it is light on black, fills a box of 20 pixels, and has its mass in the centre."""
    ink = image > 0.1 * image.max()
    if image.shape != DIGIT_SIZE or not 0 < ink.mean() < 0.45 or np.median(image) > 8:
        return False
    extent = max(np.ptp(places) + 1 for places in np.nonzero(ink))
    offset = np.abs(_centre_of_mass(image * ink) - DIGIT_CENTRE).max()
    return bool(DIGIT_BOX - 3 <= extent <= DIGIT_BOX + 1 and offset < 0.8)


def prepare_digit(picture: np.ndarray, size: Size = DIGIT_SIZE) -> np.ndarray:
    """A photo, scan or drawing of one digit as MNIST would hold it. A blank page turns black."""
    from foveal.data.ink import find_ink

    for candidate in (picture, ~picture) if picture.shape == DIGIT_SIZE else ():
        if is_prepared(candidate):
            return candidate
    image = np.zeros(size, np.uint8)
    if (figure := find_ink(picture)) is None:
        return image
    digit = _fit(_thickened(_fit(figure, DIGIT_BOX * ZOOM)), DIGIT_BOX)
    room = np.subtract(size, digit.shape)
    top, left = np.clip(np.rint(DIGIT_CENTRE - _centre_of_mass(digit)), 0, room).astype(int)
    image[top : top + digit.shape[0], left : left + digit.shape[1]] = (
        255 * digit / digit.max() + 0.5
    )
    return image


def _centre_of_mass(image: np.ndarray) -> np.ndarray:
    return (np.indices(image.shape) * image).sum(axis=(1, 2)) / image.sum()


def _fit(figure: np.ndarray, side: int) -> np.ndarray:
    """Crop to the ink, and scale the longer side to `side`."""
    rows, columns = np.nonzero(figure > 0.3 * figure.max())
    cropped = figure[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    height, width = (max(1, round(n * side / max(cropped.shape))) for n in cropped.shape)
    method = Image.Resampling.BOX if side < max(cropped.shape) else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(cropped.astype(np.float32)).resize((width, height), method))


def _thickened(figure: np.ndarray) -> np.ndarray:
    """A thin pen's strokes would all but vanish at 20 pixels."""
    from scipy.ndimage import distance_transform_edt

    margin = 2 * ZOOM
    padded = np.pad(figure, margin)
    outline = np.hypot(*np.gradient(padded)).sum()
    width, side = 2 * padded.sum() / outline, max(figure.shape)
    growth = (STROKE_SHARE * side - width) / (1 - STROKE_SHARE) / 2
    if growth <= 0.5:
        return figure
    return np.clip(growth + 1 - distance_transform_edt(padded < 0.45 * padded.max()), 0, 1)


PREPARATIONS: dict[str, Callable[[np.ndarray, Size], np.ndarray]] = {
    "digit": prepare_digit,
    "resize": resize,
}
