"""Inputs, timing and printing."""

import functools
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import foveal
from foveal.data.patches import photo_patches
from foveal.data.pictures import find_pictures, resize


@dataclass
class Bench:
    source: str
    pictures: Path | None
    peers: Path | None
    peers_python: str
    scratch: Path

    @functools.cached_property
    def data(self) -> tuple[foveal.Dataset, foveal.Dataset]:
        return foveal.load_dataset(self.source)

    def digits(self, count: int) -> np.ndarray:
        return np.resize(self.data[1].images, (count, 28, 28))

    def photos(self, count: int, size: tuple[int, int] = (150, 200)) -> np.ndarray:
        if self.pictures is None:
            return photo_patches(count, size)
        paths = list(find_pictures(self.pictures))
        chosen = np.linspace(0, len(paths) - 1, count).astype(int)
        return np.stack([resize(foveal.read_picture(paths[k]), size) for k in chosen])

    def peer(self, name: str, script: str, *arguments: object) -> dict[str, Callable[[], float]]:
        """How to measure a peer, whose rate is the last thing it prints. Empty without peers."""
        if self.peers is None:
            return {}
        return {name: lambda: float(self.run_peer(script, *arguments).split()[-1])}

    def run_peer(self, script: str, *arguments: object) -> str:
        """What it prints."""
        assert self.peers is not None
        command = map(str, (self.peers_python, self.peers / script, self.source, *arguments))
        return subprocess.run(list(command), check=True, capture_output=True, text=True).stdout


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The best of a few runs."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def rate(work: Callable[[np.ndarray], object], images: np.ndarray, repeats: int = 3) -> float:
    work(images[:1])
    return len(images) / seconds(lambda: work(images), repeats, warm_up=False)


def in_rounds(
    measures: Mapping[str, Callable[[], float]],
    rounds: int = 3,
    summary: Callable[[list[float]], float] = max,
) -> dict[str, float]:
    """A summary of each rate. They take turns, so that a busy spell does not fall on one alone."""
    results = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: summary([result[name] for result in results]) for name in measures}


def show(what: str, value: float, unit: str, against: dict[str, float] | None = None) -> None:
    ratios = ", ".join(f"{value / other:,.2f}x {name}" for name, other in (against or {}).items())
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(f"  {what:52}{number:>10} {unit:16}{ratios}".rstrip(), flush=True)


@contextmanager
def threads(count: int) -> Iterator[None]:
    foveal.set_threads(count)
    yield
    foveal.set_threads(1)
