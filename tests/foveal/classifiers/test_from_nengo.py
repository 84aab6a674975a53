import pickle
import warnings

import nengo
import numpy as np
import pytest
from foveal.hardware.circuit import Record
from foveal.hardware.loihi.deployment import Deployment
from foveal.hardware.loihi.mapping import core_load

import foveal
from foveal import FovealError
from tests import own_networks
from tests.foveal.classifiers.test_model_file import rewritten
from tests.own_networks import GAUSSIAN, PIXELS, SIZE, Own, images_for, in_bare_nengo

FOR_LOIHI = ["tutorial", "two_branches", "pooled", "mixed_neurons", "bursting"]
STYLES = [*FOR_LOIHI, "several_synapses"]


def written(style):
    return getattr(own_networks, style)()


@pytest.mark.parametrize("style", STYLES)
def test_fast_and_a_saved_model_spike_as_the_network_does_in_nengo(style, tmp_path):
    own = written(style)
    images = images_for(model := own.model())
    model.save(tmp_path / "own.npz")
    opened = foveal.load(tmp_path / "own.npz")
    layers, output = in_bare_nengo(own, images[2])
    assert style != "bursting" or layers[0].max() > 2 * layers[0][layers[0] > 0].min()
    for each, backend in ((model, "fast"), (model, "reference"), (opened, "reference")):
        spikes = each.spikes(images, backend=backend)
        for name, expected in zip(model.spikes(images[:1]), layers, strict=True):
            assert expected.any()
            np.testing.assert_array_equal(spikes[name][2], expected > 0)
        np.testing.assert_allclose(each.traces(images, backend=backend)[2], output, atol=1e-3)
        assert each.predict(images, backend=backend)[2] == output.sum(axis=0).argmax()
    np.testing.assert_array_equal(opened.predict_proba(images), model.predict_proba(images))


@pytest.mark.parametrize("style", FOR_LOIHI)
def test_loihi_fast_equals_loihi_with_no_block_shape_given(style):
    images = images_for(model := written(style).model(), 2)
    ours, stock = (model.spikes(images, backend=name) for name in ("loihi-fast", "loihi"))
    np.testing.assert_equal(ours, stock)
    stock_output = model.traces(images, backend="loihi")
    np.testing.assert_allclose(model.traces(images, backend="loihi-fast"), stock_output, atol=1e-3)
    # Loihi rounds, delays and resets in its own way, but it must be the same neurons that fire.
    # That cannot hold for rates above a spike a step, which Loihi does not have.
    for name, spikes in model.spikes(images).items() if style != "bursting" else ():
        assert np.corrcoef(spikes.sum(axis=1).ravel(), ours[name].sum(axis=1).ravel())[0, 1] > 0.8


@pytest.mark.parametrize("style", ["two_branches", "mixed_neurons"])
def test_tensorflow_runs_it_too(style):
    foveal.import_nengo_dl()
    images = images_for(model := written(style).model()) // 2
    _, result = foveal.compare(model, images, [0, 1, 2], backends="reference,tensorflow")
    assert max(result.difference_by_layer.values()) < 0.01


def with_default_gains(amplitude):
    with nengo.Network(seed=0) as network:
        network.config[nengo.Ensemble].neuron_type = nengo.LIF(amplitude=amplitude)
        pixels = nengo.Node(np.zeros(400))
        last, _ = own_networks.convolved(*own_networks.convolved(pixels, (20, 20, 1), 6), 9)
        return Own(network, pixels, own_networks.read_out(last)).model(size=None)


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # NengoLoihi leaves its hosts open
def test_weights_beyond_loihis_integers_are_refused():
    with pytest.raises(FovealError, match=r"do not fit the chip's integers.*It runs on fast"):
        with_default_gains(amplitude=10).predict(np.zeros((1, 20, 20)), backend="loihi-fast")


def test_the_mapper_counts_a_kernel_that_cannot_be_shared():
    deployment = Deployment(with_default_gains(amplitude=0.003).parameters_.graph, Record())
    with deployment.simulator:
        ((layer, _),), cores = deployment.blocks.items(), deployment.cores_of("layer2")
        built = np.max([[used for used, _ in core.utilization().values()] for core in cores], 0)
    expected = np.array(core_load(deployment.graph, layer, deployment.blocks))
    assert len(cores) == deployment.cores > 1
    assert np.all((built <= expected) & (built >= 0.75 * expected))


def keras_model():
    foveal.import_nengo_dl()
    import tensorflow as tf

    tf.keras.utils.set_random_seed(0)
    layers, biases = tf.keras.layers, {"bias_initializer": "random_uniform"}
    return tf, [
        layers.Conv2D(4, 3, padding="same", **biases),
        layers.AveragePooling2D(),
        layers.Conv2D(6, 3, padding="same", **biases),
        layers.Flatten(),
        layers.Dense(4, **biases),
    ]


def test_what_the_converter_makes_is_the_keras_model():
    tf, (first, pool, second, flatten, dense) = keras_model()
    pixels = tf.keras.Input((*SIZE, 1))
    first.activation = second.activation = tf.nn.relu
    keras = tf.keras.Model(pixels, dense(flatten(second(pool(first(pixels))))))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        converter = foveal.import_nengo_dl().Converter(
            keras,
            swap_activations={tf.nn.relu: nengo.SpikingRectifiedLinear()},
            scale_firing_rates=500,
            synapse=0.005,
        )
    own = Own(converter.net, converter.inputs[pixels], converter.outputs[keras.output])
    images = images_for(model := own.model(size=None, steps=400))
    assert (model.size_, converter.net.seed) == (SIZE, None)
    means = model.traces(images)[:, 50:].mean(axis=1)
    np.testing.assert_allclose(means, keras(images[..., None] / 255), atol=0.01)
    assert all(link.axes for link in model.parameters_.graph.projections if link.post)
    for pair in ("reference,fast", "loihi,loihi-fast"):
        _, ours = foveal.compare(model, images, [0, 1, 2], backends=pair, steps=40)
        assert max(ours.difference_by_layer.values()) < 0.001


def test_keras_layers_in_tensor_nodes_are_read():
    nengo_dl, (_, (first, pool, second, _, dense)) = foveal.import_nengo_dl(), keras_model()
    with nengo.Network(seed=0) as network:
        own_networks.at_100_hz(network, neuron := nengo.LIF(amplitude=0.01))
        pixels = nengo.Node(np.zeros(PIXELS))
        values = nengo_dl.Layer(neuron)(nengo_dl.Layer(first)(pixels, shape_in=(*SIZE, 1)))
        values = nengo_dl.Layer(pool)(values, shape_in=(*SIZE, 4))
        values = nengo_dl.Layer(neuron)(nengo_dl.Layer(second)(values, shape_in=(4, 4, 4)))
        own = Own(network, pixels, nengo.Probe(nengo_dl.Layer(dense)(values)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with nengo_dl.Simulator(network, minibatch_size=3, progress_bar=False) as simulator:
            images = images_for(model := own.model(size=None))
            expected = simulator.predict(images.reshape(3, 1, -1).repeat(50, 1) / 255)[own.output]
    for backend in ("fast", "reference", "tensorflow"):
        np.testing.assert_allclose(model.traces(images, backend=backend), expected, atol=1e-3)


def test_the_users_network_is_never_changed_and_later_changes_do_not_reach_the_model(tmp_path):
    own = written("tutorial")
    own.network.seed = None
    before = pickle.dumps(own.network)
    images = images_for(model := own.model(classes=list("abcd"), settling=10))
    results = foveal.compare(
        model, images, list("abc"), backends="fast,reference,loihi-fast", report=tmp_path / "r.html"
    )
    assert (results[1].agreement, results[1].costs) == (1, results[0].costs)
    assert foveal.deploy(model, images).cores == 1
    assert pickle.dumps(own.network) == before
    assert "imported from</dt><dd>Nengo" in (tmp_path / "r.html").read_text()
    own.network.ensembles[0].intercepts = nengo.dists.Choice([0.5])
    scores = model.traces(images, backend="reference")[:, 10:].sum(axis=1)
    np.testing.assert_array_equal(model.predict(images), np.array(list("abcd"))[scores.argmax(1)])
    assert model.transform(images).shape == (3, 3 * 2 * 7)
    assert model.classify(0 * images)[0].reason == "silence"


def test_an_encoder_gives_the_input():
    own = written("tutorial")
    model, encoder = own.model(encoder="dog"), foveal.DoG()
    images = images_for(model)
    expected = own.model(encoder=lambda images: encoder(images)).predict_proba(images)
    np.testing.assert_array_equal(model.predict_proba(images), expected)
    assert not np.array_equal(own.model().predict_proba(images), expected)


def with_part(add):
    own = written("tutorial")
    with own.network:
        add(*own.network.ensembles)
    return own


BEYOND_THE_ENGINES = {
    "is decoded": lambda first, second: nengo.Connection(first, second),
    "is decoded or encoded": lambda first, _: nengo.Connection(
        first, nengo.Ensemble(1, 1, neuron_type=nengo.Direct())
    ),
    "'clock'.* runs Python code": lambda *_: nengo.Node(np.sin, label="clock"),
    "layer2 has noise": lambda _, last: setattr(last, "noise", nengo.processes.WhiteNoise(seed=0)),
    "has a learning rule": lambda first, second: nengo.Connection(
        first.neurons, second.neurons, transform=GAUSSIAN, learning_rule_type=nengo.Oja()
    ),
    "layer1 has AdaptiveLIF": lambda first, _: setattr(first, "neuron_type", nengo.AdaptiveLIF()),
}


@pytest.mark.parametrize("reason", BEYOND_THE_ENGINES)
def test_a_refusal_names_the_object_and_the_backends_that_can_run_it(reason, tmp_path):
    images = images_for(model := with_part(BEYOND_THE_ENGINES[reason]).model(steps=20))
    for backend in ("fast", "loihi"):
        with pytest.raises(FovealError, match=f"{reason}.*It runs on reference, tensorflow$"):
            model.classify(images, backend=backend)
    with pytest.raises(FovealError, match=f"model file cannot hold.*{reason}"):
        model.save(tmp_path / "own.npz")
    assert foveal.evaluate(model, images, [0, 1, 2], backend="reference").costs.spikes > 0


def test_a_network_too_large_for_a_graph_still_runs_on_nengo():
    def add(*_):
        wide = [nengo.Ensemble(10**6, 1, eval_points=[[0]]).neurons for _ in range(2)]
        nengo.Connection(*wide, transform=nengo.Sparse((10**6, 10**6), indices=[[3, 5]]))

    with pytest.raises(FovealError, match=r"a matrix of weights.*It runs on reference"):
        with_part(add).model()._form("fast")


def test_compare_runs_the_backends_that_can(tmp_path):
    images = images_for(model := with_part(BEYOND_THE_ENGINES["is decoded"]).model(steps=20))
    results = foveal.compare(model, images, [0, 1, 2], report=tmp_path / "report.html")
    assert [result.backend for result in results] == ["reference", "tensorflow"]
    with pytest.raises(FovealError, match=r"several synapses in a row.*runs on fast, reference"):
        foveal.deploy(written("several_synapses").model(), images)


def test_a_network_that_nengo_cannot_build():
    own = with_part(lambda first, _: setattr(first, "intercepts", nengo.dists.Choice([2])))
    with pytest.raises(FovealError, match=r"Nengo cannot build the network.*intercepts"):
        own.model()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (9, 9)}, "takes 9x8x1 values, and the encoder pixels makes 9x9x1"),
        ({"size": (8, 9)}, "takes 9x8x1 values"),
        ({"classes": "abcd"}, "4 different names"),
        ({"classes": [1, 2, 2, 3]}, "4 different names"),
        ({"settling": 50}, "settling must be a whole number from 0 to 49"),
        ({"steps": 10**6}, "steps must be"),
        ({"preparation": "digit"}, "28x28"),
        ({"dt": 0}, "dt must be"),
    ],
)
def test_settings_that_do_not_fit(options, message):
    with pytest.raises(FovealError, match=message):
        written("tutorial").model(**options)


def test_ends_that_are_not_the_networks():
    own, other = written("tutorial"), written("tutorial")
    with pytest.raises(FovealError, match="input must be a node of the network"):
        own._replace(input=other.input).model()
    with pytest.raises(FovealError, match="output must be a probe, node or neurons of the network"):
        own._replace(output=other.output).model()
    with own.network, pytest.raises(FovealError, match="must record its target's output"):
        own._replace(output=nengo.Probe(own.network.ensembles[1].neurons, "voltage")).model()
    with pytest.raises(FovealError, match=r"foveal\.from_nengo"):
        foveal.compare(own.network, np.zeros((1, *SIZE)), [0])
    with pytest.raises(FovealError, match="trains a SpikingCNN or a DiehlCook"):
        foveal.train(own.model(), "sample", out="never.npz")


@pytest.mark.parametrize(
    "change",
    [
        lambda header, _: header["network"]["graph"]["layers"][1].update(shape=[70, 6, 5]),
        lambda header, _: header["network"]["graph"]["projections"][1]["axes"][0].insert(0, 99),
        lambda header, _: header["network"]["graph"]["projections"][1].update(pre=0),
        lambda header, _: header["network"]["graph"]["projections"][1].update(post=0),
        lambda header, _: header["network"]["graph"]["layers"][2].update(neuron="Direct"),
        lambda _, arrays: arrays["network.graph.projections.1.weights"].fill(np.inf),
        lambda _, arrays: arrays.update(classes=np.arange(3)),
    ],
)
def test_a_damaged_graph_never_reaches_the_kernel(change, tmp_path):
    written("tutorial").model().save(tmp_path / "own.npz")
    with pytest.raises(FovealError, match="damaged"):
        foveal.load(rewritten(tmp_path / "own.npz", tmp_path / "changed.npz", change))
