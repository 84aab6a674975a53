from dataclasses import replace

import numpy as np
import pytest
from foveal.hardware.circuit import Record
from foveal.hardware.costs import count_costs
from foveal.hardware.fast.backend import Fast
from foveal.networks.scnn.network import running_graph
from nengo.builder.transforms import conv2d

from tests.circuits import random_cnn, random_inputs


def test_costs_equal_a_count_over_binary_spikes_and_weights():
    parameters = random_cnn((11, 10, 1), (3, 5))
    pruned = parameters.kernels[1].copy()
    pruned[0, :, 1] = 0
    parameters = replace(parameters, kernels=(parameters.kernels[0], pruned))
    circuit = running_graph(parameters)
    record = Record(spikes=parameters.names, totals=True)
    response = Fast(circuit, 30, record).run(random_inputs(circuit, 4))
    first, second, third = (response.spikes[name].astype(float) for name in parameters.names)

    kernels = [1.0 * (k != 0) for k in (parameters.kernels[0], circuit.projections[1].weights)]
    operations = (
        conv2d(first.reshape(-1, 11, 10, 1), kernels[0], "SAME").sum()
        + conv2d(second.reshape(-1, 11, 10, 3)[:, :10], kernels[1], "SAME", (2, 2)).sum()
        + (third @ (circuit.projections[2].weights != 0).T).sum()
    )
    activations = np.concatenate([first, second, third], axis=2)
    costs = count_costs(circuit, response.totals, steps=4 * 30, images=4)
    assert costs.synaptic_operations == operations / 4
    assert (costs.spikes, costs.neuron_updates) == (activations.sum() / 4, activations[0].size)
    assert costs.activation_sparsity == pytest.approx(np.mean(activations == 0))
    joules = 27.1e-12 * operations / 4 + 81e-12 * activations[0].size
    assert costs.energy_joules == pytest.approx(joules)
