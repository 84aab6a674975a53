"""What training needs from whoever keeps its progress."""

from collections.abc import Callable

import numpy as np

State = dict[str, np.ndarray]


class Checkpoint:
    """This one keeps nothing."""

    def restore(self) -> State | None:
        """The state to go on from, if any."""
        return None

    def offer(self, position: int, state: Callable[[], State], *, last: bool = False) -> None:
        """A moment at which `state` may be taken, after `position` steps of training."""
