"""The one reader from a Nengo network to a graph. What a graph cannot express, it refuses."""

from typing import Any

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit, Description
from foveal.hardware.graph import Axis, Graph, Layer, Projection, Shape, refuse
from nengo.builder import Model
from nengo.cache import NoDecoderCache
from nengo.ensemble import Neurons


def as_graph(description: Description) -> Graph:
    return description if isinstance(description, Graph) else read_graph(description)


def read_graph(circuit: Circuit) -> Graph:
    """Gains, biases, weights and initial voltages are those that Nengo's own build gives."""
    network = circuit.network
    for ensemble in network.all_ensembles:
        _check_ensemble(ensemble)
    for node in network.all_nodes:
        passes_on = node.output is None
        if node is not circuit.input and not (node is circuit.output and passes_on):
            refuse(node, "is neither the input nor a plain output node")
    if len(circuit.layers) < len(network.all_ensembles):
        refuse(network, "has layers that share a label")

    entry = _entry(circuit)
    links = [link for link in network.all_connections if link is not entry]
    for link in links:
        _check_link(link, circuit, entry.post_obj)

    built = Model(dt=circuit.dt, decoder_cache=NoDecoderCache())
    built.build(network)
    layers = {
        ensemble.neurons: _layer(ensemble, _shape(ensemble, links), built)
        for ensemble in _in_order(entry.post_obj.ensemble, network.all_ensembles, links)
    }
    projections = (
        _project(link, layers[link.pre_obj], layers.get(link.post_obj), built) for link in links
    )
    return Graph(tuple(layers.values()), tuple(projections), circuit.dt, network.label or "network")


def _check_ensemble(ensemble: nengo.Ensemble) -> None:
    neuron, name = ensemble.neuron_type, f"layer {ensemble.label}"
    if not isinstance(neuron, nengo.LIF | nengo.RectifiedLinear):
        refuse(name, f"has {type(neuron).__name__} neurons; use LIF ones")
    if ensemble.noise is not None:
        refuse(name, "has noise, which this backend does not simulate")


def _check_seeded(part: Any, given: list[Any], built: Model) -> None:
    """Without a seed, every backend would draw a network of its own."""
    fixed = (
        isinstance(each, np.ndarray) or np.size(getattr(each, "options", ())) == 1 for each in given
    )
    if not (built.seeded[part] or all(fixed)):
        refuse(part, "draws values at random; give the network a seed")


def _layer(ensemble: nengo.Ensemble, shape: Shape, built: Model) -> Layer:
    neuron, constants = ensemble.neuron_type, built.params[ensemble]
    starts = {**neuron.state, **(neuron.initial_state or {})}
    _check_seeded(ensemble, [ensemble.gain, ensemble.bias, *starts.values()], built)
    state = {name: built.sig[ensemble.neurons][name].initial_value for name in neuron.state}
    voltage = state.pop("voltage", 0.0)
    if any(values.any() for values in state.values()):
        refuse(f"layer {ensemble.label}", "starts with some of its neurons refractory")
    return Layer(ensemble.label, shape, neuron, constants.gain, constants.bias, voltage)


def _entry(circuit: Circuit) -> nengo.Connection:
    entries = [link for link in circuit.network.all_connections if link.pre_obj is circuit.input]
    if len(entries) != 1 or not (
        isinstance(entries[0].post, Neurons)
        and entries[0].pre is circuit.input
        and isinstance(entries[0].transform, nengo.transforms.NoTransform)
        and entries[0].synapse is None
        and entries[0].function is None
    ):
        refuse(circuit.input, "must drive one layer's neurons, with no transform or synapse")
    return entries[0]


def _check_link(link: nengo.Connection, circuit: Circuit, entry: Neurons) -> None:
    if type(link) is not nengo.Connection:
        refuse(link, f"is of the type {type(link).__name__}; use a plain Connection")
    if link.learning_rule_type is not None:
        refuse(link, "has a learning rule, and this backend does not simulate on-chip learning")
    to_neurons = isinstance(link.post, Neurons) and link.post != entry
    if not isinstance(link.pre_obj, Neurons) or not (to_neurons or link.post is circuit.output):
        refuse(link, "must run from neurons to all the neurons of a later layer, or to the output")
    if link.synapse is not None and type(link.synapse) is not nengo.Lowpass:
        refuse(link, f"has the synapse {link.synapse}; only Lowpass and None are supported")
    transform = link.transform
    if type(transform) not in (nengo.Dense, nengo.Convolution, nengo.transforms.NoTransform):
        refuse(link, f"has a {type(transform).__name__} transform; use Dense or Convolution")
    if _convolves(link) and not (
        transform.dimensions == 2
        and transform.channels_last
        and transform.groups == 1
        and to_neurons
    ):
        refuse(link, "must be a 2-D convolution onto neurons, channels last and without groups")


def _convolves(link: nengo.Connection) -> bool:
    return isinstance(link.transform, nengo.Convolution)


def _in_order(entry: Any, ensembles: list[Any], links: list[Any]) -> list[Any]:
    """Sources before their targets, as far as loops allow."""
    ordered, waiting = [entry], [ensemble for ensemble in ensembles if ensemble is not entry]

    def ready(ensemble: Any) -> bool:
        sources = (link.pre_obj.ensemble for link in links if link.post_obj == ensemble.neurons)
        return all(source is ensemble or source in ordered for source in sources)

    while waiting:
        ordered.append(next(filter(ready, waiting), waiting[0]))
        waiting.remove(ordered[-1])
    return ordered


def _shape(ensemble: nengo.Ensemble, links: list[Any]) -> Shape:
    convolutions = list(filter(_convolves, links))
    shapes = {c.transform.output_shape.shape for c in convolutions if c.post == ensemble.neurons}
    shapes |= {c.transform.input_shape.shape for c in convolutions if c.pre == ensemble.neurons}
    if len(shapes) > 1:
        refuse(
            f"layer {ensemble.label}", f"has different shapes in its convolutions: {sorted(shapes)}"
        )
    return tuple(map(int, shapes.pop())) if shapes else (1, 1, ensemble.n_neurons)  # type: ignore[return-value]


def _project(link: nengo.Connection, pre: Layer, post: Layer | None, built: Model) -> Projection:
    transform, sources = link.transform, np.arange(pre.size)[link.pre_slice]
    tau = None if link.synapse is None else link.synapse.tau
    weights = np.ones(())
    if link.has_weights:
        _check_seeded(link, [transform.init], built)
        weights = built.params[link].weights
    if not _convolves(link):
        if weights.ndim != 2 or link.pre is not link.pre_obj:
            given = weights if weights.ndim == 2 else weights * np.eye(link.size_out)
            weights = np.zeros((link.size_out, pre.size))
            np.add.at(weights.T, sources, given.T)
        return Projection(pre, post, weights, tau=tau)

    sides = zip(transform.input_shape.shape, transform.kernel_size, transform.strides, strict=False)
    down, across = (Axis.of(int(n), width, stride, transform.padding) for n, width, stride in sides)
    projection = Projection(pre, post, weights, (down, across), tau)
    if transform.input_shape.shape[2] != pre.shape[2] or not np.array_equal(
        projection.sources(), sources
    ):
        refuse(link, "may leave out only the last rows and columns of its source")
    return projection
