"""Reads a circuit as layers of neurons and the projections between them.

The engines and the Loihi mapper work from this reading. What it cannot express, it refuses.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit
from foveal.hardware.support.errors import UnsupportedError
from nengo.ensemble import Neurons


@dataclass(frozen=True, eq=False)
class Layer:
    ensemble: nengo.Ensemble
    shape: tuple[int, int, int]
    """Rows, columns and channels. A layer that no convolution touches is one pixel."""
    first: int
    """The number of its first neuron, counting through the layers in order."""

    @property
    def name(self) -> str:
        return self.ensemble.label

    @property
    def size(self) -> int:
        return self.ensemble.n_neurons

    @property
    def neurons(self) -> slice:
        return slice(self.first, self.first + self.size)

    @property
    def row_size(self) -> int:
        return self.shape[1] * self.shape[2]


class Axis(NamedTuple):
    """One spatial axis of a convolution."""

    n_in: int
    n_out: int
    width: int
    stride: int
    padding: int

    def taps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every link along the axis: its input position, output position and kernel index."""
        target, tap = np.indices((self.n_out, self.width)).reshape(2, -1)
        source = target * self.stride + tap - self.padding
        inside = (source >= 0) & (source < self.n_in)
        return source[inside], target[inside], tap[inside]


@dataclass(frozen=True, eq=False)
class Projection:
    """A connection from one layer's neurons to another's or, without `post`, to the output."""

    pre: Layer
    post: Layer | None
    weights: np.ndarray
    """A kernel (rows, columns, channels, filters), or a matrix (post, pre)."""
    axes: tuple[Axis, Axis] | None
    """For a convolution, which may leave out the last rows and columns of `pre`."""
    tau: float | None
    """The time constant of its low-pass synapse."""

    def fan_out(self) -> np.ndarray:
        """How many weights other than zero each neuron of `pre` has."""
        if self.axes is None:
            return np.count_nonzero(self.weights, axis=0)
        uses = [
            np.zeros((side, axis.width), int)
            for side, axis in zip(self.pre.shape, self.axes, strict=False)
        ]
        for used, axis in zip(uses, self.axes, strict=True):
            source, _, tap = axis.taps()
            used[source, tap] = 1
        filters = np.count_nonzero(self.weights, axis=3)
        return np.einsum("yi,xj,ijc->yxc", *uses, filters, optimize=True).ravel()


@dataclass(frozen=True)
class Graph:
    layers: tuple[Layer, ...]
    """The one that the input node drives comes first, and the others follow their sources."""
    projections: tuple[Projection, ...]

    def into(self, layer: Layer | None) -> list[Projection]:
        return [projection for projection in self.projections if projection.post is layer]

    def out_of(self, layer: Layer) -> list[Projection]:
        return [projection for projection in self.projections if projection.pre is layer]


def refuse(what: Any, reason: str) -> NoReturn:
    name = f"layer {what.label}" if isinstance(what, nengo.Ensemble) else str(what)
    raise UnsupportedError(f"{name} {reason}")


def read_graph(circuit: Circuit) -> Graph:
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

    layers: dict[Any, Layer] = {}
    first = 0
    for ensemble in _in_order(entry.post_obj.ensemble, network.all_ensembles, links):
        layers[ensemble.neurons] = Layer(ensemble, _shape(ensemble, links), first)
        first += ensemble.n_neurons
    projections = (
        _project(link, layers[link.pre_obj], layers.get(link.post_obj)) for link in links
    )
    return Graph(tuple(layers.values()), tuple(projections))


def _check_ensemble(ensemble: nengo.Ensemble) -> None:
    if not isinstance(ensemble.neuron_type, nengo.LIF | nengo.RectifiedLinear):
        refuse(ensemble, f"has {type(ensemble.neuron_type).__name__} neurons; use LIF ones")
    if ensemble.noise is not None:
        refuse(ensemble, "has noise, which this backend does not simulate")
    if not isinstance(ensemble.gain, np.ndarray) or not isinstance(ensemble.bias, np.ndarray):
        refuse(ensemble, "draws its gains and biases at random; give both as arrays")
    neuron = ensemble.neuron_type
    starts = {**neuron.state, **(neuron.initial_state or {})}.values()
    if any(np.any(np.not_equal(getattr(start, "options", start), 0)) for start in starts):
        refuse(ensemble, "does not start from rest; set its neuron type's initial_state to zeros")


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
    if isinstance(getattr(transform, "init", None), nengo.dists.Distribution):
        refuse(link, "draws its weights at random; give them as an array")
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


def _shape(ensemble: nengo.Ensemble, links: list[Any]) -> tuple[int, int, int]:
    convolutions = list(filter(_convolves, links))
    shapes = {c.transform.output_shape.shape for c in convolutions if c.post == ensemble.neurons}
    shapes |= {c.transform.input_shape.shape for c in convolutions if c.pre == ensemble.neurons}
    if len(shapes) > 1:
        refuse(ensemble, f"has different shapes in its convolutions: {sorted(shapes)}")
    return tuple(map(int, shapes.pop())) if shapes else (1, 1, ensemble.n_neurons)  # type: ignore[return-value]


def _project(link: nengo.Connection, pre: Layer, post: Layer | None) -> Projection:
    transform = link.transform
    sources = np.arange(pre.size)[link.pre_slice]
    tau = None if link.synapse is None else link.synapse.tau
    projection = Projection(pre, post, getattr(transform, "init", np.ones(())), None, tau)
    if not _convolves(link):
        given = projection.weights
        if given.ndim == 2 and link.pre is link.pre_obj:
            return projection
        matrix = np.zeros((link.size_out, pre.size))
        np.add.at(matrix.T, sources, (given if given.ndim == 2 else given * np.eye(len(matrix))).T)
        return replace(projection, weights=matrix)

    rows, columns, _ = transform.input_shape.shape
    crop = np.arange(pre.size).reshape(pre.shape)[:rows, :columns]
    if crop.shape != transform.input_shape.shape or not np.array_equal(crop.ravel(), sources):
        refuse(link, "may leave out only the last rows and columns of its source")
    return replace(projection, axes=(_axis(transform, 0), _axis(transform, 1)))


def _axis(convolution: nengo.Convolution, axis: int) -> Axis:
    n_in, n_out = convolution.input_shape.shape[axis], convolution.output_shape.shape[axis]
    width, stride = convolution.kernel_size[axis], convolution.strides[axis]
    overhang = max((n_out - 1) * stride + width - n_in, 0)
    return Axis(n_in, int(n_out), width, stride, int(overhang) // 2)
