"""``foveal demo``."""

from argparse import Namespace

import foveal
from foveal.cli.output import Result
from foveal.cli.score import side_by_side


def demo(_: Namespace) -> Result:
    cnn, backends, stdp = foveal.demo()
    lines = [
        f"Spiking CNN: {cnn.accuracy:.1%} of {cnn.n_images:,} held-out digits, as spikes",
        "",
        *side_by_side(backends),
        "",
        f"Diehl-Cook, 100 neurons: {stdp.accuracy:.1%} of the same digits; it rejects "
        f"{stdp.rejected:.1%} of them, and {stdp.outliers_rejected:.1%} of "
        f"{stdp.n_images:,} patches of photographs",
    ]
    figures = {"scnn": cnn.as_dict(), "stdp": stdp.as_dict()}
    return Result(figures | {"backends": [result.as_dict() for result in backends]}, lines)
