"""From a rank code back to a picture."""

import numpy as np

from foveal.hardware.support.errors import FovealError
from foveal.retina.cells import CELLS, Cells, as_intensity, grey_cells
from foveal.retina.rank_order import RankCode
from foveal.retina.separable import correlate


def reconstruct(
    code: RankCode,
    *,
    cells: Cells = tuple(CELLS),
    table: np.ndarray | None = None,
    like: np.ndarray | None = None,
) -> np.ndarray:
    """The sum of the fired cells' kernels: (..., rows, columns). `cells` made the code.

    Each is weighted by its value or, given a `rank_table`, by its rank alone. The kernels sum to
    zero, so the result takes the mean and the contrast of the images `like`, if they are given.

    Reference: Van Rullen and Thorpe (2001).
    """
    types, (*batch, n_spikes) = grey_cells(cells), code.order.shape
    if len(types) != code.shape[0]:
        raise FovealError(f"the code has {code.shape[0]} cell types; name them with cells")
    weights = code.values
    if table is not None:
        weights = np.pad(table, (0, max(n_spikes - len(table), 0)))[:n_spikes]
    # The padding's index, -1, lands in a spare last column.
    spikes = np.zeros((*batch, np.prod(code.shape) + 1), np.float32)
    np.put_along_axis(spikes, code.order, weights, axis=-1)
    maps = spikes[..., :-1].reshape(-1, *code.shape)
    layers = [correlate(maps[:, k], c.taps, repeat_edge=False) for k, c in enumerate(types)]
    picture = np.sum(layers, axis=0).reshape(*batch, *code.shape[1:])
    if like is None:
        return picture
    (mean, spread), (wanted_mean, wanted_spread) = (
        (each.mean(axis=(-2, -1), keepdims=True), each.std(axis=(-2, -1), keepdims=True))
        for each in (picture, as_intensity(like))
    )
    return np.clip((picture - mean) * wanted_spread / np.maximum(spread, 1e-12) + wanted_mean, 0, 1)


def rank_table(code: RankCode) -> np.ndarray:
    """The mean value at each rank over a batch of codes."""
    axes = tuple(range(code.order.ndim - 1))
    return code.values.sum(axis=axes) / np.maximum(np.sum(code.order >= 0, axis=axes), 1)


def quality(original: np.ndarray, reconstruction: np.ndarray) -> tuple[float, float]:
    """The PSNR in dB and the SSIM of one reconstruction of at least 7x7 pixels."""
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    pair = as_intensity(original), as_intensity(reconstruction)
    with np.errstate(divide="ignore"):
        psnr = peak_signal_noise_ratio(*pair, data_range=1)
    return float(psnr), float(structural_similarity(*pair, data_range=1))
