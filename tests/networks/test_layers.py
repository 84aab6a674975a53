from dataclasses import replace

import numpy as np
import pytest
from foveal.hardware import get_backend
from foveal.hardware.circuit import Record
from foveal.hardware.loihi.mapping import CORES_PER_CHIP, count_cores, map_layers
from foveal.networks.scnn.layers import spell, stages
from foveal.networks.scnn.network import running_graph
from hypothesis import example, given, settings

from foveal import FovealError, load
from tests.circuits import cnn_graph, random_cnn, random_cnns, random_inputs


def test_layers_give_names_and_shapes():
    found = stages(spell("32C3 - 32c3s1-P2-64c3S2-d128-d16"), (28, 30, 3), 10)
    assert [(stage.name, stage.kernel_shape, stage.shape) for stage in found] == [
        ("conv1", (3, 3, 3, 32), (28, 30, 32)),
        ("conv2", (3, 3, 32, 32), (28, 30, 32)),
        ("conv3", (3, 3, 32, 64), (7, 8, 64)),
        ("dense1", (7, 8, 64, 128), (1, 1, 128)),
        ("dense2", (1, 1, 128, 16), (1, 1, 16)),
        ("readout", (1, 1, 16, 10), (1, 1, 10)),
    ]
    assert spell("32C3 - 32c3s1-P2-64c3S2") == "32c3-32c3-p2-64c3s2"


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("", "'' is not a layer"),
        ("16c3,p2", "'16c3,p2' is not a layer.*join them with -"),
        ("16c3--p2", "'' is not a layer"),
        ("0c3", "'0c3' is not a layer"),
        ("16c3s0", "is not a layer"),
        ("16c3-mp2", "'mp2' is not a layer"),
        ("p2-p2", "have no neurons"),
        ("d10-p2", "p2 cannot follow d10"),
        ("8c3s2-p4-8c3-p4", "at least 31x31, not 28x30"),
        ("-".join(["1c1"] * 101), "at most 100"),
        ((8, 16), "must be text"),
    ],
)
def test_impossible_layers_are_explained(layers, message):
    with pytest.raises(FovealError, match=message):
        stages(layers, (28, 30, 1), 10)


@settings(max_examples=20)
@given(random_cnns())
@example(random_cnn((13, 11, 3), "p2-6c3s2-p2-5c2-d9"))
@example(replace(random_cnn((9, 9, 3), "6c3-p2-5c3"), input_synapse=0.012))
@example(random_cnn((24, 24, 1), "12c3-p2-20c3s2-d70-d8"))
def test_any_layers_spike_alike_on_our_engines_and_the_stock_simulators(parameters):
    graph = running_graph(parameters)
    inputs, record = random_inputs(graph, 1), Record(spikes=parameters.names)
    responses = []
    for name in ("fast", "reference", "loihi-fast", "loihi"):
        with get_backend(name)(graph, 40, record) as backend:
            responses.append(backend.run(inputs))
    fast, reference, loihi_fast, loihi = responses
    assert reference.spikes["input"].any()
    for name, spikes in reference.spikes.items():
        assert np.sum(fast.spikes[name] != spikes) <= 0.01 * spikes.sum()
    np.testing.assert_equal(loihi_fast.spikes, loihi.spikes)
    np.testing.assert_allclose(loihi_fast.output, loihi.output, atol=1e-3)
    # The chip rounds and lags, but it must be running the same network.
    first = parameters.names[1]
    counts = [each.spikes[first].sum(axis=1) for each in (loihi, reference)]
    assert np.abs(counts[0] - counts[1]).mean() < 0.5


@pytest.mark.parametrize(
    "layers",
    ["32c3-32c3-p2-64c3s2-d128", "16c3-p2-32c3-p2-d256-d64", "16c5-p2-64c3-p4-d512", "d300"],
)
def test_usual_layers_fit_on_one_chip(layers):
    blocks = map_layers(cnn_graph((32, 32, 7), layers))
    assert sum(count_cores(*each) for each in blocks.items()) <= CORES_PER_CHIP


def test_the_shipped_colour_model_fits_on_one_chip():
    own = load("objects").parameters_
    blocks = map_layers(running_graph(own))
    assert sum(count_cores(*each) for each in blocks.items()) <= CORES_PER_CHIP
    assert own.steps <= 150
