"""Finds what was written in a picture: on plain paper if it can, and else on a cluttered page."""

import numpy as np
from PIL import Image
from scipy import ndimage

from foveal.data.cluttered_page import ink_on_cluttered_page
from foveal.data.marks import Figure, find_figure
from foveal.data.plain_paper import ink_on_plain_paper

WORKING_SIDES = (48, 640)
"""The longer side of a picture is brought within these."""
LARGEST_UNSMOOTHED = 128


def find_ink(picture: np.ndarray) -> Figure | None:
    """The writing in a uint8 picture, whichever way its contrast runs. None if it is blank."""
    page = _working_copy(picture)
    for find in (ink_on_plain_paper, ink_on_cluttered_page):
        if (ink := find(page)) and (figure := find_figure(ink)):
            return figure
    return None


def _working_copy(picture: np.ndarray) -> np.ndarray:
    scale = np.clip(max(picture.shape), *WORKING_SIDES) / max(picture.shape)
    size = [max(2, round(side * scale)) for side in picture.shape[::-1]]
    small = Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
    page = np.asarray(small, np.float32)
    # In a small picture, a stroke may be no wider than the noise that this takes away.
    return ndimage.gaussian_filter(page, 0.6) if max(page.shape) > LARGEST_UNSMOOTHED else page
