"""The spiking CNN on every backend, at several sizes and on more threads and images."""

import functools
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import nengo
import numpy as np
from foveal.hardware.backend import Backend
from foveal.hardware.circuit import Record
from foveal.hardware.loihi.deployment import Deployment

import foveal
from benchmarks.harness import Bench, in_rounds, rate, seconds, show, threads

STEPS = 60


def speed(model: Any, backend: str, images: np.ndarray, repeats: int = 3) -> float:
    return rate(functools.partial(model.classify, backend=backend), images, repeats)


def bare_nengo(model: Any, images: np.ndarray) -> float:
    network = model.to_nengo()
    with nengo.Simulator(network, progress_bar=False) as simulator:

        def loop(batch: np.ndarray) -> None:
            for inputs in model.encoder_(batch):
                simulator.reset()
                simulator.signals[simulator.model.sig[network.input]["out"]] = inputs.ravel()
                simulator.run_steps(STEPS)

        return rate(loop, images, 2)


def bare_nengo_dl(model: Any, images: np.ndarray) -> float:
    network = model.to_nengo()
    with foveal.import_nengo_dl().Simulator(
        network, minibatch_size=32, progress_bar=False
    ) as simulator:
        inputs = model.encoder_(images).reshape(len(images), 1, -1).repeat(STEPS, axis=1)
        return len(images) / seconds(lambda: simulator.predict(inputs, verbose=0), 1)


def bare_loihi(model: Any, images: np.ndarray) -> float:
    """One image after another with no reset, as NengoLoihi's own examples run."""
    deployment = Deployment(model._form("loihi").network, Record())
    deployment.feed.signal = model.encoder_(images).reshape(len(images), -1).repeat(STEPS, axis=0)

    def loop() -> None:
        deployment.feed.start = simulator.n_steps
        simulator.run_steps(STEPS * len(images))

    with deployment.simulator as simulator:
        return len(images) / seconds(loop, 2, warm_up=False)


def cnn(bench: Bench) -> None:
    few, many = bench.digits(16), bench.digits(1000)
    baselines = {
        "fast": "bare Nengo",
        "reference": "bare Nengo",
        "tensorflow": "NengoDL's defaults",
        "loihi": "bare NengoLoihi",
        "loihi-fast": "bare NengoLoihi",
    }
    batches = {"fast": many, "loihi-fast": many, "tensorflow": bench.digits(64)}
    model = foveal.load("digits-small")
    peers: dict[str, Callable[[], float]] = {}
    for name in ("spikingjelly", "snntorch"):
        peers |= bench.peer(name, "torch_scnn.py", 512, "--tool", name)
    ours = {
        name: functools.partial(speed, foveal.load("digits-small"), name, batches.get(name, few))
        for name in baselines
    }
    bare = {
        "bare Nengo": functools.partial(bare_nengo, model, few),
        "bare NengoLoihi": functools.partial(bare_loihi, model, few),
        "NengoDL's defaults": functools.partial(bare_nengo_dl, model, bench.digits(32)),
    }
    rates = in_rounds(peers | bare | ours, rounds=2)
    for name, value in rates.items():
        others = [baselines[name], *(peers if name == "fast" else ())] if name in ours else []
        show(name, value, "images/s", {other: rates[other] for other in others})
    show("fast, one image a call", speed(model, "fast", many[:1], 20), "images/s")


def sizes(bench: Bench) -> None:
    """Each network is trained briefly, so that it spikes as real ones do."""
    digits, photos = bench.data[0].limit(2000), bench.photos(64)
    halves = np.arange(64) // 32
    models = {
        "8,16,32 at 28x28": (foveal.load("digits-small"), bench.digits(1000)),
        "32,64,128 at 28x28": (foveal.load("digits"), bench.digits(300)),
        "5,11,23 at 28x28": (
            foveal.SpikingCNN(filters=(5, 11, 23), epochs=6).fit(digits.images, digits.labels),
            bench.digits(1000),
        ),
        "8,16,32 at 150x200": (
            foveal.SpikingCNN(preset="paper", epochs=6).fit(photos, halves),
            photos[:24],
        ),
    }
    for backend in ("fast", "loihi-fast"):
        usual: dict[str, float] = {}
        for name, (model, images) in models.items():
            loading = seconds(
                functools.partial(model.classify, images[:1], backend=backend), 1, False
            )
            per_second, labels = speed(model, backend, images), model.classes_[[0] * len(images)]
            costs = foveal.evaluate(model, images, labels, include_seen=True).costs
            each = 1e9 / per_second / (costs.neuron_updates + costs.synaptic_operations)
            usual.setdefault("the paper's", each)
            show(f"{backend}, {name}: loads in {loading:.1f} s", per_second, "images/s")
            show("  per neuron update or synaptic operation", each, "ns", usual)


def on_threads(count: int, model: Any, backend: str, images: np.ndarray) -> float:
    with threads(count):
        return speed(model, backend, images, 1)


def scaling(bench: Bench) -> None:
    # What this machine gives two threads that share nothing: two cores may be halves of one.
    values = np.random.default_rng(0).random((2, 4_000_000), np.float32)
    one = 1 / seconds(lambda: np.sort(values[0]), 10)
    with ThreadPoolExecutor(2) as pool:
        both = 2 / seconds(lambda: list(pool.map(np.sort, values)), 10)
    show("control: NumPy's sort on two threads", both, "arrays/s", {"one": one})

    for name, backend in (
        ("digits-small", "fast"),
        ("digits-small", "loihi-fast"),
        ("digits-stdp", "fast"),
    ):
        model, images = foveal.load(name), bench.digits(4000)
        measures = {
            str(n): functools.partial(on_threads, n, model, backend, images) for n in (1, 2)
        }
        rates = in_rounds(measures)
        show(f"{name} on {backend}, two threads", rates["2"], "images/s", {"one": rates["1"]})

    for name in ("digits-small", "digits-stdp"):
        model, measured = foveal.load(name), []
        for images in (bench.digits(3000), bench.digits(30_000)):
            took = len(images) / speed(model, "fast", images, 1)
            tracemalloc.start()
            answers = model.classify(images)
            kept, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            measured.append((took, (peak - kept) / 1e6))
            del answers
        (short, little), (long, much) = measured
        show(f"{name}, 30,000 images", long, "s", {"3,000": short})
        show("  working memory", much, "MB", {"3,000": little})


def run_in_batches(backend: Backend, inputs: np.ndarray) -> None:
    for start in range(0, len(inputs), backend.batch_hint):
        backend.run(inputs[start : start + backend.batch_hint])


def gpu(bench: Bench) -> None:
    if missing := foveal.backends()["cuda"]:
        print(f"  left out: {missing}")
        return
    for name in ("digits-small", "digits"):
        model, images = foveal.load(name), bench.digits(16_384)
        inputs, alone = model.encoder_(images).reshape(len(images), -1), {}
        for backend, count in (("fast", 2000), ("cuda", len(images))):
            with model._loaded(backend) as loaded:
                alone[backend] = rate(functools.partial(run_in_batches, loaded), inputs[:count])
        show(
            f"{name} on cuda, the network alone", alone["cuda"], "images/s", {"fast": alone["fast"]}
        )
        whole = {"fast": speed(model, "fast", images[:2000])}
        show(
            f"{name} on cuda, with encoding and read-out",
            speed(model, "cuda", images),
            "images/s",
            whole,
        )
