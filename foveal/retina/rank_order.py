"""The rank-order code: each cell fires at most once, and only the order carries information."""

from dataclasses import dataclass

import numpy as np

FLOOR = 0.05
"""Responses under this share of an image's largest do not fire. Ranking would amplify them."""
ROUNDING = 1e-4
"""Responses under this are what rounding leaves of a flat image."""


@dataclass(frozen=True)
class RankCode:
    """The cells that fired, earliest first."""

    order: np.ndarray
    """(..., spikes): indices into the flattened `shape`, and -1 after an image's last spike."""
    values: np.ndarray
    """(..., spikes): the response behind each spike, and 0 after the last."""
    shape: tuple[int, int, int]
    """Cell types, rows and columns."""

    @property
    def count(self) -> np.ndarray:
        """How many cells fired for each image."""
        return np.count_nonzero(self.order >= 0, axis=-1)


def rank_order(responses: np.ndarray, *, floor: float = FLOOR) -> RankCode:
    """Rank responses (..., cell types, rows, columns), keeping at most rows x columns of them.

    Equal responses fire in the order of cell type, then row, then column.

    Reference: Van Rullen and Thorpe (2001), as used by Gupta and Bhattacharya, section II-B.
    """
    n_types, rows, columns = responses.shape[-3:]
    values = responses.reshape(*responses.shape[:-3], n_types * rows * columns).astype(np.float32)
    fires = values >= np.maximum(floor * values.max(axis=-1, keepdims=True), ROUNDING)
    values[~fires] = 0

    # Positive floats order as their bits do, so one plain sort settles both rank and ties.
    keys = (~values.view(np.uint32)).astype(np.uint64) << 32
    keys |= np.arange(values.shape[-1], dtype=np.uint64)
    keys.sort(axis=-1)
    keys = keys[..., : min(np.count_nonzero(fires, axis=-1).max(initial=0), rows * columns)]
    ranked = (~(keys >> 32).astype(np.uint32)).view(np.float32)
    order = np.where(ranked > 0, keys.astype(np.int32), -1)
    return RankCode(order, ranked, (n_types, rows, columns))


def rank_image(code: RankCode) -> np.ndarray:
    """Images (..., rows, columns) that hold 1 - rank / spikes where a cell fired, and 0 elsewhere.

    Where several cell types fired at one pixel, the earliest counts.
    """
    batch, n_spikes = code.order.shape[:-1], code.order.shape[-1]
    order = code.order.reshape(int(np.prod(batch)), n_spikes)
    count = np.maximum(code.count, 1).reshape(-1, 1).astype(np.float32)
    # The padding's index, -1, lands in a spare last column.
    weights = np.zeros((len(order), np.prod(code.shape) + 1), np.float32)
    np.put_along_axis(weights, order, 1 - np.arange(n_spikes, dtype=np.float32) / count, axis=1)
    return weights[:, :-1].reshape(*batch, *code.shape).max(axis=-3)
