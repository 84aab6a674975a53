"""From spike counts to classes."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array


def mixture(class_counts: np.ndarray, is_reset: np.ndarray) -> np.ndarray:
    """Maier et al.: a spike speaks for each class as often as that class made its neuron fire."""
    shares = class_counts / np.maximum(class_counts.sum(axis=1, keepdims=True), 1)
    return np.column_stack([shares * ~is_reset[:, None], is_reset])


def vote(class_counts: np.ndarray, is_reset: np.ndarray) -> np.ndarray:
    """Diehl and Cook: a neuron has one class, and a class has the mean count of its neurons."""
    n_classes = class_counts.shape[1]
    favourite = np.where(is_reset, n_classes, class_counts.argmax(axis=1))
    members = np.eye(n_classes + 1)[favourite] * (is_reset | class_counts.any(axis=1))[:, None]
    return members / np.maximum(members.sum(axis=0), 1)


READOUTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "mixture": mixture,
    "vote": vote,
}
"""Each gives what a spike of each neuron adds to each class and, last, to "none of them"."""


def evidence(counts: np.ndarray, table: np.ndarray) -> np.ndarray:
    """``counts @ table``. Few neurons fire, and sparse sums round alike in any batch."""
    return csr_array(counts) @ table


def tally(counts: np.ndarray, targets: np.ndarray, n_classes: int) -> np.ndarray:
    """(neurons, classes): the spikes that the images of each class drew."""
    return csr_array(counts).T @ np.eye(n_classes, dtype=np.int64)[targets]
