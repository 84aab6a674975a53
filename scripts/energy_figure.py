"""Accuracy against energy, as rates and as spikes:  python scripts/energy_figure.py MNIST FOLDER

The models are kept in the folder, and only those that are missing are trained.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

import foveal

SPIKE_PENALTIES = (0.0, 0.02, 0.06, 0.2)
RATE_PENALTIES = (0.006, 0.06, 0.6)
RATE_STEPS = (20, 25, 30, 60)

source, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(exist_ok=True)
foveal.set_threads(1)


def trained(preset: str, penalty: float) -> Path:
    if not (path := folder / f"{preset}-{penalty}.npz").exists():
        foveal.train(foveal.SpikingCNN(preset=preset, spike_penalty=penalty), source, out=path)
    return path


def points(model: Path | str, steps: tuple[int, ...] | None = None) -> list[tuple[float, float]]:
    """Microjoules and per cent, at each number of steps."""
    result = foveal.evaluate(model, source, backend="loihi-fast", steps=steps)
    print(f"{model}: {result.accuracy:.2%}, {result.costs}", flush=True)
    return [
        (1e6 * result.costs_by_steps[length].energy_joules, 100 * accuracy)
        for length, accuracy in result.accuracy_by_steps.items()
    ]


figure = Figure((7.5, 4), layout="constrained")
plot = figure.subplots()
spiking = [points(trained("low-latency", penalty))[0] for penalty in SPIKE_PENALTIES]
plot.plot(*zip(*spiking, strict=True), "o-", color="C1", label="spikes, 6 steps, by penalty")
for penalty, place in zip(SPIKE_PENALTIES, spiking, strict=True):
    plot.annotate(f"{penalty:g}", place, (-4, 8), textcoords="offset points", color="C1")
plot.plot(*points("digits-rank")[0], "*", color="C3", markersize=12, label="digits-rank")
for penalty, style in zip(RATE_PENALTIES, ("s:", "o-", "^--"), strict=True):
    curve = zip(*points(trained("paper", penalty), RATE_STEPS), strict=True)
    plot.plot(*curve, style, color="C0", label=f"rates, 20 to 60 steps, penalty {penalty:g}")
plot.set(xscale="log", xlabel="estimated energy on Loihi (\u00b5J an image)", ylabel="accuracy (%)")
plot.set_xticks([10, 20, 30, 50, 100], minor=False)
plot.xaxis.set_major_formatter(ScalarFormatter())
plot.minorticks_off()
plot.set_ylim(97, 99.75)
plot.grid(alpha=0.3)
plot.legend(loc="lower right")
figure.savefig(Path(__file__).parents[1] / "docs" / "energy.png", dpi=110)
