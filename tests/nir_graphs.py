"""Random NIR graphs, and a plain reading of NIR's equations to hold the product to."""

from graphlib import TopologicalSorter

import nir
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

DT = 1e-4


def chain(shape, *nodes, back=(), skip=()):
    """Nodes n0, n1, ... in a row. `back` and `skip` add a node between two of those."""
    named = {"input": nir.Input(np.array(shape))} | {f"n{k}": node for k, node in enumerate(nodes)}
    named["output"] = nir.Output(np.array([1]))
    edges = list(zip(named, list(named)[1:], strict=False))
    for kind, branches in (("back", back), ("skip", skip)):
        for number, (pre, node, post) in enumerate(branches):
            named[name := f"{kind}{number}"] = node
            edges += [(f"n{pre}", name), (name, f"n{post}")]
    return nir.NIRGraph(dict(sorted(named.items())), edges[::-1], {}, type_check=False)


def conv(rng, channels, filters, side=3, stride=1, padding=0, dilation=1, groups=1):
    weight = rng.normal(0.3, 1, (filters, channels // groups, side, side)) / side
    return nir.Conv2d(None, weight, stride, padding, dilation, groups, rng.normal(0, 0.1, filters))


def affine(rng, n_in, n_out):
    return nir.Affine(rng.normal(0.1, 2, (n_out, n_in)) / n_in**0.5, rng.normal(0, 0.1, n_out))


def pool(kind, side=2, stride=2, padding=0):
    return kind(*(np.array([each, each]) for each in (side, stride, padding)))


def lif(shape=()):
    return nir.LIF(*(np.full(shape, each) for each in (4 * DT, 2.0, 0.0, 1.0, 0.0)))


def integrating(shape=()):
    return nir.IF(*(np.full(shape, each) for each in (0.5 / DT, 1.0, 0.0)))


def flatten():
    return nir.Flatten(None, start_dim=0)


def convolutional(rng):
    """Odd sizes, both pools, and padding that Nengo's convolutions do not have."""
    return chain(
        (1, 13, 12),
        *(conv(rng, 1, 4, 5, padding=1), lif(), pool(nir.AvgPool2d)),
        *(conv(rng, 4, 6, padding=1), integrating((6, 5, 5)), pool(nir.SumPool2d)),
        *(flatten(), affine(rng, 24, 4)),
    )


def branching(rng):
    """In colour, with strides, groups, dilation, a scale and a skip."""
    return chain(
        (3, 10, 11),
        *(conv(rng, 3, 4, stride=2, padding=1), lif()),
        *(conv(rng, 4, 4, padding="same", dilation=2, groups=2), lif()),
        *(pool(nir.AvgPool2d, 3, 1, 1), conv(rng, 4, 3, padding=1), lif(), flatten()),
        *(nir.Linear(rng.normal(0.06, 0.1, (4, 90))), lif(4)),
        skip=[(1, nir.Scale(rng.random((4, 1, 1))), 3)],
    )


def recurrent(rng):
    """Two layers that loop, and a leaky integrator as the output."""
    constants = (3 * DT, 5 * DT, 5.0, 0.0, 1.0, 0.0, 1.5)
    cuba = nir.CubaLIF(*(np.full(20, each) for each in constants))
    return chain(
        (36,),
        *(affine(rng, 36, 30), lif(30), affine(rng, 30, 20), cuba, affine(rng, 20, 4)),
        nir.LI(rng.uniform(2, 9, 4) * DT, rng.uniform(1, 2, 4), rng.normal(0, 0.1, 4)),
        back=[(1, nir.Linear(rng.normal(0, 0.2, (30, 30))), 1), (3, affine(rng, 20, 20), 3)],
    )


def varied(rng):
    """Constants of their own for each neuron, rest away from the reset, and an integrator."""

    def constants(size, *bounds):
        return (rng.uniform(*each, size) for each in bounds)

    voltages = ((-0.2, 0.3), (0.5, 1.5), (-0.5, 0.2))
    return chain(
        (1, 36),
        affine(rng, 36, 30),
        nir.LIF(*constants(30, (2 * DT, 9 * DT), (1, 5), *voltages)),
        affine(rng, 30, 20),
        nir.CubaLIF(*constants(20, (DT, 5 * DT), (2 * DT, 9 * DT), (1, 5), *voltages, (1, 3))),
        nir.Linear(rng.normal(size=(4, 20))),
        nir.I(rng.uniform(1, 2, 4) / DT),
    )


def _windows(values, sides, stride, padding, dilation=1):
    reach = (np.array(sides) - 1) * dilation + 1
    top, left = reach // 2 if isinstance(padding, str) else padding
    padded = np.pad(values, [(0, 0), (top, top), (left, left)])
    windows = sliding_window_view(padded, tuple(reach), (1, 2))
    return windows[:, :: stride[0], :: stride[1], ::dilation, ::dilation]


def _step(node, given, state):
    kind = type(node).__name__
    if kind == "Conv2d":
        sizes = node.weight.shape[2:], node.stride, node.padding, node.dilation[0]
        parts = (np.split(each, node.groups) for each in (_windows(given, *sizes), node.weight))
        sums = [np.einsum("cyxij,fcij->fyx", *pair) for pair in zip(*parts, strict=True)]
        return np.concatenate(sums) + node.bias[:, None, None]
    if kind.endswith("Pool2d"):
        windows = _windows(given, node.kernel_size, node.stride, node.padding)
        return (np.sum if kind == "SumPool2d" else np.mean)(windows, axis=(3, 4))
    if kind in ("Linear", "Affine"):
        return node.weight @ given.ravel() + getattr(node, "bias", 0)
    if kind in ("Input", "Output", "Flatten", "Scale"):
        return given.ravel() if kind == "Flatten" else given * getattr(node, "scale", 1)
    voltage = state.get("v", getattr(node, "v_leak", 0))
    if kind == "CubaLIF":
        current = state.get("i", 0)
        given = state["i"] = current + DT / node.tau_syn * (node.w_in * given - current)
    if kind in ("I", "IF"):
        voltage = voltage + DT * node.r * given
    else:
        tau = node.tau_mem if kind == "CubaLIF" else node.tau
        voltage = voltage + DT / tau * (node.v_leak - voltage + node.r * given)
    spiked = voltage > getattr(node, "v_threshold", np.inf)
    state["v"] = np.where(spiked, getattr(node, "v_reset", 0), voltage)
    return voltage if kind in ("I", "LI") else spiked.astype(float)


def plain_run(graph, signal):
    """What each node puts out at each step. An edge that closes a loop is heard a step later."""
    edges, path, looping = list(graph.edges), [], set()

    def walk(name):
        path.append(name)
        for pre, post in edges:
            if pre == name and post in path:
                looping.add((path[-2], name))
            elif pre == name:
                walk(post)
        path.pop()

    walk("input")
    sources = {name: [pre for pre, post in edges if post == name] for name in graph.nodes}
    ahead = {name: [k for k in each if (k, name) not in looping] for name, each in sources.items()}
    states, outputs = ({name: kind() for name in graph.nodes} for kind in (dict, list))
    for step, values in enumerate(signal):
        for name in TopologicalSorter(ahead).static_order():
            node, heard = graph.nodes[name], [outputs[pre][step] for pre in ahead[name]]
            for pre in set(sources[name]) - set(ahead[name]):
                heard.append(outputs[pre][step - 1] if step else np.zeros(node.weight.shape[1]))
            outputs[name].append(_step(node, sum(heard) if heard else values, states[name]))
    return {name: np.reshape(each, (len(signal), -1)) for name, each in outputs.items()}
