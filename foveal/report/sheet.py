"""The retina's view of one picture, after Gupta and Bhattacharya's Figures 5 to 7."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from foveal import retina
from foveal.hardware.support.errors import FovealError, check_share
from foveal.hardware.support.memory import check_memory
from foveal.report.figures import panels, show
from foveal.retina.cells import cell_names

SHARES = (0.1, 0.2, 0.3, 1.0)
LEAST_SIDE = 7
BYTES_PER_PIXEL = 250


class Reconstruction(NamedTuple):
    share: float
    n_spikes: int
    psnr: float
    ssim: float


def encoding_sheet(
    image: np.ndarray,
    *,
    cells: str | Iterable[str] = tuple(retina.CELLS),
    focal: bool = False,
    keep: float = 1.0,
) -> tuple[Figure, list[Reconstruction]]:
    """Responses, their combination, the rank image, and reconstructions from shares of the spikes.

    `keep` cuts the code to that share of its spikes first.
    """
    names = cell_names(cells)
    if min(image.shape) < LEAST_SIDE:
        raise FovealError(f"the picture must be at least {LEAST_SIDE}x{LEAST_SIDE} pixels")
    what = "drawing a picture of {}x{}".format(*image.shape)
    check_memory(what, BYTES_PER_PIXEL * image.size, "use a smaller size")
    responses = retina.ganglion_responses(image, cells=names)
    if focal:
        code = retina.focal(image, cells=names, keep=keep)
    else:
        code = retina.rank_order(responses, floor=0).first(check_share("keep", keep))

    figure, axes = panels(3, 4, 2.8, 2.8 * np.clip(image.shape[0] / image.shape[1], 0.3, 2) + 0.45)
    for plot in axes.flat:
        plot.set_axis_off()
    for plot, name, response in zip(axes[0], names, responses, strict=False):
        extent = np.abs(response).max() or 1
        show(plot, response, name, cmap="RdBu_r", vmin=-extent, vmax=extent)
    show(axes[1, 0], retina.as_intensity(image), "picture", vmin=0, vmax=1)
    show(axes[1, 1], retina.combine(responses), "combination", cmap="magma")
    title = f"rank image{' with FoCal' * focal}, {code.count:,} spikes"
    show(axes[1, 2], retina.rank_image(code), title, cmap="magma", vmin=0, vmax=1)

    results = []
    for plot, share in zip(axes[2], SHARES, strict=True):
        part = code.first(share)
        picture = retina.reconstruct(part, cells=names, like=image)
        results.append(
            result := Reconstruction(share, int(part.count), *retina.quality(image, picture))
        )
        title = f"{share:.0%} of the spikes\n{result.psnr:.1f} dB, SSIM {result.ssim:.2f}"
        show(plot, picture, title, vmin=0, vmax=1)
    return figure, results
