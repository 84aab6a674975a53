"""How well a deployment fits the chip, layer by layer."""

from dataclasses import dataclass

import numpy as np
from foveal.hardware.circuit import Inputs, Record, batch_part, batch_size
from foveal.hardware.loihi.compartments import WatchedCompartment
from foveal.hardware.loihi.deployment import Deployment, Rounding
from foveal.hardware.loihi.fast import load_engine
from foveal.hardware.loihi.mapping import LIMITS, Block, Load


@dataclass(frozen=True)
class LayerFit:
    name: str
    neurons: int
    block: Block
    """The rows, columns and channels on one core."""
    cores: int
    headroom: dict[str, float]
    """The share of each resource that is free on the layer's fullest core."""
    rounding_error: float
    """The mean error of a weight, relative to its own size."""
    weights_lost: float
    """The share of them that round to zero."""
    overflows: float
    """Neurons per input in which a register overflowed."""
    mean_rate: float
    peak_rate: float
    """In Hz: over all neurons and inputs, and of the busiest neuron on any one input."""


def inspect_layers(deployment: Deployment, inputs: Inputs, steps: int) -> list[LayerFit]:
    names = tuple(layer.name for layer in deployment.blocks)
    engine = load_engine(deployment, steps, Record(counts=names), WatchedCompartment)
    counts, items = engine.run(inputs).counts, batch_size(inputs)
    overflows = np.zeros(engine.tiles.first[-1])
    for item in range(items):
        overflows += engine.final_state(batch_part(inputs, slice(item, item + 1))).overflow != 0

    seconds = steps * deployment.graph.dt
    fits = []
    for layer, block in deployment.blocks.items():
        cores = deployment.cores_of(layer.name)
        used = np.max([[used for used, _ in core.utilization().values()] for core in cores], axis=0)
        rounding = Rounding(*np.sum([deployment.rounding[core] for core in cores], axis=0))
        fit = LayerFit(
            name=layer.name,
            neurons=layer.size,
            block=block,
            cores=len(cores),
            headroom=dict(zip(Load._fields, (1 - used / LIMITS).tolist(), strict=True)),
            rounding_error=float(rounding.error / (rounding.n_weights or 1)),
            weights_lost=float(rounding.n_lost / (rounding.n_weights or 1)),
            overflows=float(overflows[deployment.graph.neurons[layer]].sum() / items),
            mean_rate=float(counts[layer.name].mean() / seconds),
            peak_rate=float(counts[layer.name].max() / seconds),
        )
        fits.append(fit)
    return fits
