"""Separates what was written from the page, its lighting and its ruling."""

import numpy as np
from PIL import Image
from scipy import ndimage

from foveal.data.ruling import ruling

WORKING_SIDES = (256, 640)
"""The longer side of a picture is brought within these."""
LEAST_CONTRAST = 0.08
MOST_STROKES = 6
# As shares of the longer side:
RULING_WIDTH = 0.02
PEN_WIDTH = 0.06
BRUSH_WIDTH = 0.3
SOFT_EDGE = 0.09
SPECK = 0.035


def find_ink(picture: np.ndarray) -> np.ndarray | None:
    """The main figure in a picture, cropped, from 0 for paper to 1 for ink. None if it is blank."""
    page = _dark_on_light(_working_copy(picture))
    thin, pen, brush = (_marks(page, width) for width in (RULING_WIDTH, PEN_WIDTH, BRUSH_WIDTH))
    thin -= _usual(thin)
    noise = 1.48 * _usual(np.abs(thin))
    ink = brush if _is_broad(brush, pen) else pen
    ink = np.maximum(ink - _usual(ink), 0)

    printed = ruling(np.maximum(thin, 0), max(3 * noise, 0.015))
    printed = ndimage.maximum_filter(printed, 5)
    # Where two lines cross, they are darker than either.
    erased = (printed > 0) & (ink < 1.9 * printed + 3 * noise)
    kept = np.where(erased, 0, ink)
    peak = _peak(kept)
    if peak < max(LEAST_CONTRAST, 8 * noise):
        return None
    faint = peak < 2.5 * np.median(printed[printed > 0]) if printed.any() else False
    # A stroke that ran over an erased line is joined up again.
    bridged = ndimage.grey_closing(kept, _odd(RULING_WIDTH * max(page.shape)))
    return _main_figure(np.where(erased, np.minimum(bridged, ink), ink), peak, faint)


def _usual(values: np.ndarray) -> float:
    return float(np.median(values[::3, ::3]))


def _odd(length: float) -> int:
    return int(length) // 2 * 2 + 3


def _working_copy(picture: np.ndarray) -> np.ndarray:
    scale = np.clip(max(picture.shape), *WORKING_SIDES) / max(picture.shape)
    size = [max(1, round(side * scale)) for side in picture.shape[::-1]]
    small = Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
    return ndimage.gaussian_filter(np.asarray(small, np.float32), 0.6)


def _dark_on_light(page: np.ndarray) -> np.ndarray:
    """Ink is on whichever side has the strongest stroke; in doubt, on the dark side."""
    small = ndimage.uniform_filter(page, 2)[::2, ::2]
    step = 1 + max(small.shape) // 40
    coarse = ndimage.median_filter(small[::step, ::step], 15, mode="nearest")
    ground = coarse.repeat(step, axis=0).repeat(step, axis=1)[: len(small), : small.shape[1]]
    dark = _strongest_stroke(small, ground, least=0)
    # Paper between lines or in a corner is light and narrow too, but no lighter than the rest.
    lightest_paper = -_strokeless(-small).min()
    light = _strongest_stroke(
        -small, -ground, np.maximum(0.3 * ground, lightest_paper - ground) + 10
    )
    return page if 2 * dark >= light else 255 - page


def _strongest_stroke(page: np.ndarray, ground: np.ndarray, least: np.ndarray | float) -> float:
    """A dark stroke is narrow, and darker than is usual there, as the gap in a light one is not."""
    marks = np.maximum(np.minimum(ground, _strokeless(page)) - page, 0)
    parts, _ = ndimage.label(marks > np.maximum(0.4 * _peak(marks), least), np.ones((3, 3)))
    return float(_edge_weights(marks, parts).max(initial=0))


def _strokeless(page: np.ndarray) -> np.ndarray:
    # Without its fine light marks, a dark sheet has no narrow parts that would pass for strokes.
    return _paper(ndimage.grey_opening(page, _odd(PEN_WIDTH * max(page.shape))), BRUSH_WIDTH * 0.6)


def _edge_weights(ink: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Edges count, not area: a stroke outweighs a punched hole or a smudge."""
    edges = np.hypot(ndimage.sobel(ink, 0), ndimage.sobel(ink, 1)) * ink
    return np.bincount(parts.ravel(), edges.ravel())[1:]


def _paper(page: np.ndarray, width: float) -> np.ndarray:
    """The page without dark marks narrower than `width`."""
    size = _odd(width * max(page.shape))
    padded = np.pad(page, size // 2, mode="edge")  # so that what the frame cuts off counts as wide
    inner = slice(size // 2, -(size // 2))
    return ndimage.grey_closing(padded, size)[inner, inner]


def _marks(page: np.ndarray, width: float) -> np.ndarray:
    """The share of the local light that marks narrower than `width` take away."""
    paper = _paper(page, width)
    return (paper - page) / np.maximum(paper, 0.4 * paper.max() + 1)


def _peak(ink: np.ndarray) -> float:
    """The darkness of a stroke, and not of a speck."""
    count = min(ink.size, 1 + max(ink.shape) // 8)
    return float(np.partition(ink, -count, axis=None)[-count])


def _is_broad(brush: np.ndarray, pen: np.ndarray) -> bool:
    """Whether there are marks too wide for a pen, whose edges are too sharp for a shadow's."""
    peak = _peak(brush)
    if peak < 2 * LEAST_CONTRAST:
        return False
    parts, _ = ndimage.label(brush > peak / 2)
    wide = parts == 1 + _edge_weights(brush, parts).argmax()
    if np.mean(pen[wide] > peak / 2) > 0.85:
        return False
    rim = wide & ~ndimage.binary_erosion(wide, border_value=1)
    steepness = ndimage.gaussian_gradient_magnitude(brush, 0.006 * max(brush.shape))[rim]
    return bool(rim.any() and np.percentile(steepness, 25) * SOFT_EDGE * max(brush.shape) > peak)


def _main_figure(ink: np.ndarray, peak: float, faint: bool) -> np.ndarray | None:
    """The strongest connected mark, with the loose strokes near it.

    One that leaves the picture is a piece of ruling if it is `faint`, and the grain of the table
    beside the sheet if it is in many pieces.
    """
    parts, count = ndimage.label(ink > 0.33 * peak, np.ones((3, 3)))
    boxes = np.array([[(s.start, s.stop) for s in box] for box in ndimage.find_objects(parts)])
    weight = _edge_weights(ink, parts)
    clearance = np.minimum(boxes[..., 0], ink.shape - boxes[..., 1]).min(axis=1)
    at_frame = clearance < 0.01 * max(ink.shape)
    main = int(np.argmax(weight * np.where(at_frame, 0.1, 1)))

    chosen = np.arange(count) == main
    eligible = (weight > 0.03 * weight[main]) & (at_frame[main] | ~at_frame)
    while True:
        start, stop = boxes[chosen, :, 0].min(axis=0), boxes[chosen, :, 1].max(axis=0)
        gap = np.maximum(boxes[..., 0] - stop, start - boxes[..., 1]).max(axis=1)
        near = eligible & ~chosen & (gap < 0.2 * (stop - start).max())
        if not near.any():
            break
        chosen |= near
    stray = at_frame[main] and (faint or chosen.sum() > MOST_STROKES)
    if stray or (stop - start).max() < SPECK * max(ink.shape):
        return None

    strong = np.concatenate([[False], chosen])[parts[ink > 0.7 * peak]]
    if strong.mean() < 0.25:  # one mark among many as dark, like the grain of a table
        return None

    window = tuple(slice(max(a - 2, 0), b + 2) for a, b in zip(start, stop, strict=True))
    figure = np.concatenate([[False], chosen])[parts[window]]
    height, width = stop - start
    solid = np.mean(parts[start[0] : stop[0], start[1] : stop[1]] > 0) > 0.75 and width > height / 2
    if solid or height < width / 3:  # a blot, a corner of the sheet or a scratch; nothing written
        return None
    level = np.percentile(ink[window][figure], 80)
    shades = np.clip((ink[window] / level - 0.2) / 0.5, 0, 1)
    return shades * ndimage.maximum_filter(figure, 5)
