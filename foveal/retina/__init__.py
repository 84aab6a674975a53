"""The retina, as pure functions on arrays whose last two axes are rows and columns."""

from foveal.retina.cells import (
    CELLS,
    NAMED_CELLS,
    OPPONENT_CELLS,
    GanglionCell,
    as_intensity,
    combine,
    ganglion_responses,
)
from foveal.retina.focal import count_cells, focal
from foveal.retina.oriented import prewitt_edges
from foveal.retina.rank_order import RankCode, rank_image, rank_order
from foveal.retina.reconstruction import quality, rank_table, reconstruct
from foveal.retina.warping import deskew

__all__ = [
    "CELLS",
    "NAMED_CELLS",
    "OPPONENT_CELLS",
    "GanglionCell",
    "RankCode",
    "as_intensity",
    "combine",
    "count_cells",
    "deskew",
    "focal",
    "ganglion_responses",
    "prewitt_edges",
    "quality",
    "rank_image",
    "rank_order",
    "rank_table",
    "reconstruct",
]
