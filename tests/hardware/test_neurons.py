import nengo
import numpy as np
import pytest
from foveal.hardware.neurons import QuantizedLIF
from foveal.hardware.portable.compat import import_nengo_loihi
from foveal.hardware.stock.dl import import_nengo_dl

CURRENTS = np.linspace(-1, 12, 101) + 0.003


def spikes(neuron):
    with nengo.Network() as network:
        layer = nengo.Ensemble(101, 1, neuron_type=neuron, gain=np.full(101, 9), bias=CURRENTS)
        probe = nengo.Probe(layer.neurons)
    with nengo.Simulator(network, progress_bar=False) as simulator:
        simulator.run(1.0)
    return simulator.data[probe]


@pytest.mark.parametrize("constants", [{}, {"tau_rc": 0.1, "tau_ref": 0.005, "amplitude": 0.5}])
def test_it_spikes_as_nengo_loihis_neuron_and_at_its_own_rates(constants):
    neuron = QuantizedLIF(**constants)
    ours = spikes(neuron)
    np.testing.assert_array_equal(ours, spikes(import_nengo_loihi().LoihiLIF(**constants)))
    rates = neuron.rates(CURRENTS, np.ones(1), np.zeros(1)).ravel()
    np.testing.assert_allclose(ours.mean(axis=0), rates, atol=neuron.amplitude)


def test_training_uses_stepped_rates_and_a_soft_lifs_slope():
    nengo_dl = import_nengo_dl()
    import tensorflow as tf
    from foveal.hardware.stock.dl_builders import SMOOTHING, stepped_rate

    neuron, unit = QuantizedLIF(), (np.ones(1), np.zeros(1))
    tau = -1 / np.log1p(-neuron.leak(0.001))
    current = tf.constant(CURRENTS, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(current)
        rate = stepped_rate(float(tau), 2, 1000.0)(current)
    np.testing.assert_allclose(rate, neuron.rates(CURRENTS, *unit).ravel(), rtol=1e-5)

    soft = nengo_dl.SoftLIFRate(sigma=SMOOTHING * tau, tau_rc=tau / 1000)
    slope = (soft.rates(CURRENTS + 1e-4, *unit) - soft.rates(CURRENTS - 1e-4, *unit)) / 2e-4
    np.testing.assert_allclose(tape.gradient(rate, current), slope.ravel(), rtol=2e-3)
