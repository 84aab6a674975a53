"""Digits, rendered as people would photograph them."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

PAPERS = ("plain", "ruled", "squared")


def smooth_noise(rng, shape, cells):
    coarse = Image.fromarray(rng.standard_normal((cells, cells)).astype(np.float32))
    return np.asarray(coarse.resize(shape[::-1], Image.Resampling.BICUBIC))


def strokes(digit, side, rng):
    """The digit as ink from 0 to 1: as it is, or redrawn with a thin pen."""
    ink = np.asarray(Image.fromarray(digit).resize((side, side), Image.Resampling.BICUBIC)) / 255
    if rng.random() < 0.6:
        line = skeletonize(ndimage.gaussian_filter(ink, side / 80) > 0.4)
        radius = max(1.0, side * rng.uniform(0.004, 0.02))
        return np.clip(radius + 0.5 - ndimage.distance_transform_edt(~line), 0, 1)
    return np.clip((ink - 0.3) * 4, 0, 1)


def photograph(digit, seed, paper=None):
    """JPEG bytes. With `digit` None, the page is blank."""
    rng = np.random.default_rng(seed)
    shape = [(480, 640), (640, 480), (600, 800), (400, 400)][rng.integers(4)]
    y, x = np.indices(shape, np.float32)
    page = np.ones(shape, np.float32)

    paper = paper or PAPERS[rng.integers(3)]
    angle, spacing, darkness = rng.normal(0, 0.07), rng.uniform(22, 90), rng.uniform(0.1, 0.35)
    depth = 1 + rng.normal(0, 1e-4) * y + rng.normal(0, 1e-4) * x
    for turn in (0, np.pi / 2)[: PAPERS.index(paper)]:
        along = (y * np.cos(angle + turn) + x * np.sin(angle + turn)) / depth + rng.uniform(0, 99)
        along = along + rng.uniform(0, 1.5) * smooth_noise(rng, shape, 3)  # no page lies flat
        page *= 1 - darkness * np.clip(
            rng.uniform(1, 2) - np.abs(along % spacing - spacing / 2), 0, 1
        )

    border = int(min(shape) * rng.uniform(0.06, 0.2)) if rng.random() < 0.25 else 0
    if digit is not None:
        side = int((min(shape) - 2 * border) * rng.uniform(0.25, 0.98))
        top, left = (rng.integers(border, n - side - border) for n in shape)
        pressure = rng.uniform(0.4, 0.9) * (1 + 0.1 * smooth_noise(rng, (side, side), 8))
        page[top : top + side, left : left + side] *= 1 - np.minimum(pressure, 1) * strokes(
            digit, side, rng
        )
    if border:  # the whole sheet, on a grained table
        down, across = y - shape[0] / 2, x - shape[1] / 2
        off = np.abs(down + angle / 2 * across) > shape[0] / 2 - border
        off |= np.abs(across - angle / 2 * down) > shape[1] / 2 - border
        grain = ndimage.gaussian_filter(rng.standard_normal(shape), (1, 15))
        page = np.where(off, rng.uniform(0.2, 0.6) * (1 + 1.5 * grain), page)
    elif rng.random() < 0.12:
        page = 1.15 - page  # chalk on a board
    elif rng.random() < 0.15:
        page[y + rng.normal(0, 0.04) * x < rng.uniform(0, 0.03) * shape[0]] = 0.25  # the table

    light = rng.uniform(0.55, 0.9) * (1 + 0.08 * smooth_noise(rng, shape, 3))
    if rng.random() < 0.4:
        turn = rng.uniform(0, 2 * np.pi)
        edge = (
            (y - shape[0] / 2) * np.cos(turn)
            + (x - shape[1] / 2) * np.sin(turn)
            + rng.normal(0, 90)
        )
        light *= 1 - rng.uniform(0.2, 0.45) * np.clip(edge / rng.uniform(10, 120), 0, 1)
    grey = ndimage.gaussian_filter(page * light, rng.uniform(0.5, 1.3))
    colour = grey[..., None] * rng.uniform(0.8, 1, 3) + rng.normal(
        0, rng.uniform(0.004, 0.02), (*shape, 1)
    )
    stream = io.BytesIO()
    picture = Image.fromarray(np.clip(255 * colour, 0, 255).astype(np.uint8))
    picture.save(stream, "JPEG", quality=int(rng.integers(70, 95)))
    return stream.getvalue()
