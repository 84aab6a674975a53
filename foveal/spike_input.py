"""A rank code as an input for any Nengo network."""

from collections.abc import Callable
from typing import Any

import nengo
import numpy as np

from foveal.hardware.support.errors import check_positive
from foveal.retina.rank_order import RankCode


class RankSpikes(nengo.Process):
    """The output of a node in which each cell of one image's code spikes once, in rank order.

    The spikes are spread evenly over `duration` seconds, and each is 1 / dt high. Cells whose turns
    fall in one step spike together. The node has an output per cell type, row and column.
    """

    order = nengo.params.NdarrayParam("order", shape=("*",), dtype=int)
    duration = nengo.params.NumberParam("duration")

    def __init__(self, code: RankCode, duration: float = 0.05) -> None:
        super().__init__(default_size_in=0, default_size_out=int(np.prod(code.shape)))
        self.order = code.order[: len(code.events())]
        self.duration = check_positive("duration", duration)

    def make_step(
        self, shape_in: Any, shape_out: Any, dt: float, rng: Any, state: Any
    ) -> Callable[[float], np.ndarray]:
        n_steps = max(1, round(self.duration / dt))
        turn = np.arange(len(self.order)) * n_steps // max(len(self.order), 1)

        def step(time: float) -> np.ndarray:
            output = np.zeros(shape_out)
            output[self.order[turn == round(time / dt) - 1]] = 1 / dt
            return output

        return step
