import json
import os
from pathlib import Path

import nengo
import nir
import numpy as np
import pytest
from foveal.hardware.exchange.nir_writing import write_nir
from foveal.hardware.inputs import trains_from_words
from foveal.hardware.stock.reference import Reference
from foveal.networks.scnn.network import running_graph
from PIL import Image

import foveal
from foveal import FovealError
from tests import nir_graphs, own_networks
from tests.circuits import random_spike_cnn
from tests.nir_graphs import DT, affine, chain, conv, flatten, lif, plain_run
from tests.own_networks import images_for
from tests.recordings import SENSOR, moving_bars, write_folders

STEPS = 20
STYLES = ["convolutional", "branching", "recurrent", "varied"]


def random_graph(style):
    return getattr(nir_graphs, style)(np.random.default_rng(0))


def constant(image, steps=STEPS):
    return [
        (np.moveaxis(image, 2, 0) if image.ndim == 3 else image[None]) / np.float32(255)
    ] * steps


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("backend", ["fast", "reference", "tensorflow"])
def test_spikes_and_output_follow_nirs_equations(style, backend):
    model = foveal.from_nir(graph := random_graph(style), dt=DT, steps=STEPS)
    images = images_for(model)
    expected = plain_run(graph, constant(images[1]))
    for name, spikes in model.spikes(images, backend=backend).items():
        assert 0.02 < expected[name].mean() < 0.9
        np.testing.assert_array_equal(spikes[1], expected[name])
    np.testing.assert_allclose(
        model.traces(images, backend=backend)[1], expected["output"], atol=1e-3
    )
    assert model.predict(images, backend=backend)[1] == expected["output"].sum(axis=0).argmax()


@pytest.mark.parametrize("style", STYLES[:3])
def test_loihi_gives_each_layers_spikes_at_nirs_steps(style):
    images = images_for(model := foveal.from_nir(random_graph(style), dt=DT, steps=STEPS))
    ours, stock = (model.spikes(images, backend=name) for name in ("loihi-fast", "loihi"))
    np.testing.assert_equal(ours, stock)
    # Rounding moves a few spikes, and each that moves takes its neuron's later ones with it.
    for name, spikes in model.spikes(images).items():
        assert np.mean(ours[name][:, :5] == spikes[:, :5]) > 0.95


@pytest.mark.parametrize("style", STYLES)
def test_an_exported_graph_spikes_as_the_one_that_was_read(style, tmp_path):
    model = foveal.from_nir(graph := random_graph(style), dt=DT, steps=STEPS, classes=list("wxyz"))
    model.save(tmp_path / "saved.npz")
    foveal.export(tmp_path / "saved.npz", path := tmp_path / "again.nir")
    images, written = images_for(model), nir.read(path)
    expected, again = (plain_run(each, constant(images[0])) for each in (graph, written))
    np.testing.assert_allclose(again["output"], expected["output"], atol=1e-3)
    np.testing.assert_array_equal(foveal.load(path).predict(images), model.predict(images))


@pytest.mark.parametrize(
    "layers", ["3c3-p2-5c3-p2", "4c2-p2-4c4s2-d9", "4c3s2-3c5-p3-d8-d5", "p2-6c1"]
)
def test_a_low_latency_network_is_exported_exactly(layers):
    parameters, words = random_spike_cnn((13, 10, 2), layers)
    graph = running_graph(parameters)
    written, latency = write_nir(graph)
    written.infer_types()
    written.check_types()
    expected = Reference(graph, parameters.steps).run(trains_from_words(words, 64)).output[0]
    signal = [np.moveaxis(words[0] >> step & 1, 2, 0) for step in range(parameters.input_steps)]
    assert (latency, expected.any()) == (parameters.settling, True)
    np.testing.assert_allclose(plain_run(written, signal)["output"], expected[latency:], atol=1e-3)


def test_the_shipped_model_goes_out_and_comes_back(tmp_path, digits, run):
    status, output, _ = run("export", "digits-rank", "--out", path := tmp_path / "digits.nir")
    metadata, model = nir.read(path).metadata, foveal.load("digits-rank")
    assert (status, metadata["dt"], metadata["steps"]) == (0, DT, 2)
    assert "rank-order spikes" in metadata["input"]
    assert metadata["input"] in output
    images = digits[1].images[:200]
    np.testing.assert_array_equal(foveal.load(path).predict(images), model.predict(images))
    signal = model.spikes(images[:1], layers="input")["input"][0, :2].reshape(2, 1, 28, 28)
    answer = plain_run(nir.read(path), signal)["output"].sum(axis=0).argmax()
    assert answer == model.predict(images[:1])[0]
    assert run("export", "digits-rank", "--out", path)[0] == 0


def test_events_are_counted_in_bins(tmp_path):
    rng = np.random.default_rng(0)
    graph = chain((2, *SENSOR), conv(rng, 2, 3), lif(), flatten(), affine(rng, 3 * 8 * 12, 3))
    model, (recordings, labels) = foveal.from_nir(graph, dt=DT, steps=70), moving_bars(3)
    events, frames = recordings[1], np.zeros((70, 2, *SENSOR))
    step = np.minimum((events["t"] - events["t"][0]) * 70 // np.ptp(events["t"]), 69)
    np.add.at(frames, (step, events["p"], events["y"], events["x"]), 1)
    expected = plain_run(graph, frames)["output"]
    assert frames.max() > 1
    for backend in ("fast", "reference"):
        np.testing.assert_allclose(
            model.traces(recordings, backend=backend)[1], expected, atol=1e-3
        )
    np.testing.assert_allclose(model.respond(frames[None])[0], expected, atol=1e-3)
    ours, stock = (model.spikes(recordings, backend=name) for name in ("loihi-fast", "loihi"))
    np.testing.assert_equal(ours, stock)
    foveal.export(model, tmp_path / "events.nir")
    found = foveal.predict(
        tmp_path / "events.nir", write_folders(tmp_path, recordings, labels, ".npy")
    )
    assert [each.answer.label for each in found] == list(model.predict(recordings))


def test_a_network_that_learned_from_normalised_images(tmp_path):
    def normalised(images):
        return (images - 0.5) / 0.3

    model = foveal.from_nir(graph := random_graph("convolutional"), dt=DT, encoder=normalised)
    model.save(tmp_path / "own.npz")
    images, opened = images_for(model), foveal.load(tmp_path / "own.npz", encoder=normalised)
    expected = plain_run(graph, list(map(normalised, constant(images[0], 32))))["output"]
    np.testing.assert_allclose(opened.traces(images)[0], expected, atol=1e-3)
    foveal.export(model, tmp_path / "own.nir")
    with pytest.raises(FovealError, match="takes the encoder normalised, and a file holds no code"):
        foveal.load(tmp_path / "own.nir")


def test_a_graph_inside_a_graph_is_read():
    rng = np.random.default_rng(0)
    first, loop, last = affine(rng, 16, 9), affine(rng, 9, 9), affine(rng, 9, 3)
    nested = chain((16,), first, chain((9,), lif(9), back=[(0, loop, 0)]), last)
    images = images_for(model := foveal.from_nir(nested, dt=DT, steps=STEPS))
    expected = plain_run(
        chain((16,), first, lif(9), last, back=[(1, loop, 1)]), constant(images[0])
    )
    np.testing.assert_array_equal(model.spikes(images)["n1.n0"][0], expected["n1"])


@pytest.fixture
def digit_file(tmp_path):
    rng = np.random.default_rng(0)
    first = conv(rng, 1, 3, 5, stride=3)
    first.input_shape = (28, 28)
    nodes = (
        first,
        lif((3, 8, 8)),
        conv(rng, 3, 4),
        lif((4, 6, 6)),
        nir.Flatten(np.array([4, 6, 6])),
    )
    nodes[2].input_shape = (8, 8)
    nir.write(tmp_path / "net.NIR", chain((1, 1, 28, 28), *nodes, affine(rng, 144, 10)))
    return tmp_path / "net.NIR"


def test_a_nir_file_is_a_model_for_every_command(digit_file, run, refused, tmp_path, digits):
    assert "--dt, or dt= in Python. snnTorch and SpikingJelly use 0.0001" in refused(
        "evaluate", digit_file
    )
    given = (digit_file, "--dt", DT, "--steps", 6, "--json")
    Image.fromarray(digits[1].images[0]).save(picture := tmp_path / "digit.png")
    model = foveal.from_nir(digit_file, dt=DT, steps=6)

    def result(command, *options):
        status, output, errors = run(command, *given, *options)
        assert status == 0, errors
        return json.loads(output)

    scored = result("evaluate", "--report", tmp_path / "report.html")
    assert scored["accuracy"] == model.score(digits[1].images, digits[1].labels)
    compared = result("compare", "--limit", 5, "--backends", "fast,loihi-fast")["backends"]
    assert [each["steps"] for each in compared] == [6, 6]
    assert [layer["name"] for layer in result("deploy")["layers"]] == ["clock", "n3"]
    assert result("predict", picture)[0]["label"] == str(model.predict(digits[1].images[:1])[0])
    assert result("export", "--out", tmp_path / "again.nir")["steps"] == 6
    assert "dt is for a .nir file" in refused("evaluate", "digits", "--dt", DT)
    assert "also uses it" in refused("export", *given, "--out", digit_file)
    assert "not a NIR file from foveal" in refused("export", "digits-rank", "--out", digit_file)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (nir.Delay(np.ones(4)), r"'n1' \(Delay\) is of a type that foveal does not read"),
        (nir.Threshold(np.ones(4)), r"'n1' \(Threshold\)"),
        (nir.LI(*np.ones((3, 4))), r"'n1' \(LI\) is read only as the one node before the output"),
        (nir.LIF(*np.full((4, 4), DT / 2)), "time step 0.0001 is longer than its time constant"),
        (nir.IF(*np.ones((3, 4))), "threshold must lie above its reset"),
        (nir.IF(np.full(4, np.nan), np.ones(4)), "NaN"),
        (nir.Linear(np.ones((4, 5))), r"'n1' \(Linear\) cannot be read.*shape \(4, 5\)"),
        (lif(5), r"'n1' \(LIF\) cannot be read"),
        (nir_graphs.pool(nir.SumPool2d), "needs channels, rows and columns"),
    ],
)
def test_other_nodes_are_refused_by_name(node, message):
    with pytest.raises(FovealError, match=message):
        foveal.from_nir(chain((9,), nir.Linear(np.ones((4, 9))), node, lif(4)), dt=DT)


def test_a_graph_that_would_not_fit_in_memory_is_refused_at_once():
    wide = conv(np.random.default_rng(0), 1, 4096)
    with pytest.raises(FovealError, match=r"'n0' \(Conv2d\).*its output.*make it smaller"):
        foveal.from_nir(chain((1, 4096, 4096), wide, lif()), dt=DT)


def test_files_that_are_no_nir(digit_file, tmp_path):
    content = digit_file.read_bytes()
    for damaged in (b"", b"text", content[: len(content) // 2]):
        digit_file.write_bytes(damaged)
        with pytest.raises(FovealError, match="is damaged, or no graph"):
            foveal.load(digit_file, dt=DT)
    with pytest.raises(FovealError, match="there is no NIR file"):
        foveal.load(tmp_path / "absent.nir")


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lambda: "digits-small", "has a refractory period"),
        (lambda: "digits-stdp", "conductances"),
        (lambda: own_networks.bursting().model(), "resets by subtraction"),
        (lambda: own_networks.mixed_neurons().model(), "has a lower bound on its voltage"),
    ],
)
def test_what_nir_cannot_express_is_refused_with_the_way_out(model, reason, tmp_path):
    with pytest.raises(FovealError, match=f"NIR cannot express.*{reason}.*preset low-latency"):
        foveal.export(model(), tmp_path / "never.nir")
    assert not list(tmp_path.iterdir())


def nengo_without_limits(bias):
    neuron = foveal.QuantizedLIF(tau_ref=0, min_voltage=-np.inf, amplitude=0.01)
    with nengo.Network(seed=0) as network:
        pixels = nengo.Node(np.zeros(own_networks.PIXELS))
        first, second = (
            nengo.Ensemble(
                size, 1, neuron_type=neuron, gain=np.full(size, 9), bias=np.full(size, b)
            )
            for size, b in ((own_networks.PIXELS, 0.5), (20, bias))
        )
        nengo.Connection(pixels, first.neurons, synapse=None)
        nengo.Connection(first.neurons, second.neurons, transform=own_networks.GAUSSIAN)
        classes = own_networks.read_out(second.neurons, synapse=None)
    return own_networks.Own(network, pixels, classes).model()


def test_a_nengo_network_is_exported_unless_a_delay_would_matter(tmp_path):
    images = images_for(model := nengo_without_limits(bias=0))
    assert foveal.export(model, tmp_path / "own.nir").steps == 49
    output = plain_run(nir.read(tmp_path / "own.nir"), constant(images[0], 49))["output"]
    assert output.any()
    np.testing.assert_allclose(output, model.traces(images)[0, 1:], atol=1e-3)
    with pytest.raises(FovealError, match="bias that acts before its delayed input"):
        foveal.export(nengo_without_limits(bias=0.5), tmp_path / "own.nir")


@pytest.mark.skipif("NIR_EXAMPLES" not in os.environ, reason="needs the NIR paper's files")
def test_the_nir_papers_neuron_spikes_at_the_recorded_steps():
    folder = Path(os.environ["NIR_EXAMPLES"])
    given, _, recorded = np.loadtxt(folder / "lif_norse.csv", delimiter=",").T
    model = foveal.from_nir(folder / "lif_norse.nir", dt=DT)
    for backend in ("fast", "reference", "loihi-fast", "loihi"):
        spikes = model.respond(given[None, :, None], backend=backend)
        np.testing.assert_array_equal(spikes.ravel(), recorded)
