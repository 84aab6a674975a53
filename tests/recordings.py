"""Event recordings of a bar that moves, in Tonic's form and as N-MNIST's files."""

import numpy as np

TONIC = np.dtype([("x", int), ("y", int), ("t", int), ("p", int)])
SENSOR = (10, 14)
CLASSES = ("down", "left", "right")


def moving_bar(direction, rng):
    """Left and right leave the same events at each pixel, so only their times tell them apart."""
    events = np.zeros(600, TONIC)
    progress = np.sort(rng.random(len(events)))
    events["t"], events["p"] = 50_000 * progress, rng.integers(2, size=len(events))
    progress = 1 - progress if direction == "left" else progress
    for axis, side in zip("yx", SENSOR, strict=True):
        moves = (axis == "y") == (direction == "down")
        place = progress + rng.normal(0, 0.04, len(events)) if moves else rng.random(len(events))
        events[axis] = np.clip(place * side, 0, side - 1)
    return events


def moving_bars(count, seed=0):
    rng, labels = np.random.default_rng(seed), np.resize(CLASSES, count)
    return [moving_bar(label, rng) for label in labels], labels


def n_mnist_bytes(events):
    words = (x << 32 | y << 24 | p << 23 | t for x, y, t, p in events.tolist())
    return b"".join(word.to_bytes(5, "big") for word in words)


def write_folders(folder, recordings, labels, suffix):
    for number, (events, label) in enumerate(zip(recordings, labels, strict=True)):
        (path := folder / label / f"{number:03}{suffix}").parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".npy":
            np.save(path, events)
        else:
            path.write_bytes(n_mnist_bytes(events))
    return folder
