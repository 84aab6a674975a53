"""Networks that are trained as spikes, against SpikingJelly at four steps."""

import functools
import re
import time
from collections.abc import Callable

import numpy as np

import foveal
from benchmarks.harness import Bench, in_rounds, rate, seconds, show
from foveal.data.events import random_recordings

PEER = "torch_few_steps.py"
PEER_STEPS, DELAYS = 4, 4


def inference(bench: Bench) -> None:
    images = bench.digits(10_000)

    def ours(classify: Callable[[np.ndarray], object]) -> float:
        classify(images[:1000])  # the peer also warms up on one batch
        return len(images) / seconds(lambda: classify(images), 1, warm_up=False)

    measures = {
        name: functools.partial(
            ours, functools.partial(foveal.load("digits-rank").classify, backend=name)
        )
        for name in ("fast", "loihi-fast")
    }
    peer = bench.peer("SpikingJelly", PEER, "--steps", PEER_STEPS)
    rates = in_rounds(measures | peer, 9, np.median)
    for name, value in rates.items():
        others = {other: rates[other] for other in peer if name in measures}
        show(f"digits-rank on {name}" if name in measures else name, value, "images/s", others)
    show("one image a call", rate(foveal.load("digits-rank").classify, images[:1], 20), "images/s")


def training(bench: Bench) -> None:
    """Ours is the whole of `fit`, and the peer's only its loop. Both are per second of CPU."""
    train = bench.data[0]

    def ours() -> float:
        model = foveal.SpikingCNN(
            preset="low-latency", steps=PEER_STEPS + DELAYS, epochs=1, batch_size=64
        )
        started = time.process_time()
        model.fit(train.images, train.labels)
        return model.training_["n_images"] / (time.process_time() - started)

    def theirs() -> float:
        printed = bench.run_peer(PEER, "--steps", PEER_STEPS, "--epochs", 1)
        return float(re.findall(r"training: (\d+)", printed)[0])

    peer = {"SpikingJelly": theirs} if bench.peers else {}
    rates = in_rounds({"ours": ours} | peer, 3, np.median)
    show(f"an epoch, with {PEER_STEPS} steps of input", rates.pop("ours"), "images/s", rates)


def events(bench: Bench) -> None:
    """The recordings are noise with an event a pixel, which makes more spikes than scenes do."""
    for sensor, count in (((34, 34), 400), ((128, 128), 100)):
        recordings = random_recordings(count, sensor)
        model = foveal.SpikingCNN(epochs=2).fit(recordings, np.arange(count) % 2)
        name = "{}x{}".format(*sensor)
        show(f"{name}, training", model.training_["images_per_second"], "recordings/s")
        show(f"{name}, on fast", rate(model.classify, recordings), "recordings/s")
