"""``foveal encode``."""

import math
from argparse import Namespace

import foveal
from foveal.cli.output import Result, pick, table


def encode(options: Namespace) -> Result:
    results = foveal.encode(
        options.picture, **pick(options, "out", "cells", "focal", "keep", "size", "grey")
    )
    rows = [
        (f"{r.share:.0%}", f"{r.n_spikes:,}", f"{r.psnr:.1f}", f"{r.ssim:.3f}") for r in results
    ]
    lines = [*table([("share", "spikes", "PSNR (dB)", "SSIM"), *rows]), f"saved {options.out}"]
    # A flat picture comes back exactly, and JSON has no infinity.
    figures = [r._asdict() | {"psnr": r.psnr if math.isfinite(r.psnr) else None} for r in results]
    return Result({"out": options.out, "reconstructions": figures}, lines)
