"""Small networks with random weights."""

from itertools import pairwise

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit
from foveal.hardware.neurons import QuantizedLIF
from foveal.hardware.portable.writing import add_layer
from foveal.networks.scnn.initial import initial_parameters
from foveal.networks.scnn.layers import depth, from_filters, stages
from foveal.networks.scnn.network import running_graph
from foveal.networks.scnn.parameters import Parameters
from foveal.networks.scnn.recipe import Recipe
from hypothesis import strategies as st

NEURON = QuantizedLIF(amplitude=0.01)


def random_cnn(shape=(12, 10, 1), layers=(3, 5), neuron="loihi", seed=0):
    """`layers` is their text, or the filters of the paper's pattern."""
    rng = np.random.default_rng(seed)
    layers = layers if isinstance(layers, str) else from_filters(layers)
    *hidden, last = stages(layers, shape, 4)
    kernels = tuple(
        (rng.normal(0.1, 1, size) * 3 / np.sqrt(np.prod(size[:3]))).astype(np.float32)
        for size in (stage.kernel_shape for stage in hidden)
    )
    biases = tuple(rng.uniform(0.3, 1.2, stage.filters).astype(np.float32) for stage in hidden)
    readout = rng.normal(size=(4, np.prod(last.pooled))).astype(np.float32)
    return Parameters(shape, layers, neuron, 3.1, kernels, biases, readout)


@st.composite
def random_cnns(draw):
    """Any sizes, channels and layers that leave at least a pixel."""
    shape = draw(st.tuples(st.integers(5, 24), st.integers(5, 24), st.integers(1, 4)))
    side, words = min(shape[:2]), []
    for _ in range(draw(st.integers(1, 5))):
        if side > 1 and draw(st.booleans()):
            words.append(f"p{(pool := draw(st.integers(2, min(side, 4))))}")
            side //= pool
        else:
            filters, size, stride = (draw(st.integers(1, most)) for most in (20, 5, 3))
            words.append(f"{filters}c{size}s{stride}")
            side = -(-side // stride)
    least = int(all(word[0] == "p" for word in words))
    words += [f"d{n}" for n in draw(st.lists(st.integers(1, 40), min_size=least, max_size=2))]
    neuron, seed = draw(st.sampled_from(["loihi", "lif"])), draw(st.integers(0, 1000))
    return random_cnn(shape, "-".join(words), neuron, seed)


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


def random_spike_cnn(shape=(12, 10, 2), layers="3c3-p2-5c3-p2", input_steps=5):
    """A low-latency network, and the words of three inputs that may spike at any of its steps."""
    rng, delays = np.random.default_rng(0), depth(layers) + 1
    words = rng.integers(2**input_steps, size=(3, *shape)) * (rng.random((3, *shape)) < 0.5)
    constants = {"neuron": "loihi", "tau_ref": 0, "synapse": 0}
    constants |= {"takes_spikes": True, "steps": input_steps + delays, "settling": delays}
    return initial_parameters(words, 4, layers, Recipe(), rng, **constants), words
