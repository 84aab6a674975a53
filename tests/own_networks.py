"""Small Nengo networks as people write them, with what Nengo draws from a seed for weights."""

from typing import Any, NamedTuple

import nengo
import numpy as np

import foveal

SIZE = (9, 8)
PIXELS = 72
GAUSSIAN = nengo.dists.Gaussian(0.02, 0.15)


class Own(NamedTuple):
    network: nengo.Network
    input: nengo.Node
    output: Any

    def model(self, **options):
        options = {"size": SIZE, "steps": 50} | options
        return foveal.from_nengo(self.network, input=self.input, output=self.output, **options)


def at_100_hz(network, neuron, synapse=None):
    network.config[nengo.Ensemble].neuron_type = neuron
    network.config[nengo.Ensemble].max_rates = nengo.dists.Choice([100])
    network.config[nengo.Ensemble].intercepts = nengo.dists.Choice([0])
    network.config[nengo.Connection].synapse = synapse


def convolved(source, shape, filters, *, neuron=nengo.Default, **options):
    options.setdefault("init", nengo.dists.Gaussian(0.1, 0.4))
    kernel = nengo.Convolution(filters, shape, **options)
    neurons = nengo.Ensemble(kernel.size_out, 1, neuron_type=neuron).neurons
    nengo.Connection(source, neurons, transform=kernel)
    return neurons, kernel.output_shape


def read_out(source, **options):
    nengo.Connection(source, classes := nengo.Node(size_in=4), transform=GAUSSIAN, **options)
    return classes


def tutorial():
    with nengo.Network(seed=0) as network:
        at_100_hz(network, nengo.LIF(amplitude=0.01))
        pixels = nengo.Node(np.zeros(PIXELS))
        first = convolved(pixels, (*SIZE, 1), 5)
        last, _ = convolved(*first, 7, strides=(2, 2))
        return Own(network, pixels, nengo.Probe(read_out(last), synapse=0.1))


def two_branches():
    """In colour with the channels first, in sub-networks, with a synapse on every connection."""
    with nengo.Network(seed=1) as network:
        at_100_hz(network, nengo.SpikingRectifiedLinear(amplitude=0.01), 0.005)
        pixels = nengo.Node(nengo.processes.PresentInput(np.ones((2, 3 * PIXELS)), 0.1))
        classes = nengo.Node(size_in=4)
        for _ in range(2):
            with nengo.Network():
                first = convolved(pixels, (3, *SIZE), 4, kernel_size=(1, 1), channels_last=False)
                last, _ = convolved(*first, 6, padding="same", channels_last=False)
                nengo.Connection(last, classes, transform=GAUSSIAN)
        return Own(network, pixels, nengo.Probe(classes, synapse=nengo.Alpha(0.01)))


def pooled():
    """Nengo's default gains, a sparse pool into a passthrough node, and bias nodes."""
    with nengo.Network(seed=2) as network:
        network.config[nengo.Ensemble].neuron_type = nengo.LIF(amplitude=0.003)
        pixels = nengo.Node(np.zeros(PIXELS))
        first, _ = convolved(pixels, (*SIZE, 1), 4, padding="same")
        row, column, channel = np.indices((8, 8, 4)).reshape(3, -1)
        places = (row // 2 * 4 + column // 2) * 4 + channel, (row * 8 + column) * 4 + channel
        pool = nengo.Sparse((64, first.size_out), indices=np.column_stack(places), init=0.25)
        nengo.Connection(first, means := nengo.Node(size_in=64), transform=pool, synapse=None)
        last, _ = convolved(means, (4, 4, 4), 6, padding="same")
        nengo.Connection(one := nengo.Node([1]), last, transform=GAUSSIAN)
        nengo.Connection(one, first[::4], transform=np.full((72, 1), 0.1), synapse=None)
        nengo.Connection(nengo.Node([0.1, 0, -0.1, 0]), classes := read_out(last), synapse=None)
        return Own(network, pixels, classes)


def mixed_neurons():
    """Each kind of neuron, with a skip and a loop, and neurons for its output."""
    loihi = foveal.import_nengo_loihi()
    with nengo.Network(seed=3) as network:
        at_100_hz(network, loihi.LoihiSpikingRectifiedLinear(amplitude=0.01), 0.005)
        pixels = nengo.Node(np.zeros(PIXELS))
        layers = [nengo.Ensemble(PIXELS, 1, label="cells").neurons]
        nengo.Connection(pixels, layers[0], synapse=None)
        for kind in (
            loihi.LoihiLIF,
            nengo.SpikingRectifiedLinear,
            foveal.QuantizedLIF,
            nengo.LIF,
            loihi.LoihiSpikingRectifiedLinear,
        ):
            layer = nengo.Ensemble(20, 1, neuron_type=kind(amplitude=0.01), label="twin")
            nengo.Connection(layers[-1], layer.neurons, transform=nengo.dists.Gaussian(0.1, 0.2))
            layers.append(layer.neurons)
        nengo.Connection(layers[1], layers[4], transform=0.5)
        nengo.Connection(layers[2], layers[2], transform=GAUSSIAN)
        return Own(network, pixels, layers[-1][3:7])


def several_synapses():
    """What Loihi cannot take: other time constants into one layer, and synapses in a row."""
    with nengo.Network(seed=4) as network:
        at_100_hz(network, nengo.LIF(amplitude=0.01), 0.005)
        pixels = nengo.Node(np.zeros(PIXELS))
        first, second = (nengo.Ensemble(30, 1).neurons for _ in range(2))
        nengo.Connection(pixels, first, transform=GAUSSIAN, synapse=None)
        nengo.Connection(first, first, transform=GAUSSIAN, synapse=0.1)
        nengo.Connection(first, between := nengo.Node(size_in=30), synapse=0.002)
        nengo.Connection(between, second, transform=np.linspace(0, 2, 30))
        nengo.Connection(first, second, transform=GAUSSIAN, synapse=None)
        nengo.Connection(first, second, transform=GAUSSIAN, synapse=0.02)
        nengo.Connection(pixels[:4], classes := read_out(second, synapse=0.01))
        return Own(network, pixels, nengo.Probe(classes, synapse=0))


def bursting():
    """Rates of several spikes a step."""
    with nengo.Network(seed=5) as network:
        at_100_hz(network, nengo.SpikingRectifiedLinear(amplitude=1 / 3000), 0.005)
        network.config[nengo.Ensemble].max_rates = nengo.dists.Choice([3000])
        pixels = nengo.Node(np.zeros(PIXELS))
        last, _ = convolved(*convolved(pixels, (*SIZE, 1), 3), 4)
        return Own(network, pixels, read_out(last))


def images_for(model, count=3):
    rng, shape = np.random.default_rng(0), (count, *model.size_, *[3] * model.colour_)
    return np.where(rng.random(shape) < 0.2, 255, rng.integers(256, size=shape)).astype(np.uint8)


def in_bare_nengo(own, image, steps=50):
    """Each ensemble's spikes and the output, from the network itself. It is changed for that."""
    own.input.output = (
        np.moveaxis(image, 2, 0) if image.ndim == 3 else image
    ).ravel() / np.float32(255)
    with own.network:
        layers = [nengo.Probe(ensemble.neurons) for ensemble in own.network.all_ensembles]
        output = own.output if isinstance(own.output, nengo.Probe) else nengo.Probe(own.output)
    with nengo.Simulator(own.network, progress_bar=False) as simulator:
        simulator.run_steps(steps)
    return [simulator.data[probe] for probe in layers], simulator.data[output]
