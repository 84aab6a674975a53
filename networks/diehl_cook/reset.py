"""Fits the reset neurons' threshold. The median suits only small networks, and digits."""

from dataclasses import replace

import numpy as np
from foveal.hardware.fast.backend import Fast
from foveal.networks.diehl_cook.labelling import evidence, mixture
from foveal.networks.diehl_cook.network import EXCITATORY, DiehlCookNetwork
from foveal.networks.diehl_cook.neurons import REST, THRESHOLD
from foveal.networks.diehl_cook.parameters import Parameters
from foveal.networks.diehl_cook.presentation import Stimuli, respond
from foveal.networks.diehl_cook.training import COUNTED, steps_of

FIRST_CLIMB = 1.3
"""How much further from rest than the keenest trained neuron's their threshold is at first."""
RAISE = 1.08
MAX_RAISES = 30
MAX_TAKEN = 0.01


def with_fitted_reset(parameters: Parameters, familiar: Stimuli) -> Parameters:
    """Low enough to beat every trained neuron on a featureless image, if that is safe.

    It is raised until the reset neurons take at most 1% of the `familiar` stimuli.
    """
    is_reset, level = parameters.is_reset, REST - THRESHOLD
    if not is_reset.any():
        return parameters
    keenest = parameters.theta[~is_reset].min() - level
    climb = max(min(parameters.theta[is_reset][0] - level, FIRST_CLIMB * keenest), 1)
    table = mixture(parameters.labels.class_counts, is_reset)
    for raises in range(MAX_RAISES):
        theta = np.where(is_reset, level + climb * RAISE**raises, parameters.theta)
        circuit = DiehlCookNetwork(parameters.weights, theta).circuit()
        response, _ = respond(Fast(circuit, steps_of(circuit), COUNTED), familiar)
        support = evidence(response.counts[EXCITATORY], table)
        if np.mean(support.argmax(axis=1) == table.shape[1] - 1) <= MAX_TAKEN:
            break
    return replace(parameters, theta=theta)
