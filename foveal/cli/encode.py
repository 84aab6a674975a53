"""``foveal encode``."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from foveal.cli.output import Result, table
from foveal.data.arrays import check_size
from foveal.data.outputs import (
    SHEET,
    SHEET_MARK,
    check_output,
    replacing,
)
from foveal.data.pictures import read_picture, resize
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.progress import log
from foveal.report.sheet import encoding_sheet
from foveal.retina import CELLS

MAX_PIXELS = 300 * 400
FORMATS: dict[str, dict[str, Any]] = {
    **{name: {"metadata": {"Creator": SHEET_MARK}} for name in ("png", "pdf", "svg")},
    **{name: {"pil_kwargs": {"comment": SHEET_MARK}} for name in ("jpg", "jpeg")},
}
"""For each, how Matplotlib is told to mark the file."""


def encode(options: Namespace) -> Result:
    out = check_output(options.out, SHEET, inputs=[options.picture])
    if (kind := out.suffix.lower()[1:] or "png") not in FORMATS:
        raise FovealError(f"cannot write {out}: its name must end in .{', .'.join(FORMATS)}")
    image = read_picture(Path(options.picture))
    if options.size is not None:
        image = resize(image, check_size(options.size))
    elif image.size > MAX_PIXELS:
        rows, columns = np.ceil(np.multiply(image.shape, (MAX_PIXELS / image.size) ** 0.5)).astype(
            int
        )
        log.info("scaling the picture to %dx%d; --size sets another size", rows, columns)
        image = resize(image, (rows, columns))
    cells = options.cells or tuple(CELLS)
    figure, results = encoding_sheet(image, cells=cells, focal=options.focal, keep=options.keep)
    with replacing(out, SHEET) as stream:
        figure.savefig(stream, format=kind, dpi=110, **FORMATS[kind])

    rows_ = [
        (f"{r.share:.0%}", f"{r.n_spikes:,}", f"{r.psnr:.1f}", f"{r.ssim:.3f}") for r in results
    ]
    lines = [*table([("share", "spikes", "PSNR (dB)", "SSIM"), *rows_]), f"saved {options.out}"]
    # A flat picture comes back exactly, and JSON has no infinity.
    figures = [r._asdict() | {"psnr": r.psnr if np.isfinite(r.psnr) else None} for r in results]
    return Result({"out": options.out, "reconstructions": figures}, lines)
