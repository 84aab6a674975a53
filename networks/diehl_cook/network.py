"""The network with conductances: input spikes, plastic excitation and lateral inhibition."""

import nengo
import numpy as np
from foveal.hardware.circuit import Circuit
from foveal.hardware.portable.writing import add_layer
from foveal.networks.diehl_cook.neurons import INITIAL_THETA, ConductanceLIF, InhibitoryConnection
from foveal.networks.diehl_cook.stdp import TripletSTDP

DT = 0.0005
INHIBITION = 17.0
EXCITATORY = "excitatory"


class DiehlCookNetwork(nengo.Network):
    """Every input excites every neuron, and each neuron's spike inhibits all the others.

    Parameters
    ----------
    weights : (neurons, inputs)
    theta : each neuron's threshold offset, in mV
    rule : how the weights learn. With None, the thresholds are frozen too.
    neuron : constants for the neurons other than the defaults of `ConductanceLIF`

    Attributes
    ----------
    input : the node for input spikes, each 1 / dt high
    excitatory : the ensemble
    feed : the connection that holds the weights
    """

    def __init__(
        self,
        weights: np.ndarray,
        theta: np.ndarray | float = INITIAL_THETA,
        rule: TripletSTDP | None = None,
        inhibition: float = INHIBITION,
        **neuron: float,
    ) -> None:
        super().__init__(label="Diehl-Cook", seed=0)
        n_neurons, n_inputs = weights.shape
        initial_state = {"theta": np.broadcast_to(theta, n_neurons).copy()}
        kind = ConductanceLIF(**neuron, adaptive=rule is not None, initial_state=initial_state)
        with self:
            self.input = nengo.Node(np.zeros(n_inputs), label="spikes")
            # A learning rule needs neurons at both ends, so these pass the input spikes on.
            relay = add_layer("input", nengo.RectifiedLinear(), 1, np.zeros(n_inputs))
            nengo.Connection(self.input, relay.neurons, synapse=None)
            self.excitatory = add_layer(EXCITATORY, kind, 1, np.zeros(n_neurons))
            neurons = self.excitatory.neurons
            self.feed = nengo.Connection(
                relay.neurons, neurons, transform=weights, synapse=None, learning_rule_type=rule
            )
            # All spikes less a neuron's own: the matrix for that would grow with the square.
            total, ones = nengo.Node(size_in=1, label="all spikes"), np.ones((1, n_neurons))
            nengo.Connection(neurons, total, transform=ones, synapse=None)
            InhibitoryConnection(total, neurons, transform=inhibition * ones.T, synapse=None)
            self.own = InhibitoryConnection(neurons, neurons, transform=-inhibition, synapse=None)

    def fan_outs(self) -> dict[str, np.ndarray]:
        weights = self.feed.transform.init
        rivals = np.full(len(weights), len(weights) - 1)
        return {"input": np.count_nonzero(weights, axis=0), EXCITATORY: rivals}

    def circuit(self) -> Circuit:
        memory = {"weights": (self.feed, "weights"), "theta": (self.excitatory.neurons, "theta")}
        return Circuit(
            self, self.input, dt=DT, memory=memory if self.feed.learning_rule_type else {}
        )
