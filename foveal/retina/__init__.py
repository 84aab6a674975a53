"""The retina, as pure functions on arrays whose last two axes are rows and columns."""

from foveal.retina.cells import CELLS, GanglionCell, combine, ganglion_responses
from foveal.retina.oriented import prewitt_edges
from foveal.retina.rank_order import RankCode, rank_image, rank_order

__all__ = [
    "CELLS",
    "GanglionCell",
    "RankCode",
    "combine",
    "ganglion_responses",
    "prewitt_edges",
    "rank_image",
    "rank_order",
]
