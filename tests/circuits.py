"""Small networks with random weights."""

from itertools import pairwise

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit, add_layer
from foveal.hardware.neurons import QuantizedLIF
from foveal.networks.scnn.network import running_graph
from foveal.networks.scnn.parameters import Parameters, layer_shapes

NEURON = QuantizedLIF(amplitude=0.01)


def random_cnn(shape=(12, 10, 1), filters=(3, 5), neuron="loihi", seed=0):
    rng = np.random.default_rng(seed)
    kernels = tuple(
        (rng.normal(0.1, 1, (3, 3, a, b)) / np.sqrt(a)).astype(np.float32)
        for a, b in pairwise((shape[2], *filters))
    )
    biases = tuple(rng.uniform(0.3, 1.2, n).astype(np.float32) for n in filters)
    readout = rng.normal(size=(4, np.prod(layer_shapes(shape, filters)[-1]))).astype(np.float32)
    return Parameters(shape, neuron, 3.1, kernels, biases, readout)


def cnn_graph(*arguments, **options):
    return running_graph(random_cnn(*arguments, **options))


def random_inputs(network, count, seed=0):
    rng = np.random.default_rng(seed)
    shape = (count, network.n_inputs)
    return (rng.random(shape) * (rng.random(shape) < 0.5)).astype(np.float32)


def dense_circuit(
    sizes=(20, 37, 18),
    *,
    loops=(),
    synapse=0.005,
    neuron=NEURON,
    spikes_in=False,
    scale=1.0,
    seed=0,
):
    """Layers l0, l1, ... in a chain, with further connections between the pairs in `loops`."""
    rng = np.random.default_rng(seed)
    with nengo.Network(seed=0) as network:
        source = nengo.Node(np.zeros(sizes[0]))
        if spikes_in:
            layers = [add_layer("l0", nengo.RectifiedLinear(amplitude=0.01), 1, np.zeros(sizes[0]))]
        else:
            layers = [add_layer("l0", neuron, 3.1, np.ones(sizes[0]))]
        nengo.Connection(source, layers[0].neurons, synapse=None)
        for k, size in enumerate(sizes[1:], 1):
            layers.append(add_layer(f"l{k}", neuron, 2.0, rng.uniform(0.5, 1.3, size)))
        for pre, post in [*pairwise(range(len(sizes))), *loops]:
            weights = scale * rng.normal(0.1, 1, (sizes[post], sizes[pre])) / np.sqrt(sizes[pre])
            nengo.Connection(
                layers[pre].neurons, layers[post].neurons, transform=weights, synapse=synapse
            )
        output = nengo.Node(size_in=3)
        readout = rng.normal(size=(3, sizes[-1]))
        nengo.Connection(layers[-1].neurons, output, transform=readout, synapse=None)
    return Circuit(network, source, output)
