import json

import numpy as np
import pytest
from foveal.hardware.circuit import Record
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import foveal
from foveal import FovealError, SpikingCNN
from foveal.data.patches import photo_patches
from foveal.retina.latency import rank_spikes
from tests.hardware.test_loihi import EmulatedChip
from tests.processes import output_of


def low_latency(**settings):
    return SpikingCNN(**{"preset": "low-latency", "epochs": 2} | settings)


@pytest.fixture(scope="module")
def model(digits):
    return low_latency(steps=8).fit(digits[0].images, digits[0].labels)


@given(st.integers(1, 63), st.sampled_from([0, 0.05, 0.5]), st.integers(1, 300))
def test_cells_spike_in_the_order_of_their_ranks(steps, floor, levels):
    values = np.random.default_rng(levels).integers(levels, size=(3, 90)).astype(np.float32)
    for own, words in zip(values, rank_spikes(values, steps, floor), strict=True):
        fires = (own > 0) & (own >= np.float32(floor) * own.max())
        share = (rankdata(-own[fires], method="min") - 1) / max(fires.sum(), 1)
        assert not words[~fires].any()
        np.testing.assert_array_equal(words[fires], 1 << (share * steps + 1e-9).astype(int))


def test_each_cell_of_the_rank_code_spikes_once_and_the_strongest_first(model, digits):
    images = digits[1].images[:5]
    codes = model.encoder_(images).reshape(5, -1)
    for code, spikes in zip(codes, model.spikes(images)["input"], strict=True):
        np.testing.assert_array_equal(spikes.sum(axis=0), code > 0)
        in_order = np.argsort(-code)[: np.count_nonzero(code)]
        steps = spikes.argmax(axis=0)[in_order]
        assert (steps[0], steps[-1], np.diff(steps).min()) == (0, 3, 0)


def test_it_is_accurate_and_rejects_on_both_engines(model, digits):
    outliers = photo_patches(200, (28, 28))
    for each in foveal.compare(model, digits[1], backends="fast,loihi-fast", outliers=outliers):
        assert (each.steps, each.accuracy > 0.93, each.agreement > 0.98) == (8, True, True)
        assert (each.rejected < 0.03, each.outliers_rejected > 0.8) == (True, True)
    assert model.classify(np.zeros((1, 28, 28)))[0].reason == "silence"


def test_a_chip_that_is_never_reset_gives_the_same_answers(model, digits):
    images, (graph, steps, counted, *_) = digits[1].images[:4], model._form("loihi-chip")
    with EmulatedChip(graph, steps, Record(counts=counted)) as chip:
        streamed = [batch.answers.probabilities[0] for batch in model._batches(chip, images)]
    expected = model.predict_proba(images, backend="loihi-fast")
    np.testing.assert_allclose(streamed, expected, atol=0.02)


def test_a_higher_penalty_gives_fewer_spikes(model, digits):
    sparse = low_latency(steps=8, spike_penalty=0.5).fit(digits[0].images, digits[0].labels)
    few, usual = (foveal.evaluate(each, digits[1]) for each in (sparse, model))
    assert few.costs.spikes < 0.6 * usual.costs.spikes
    assert few.accuracy > 0.85


def test_colour_with_own_layers_and_an_own_encoder(digits):
    train, test = (part.limit(400) for part in digits)

    def tinted(part):
        colours = np.eye(3, dtype=np.uint8)[part.labels % 3, None, None]
        return part.images[..., None] * colours, part.labels % 3

    for encoder in (None, lambda images: images[:, ::2, ::2] > 0.5):
        fitted = low_latency(encoder=encoder, layers="4c3s2-p2-d16", epochs=4).fit(*tinted(train))
        assert fitted.colour_
        assert fitted.score(*tinted(test), backend="loihi-fast") > 0.95


def test_a_warm_start_stays_low_latency_and_may_take_other_steps(model, digits):
    train, test = digits[1].limit(300), digits[0].limit(300)
    tuned = SpikingCNN(warm_start=model, steps=7, epochs=1).fit(train.images, train.labels)
    assert (tuned.parameters_.steps, tuned.parameters_.input_steps) == (7, 3)
    assert tuned.score(test.images, test.labels) > 0.9


def test_a_checkpoint_of_other_steps_is_not_resumed(digits, tmp_path):
    few = digits[0].limit(300)
    low_latency(layers="4c3-p4").fit(few.images, few.labels, checkpoint=tmp_path / "run")
    with pytest.raises(FovealError, match="other settings"):
        low_latency(layers="4c3-p4", steps=9).fit(
            few.images, few.labels, checkpoint=tmp_path / "run", resume=True
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": 4}, "take 4 steps to cross"),
        ({"steps": 65}, "at most 64"),
        ({"neuron": "lif"}, "Loihi's neuron"),
        ({"tau_ref": 0.002}, "no refractory period"),
        ({"synapse": 0.005}, "no synapse"),
        ({"warm_start": "digits-small"}, "trained as rates"),
    ],
)
def test_settings_that_it_cannot_have(settings, message, digits):
    with pytest.raises(FovealError, match=message):
        low_latency(**settings).fit(digits[1].images, digits[1].labels)


def test_biases_cannot_be_added(model):
    with pytest.raises(FovealError, match="no biases"):
        model.with_parameters(biases=[bias + 1 for bias in model.parameters_.biases])


def test_it_trains_without_nengo_dl_and_beside_keras_3():
    code = """
import sys
sys.modules["nengo_dl"] = None
import tensorflow as tf
tf.keras.Model
import foveal
train, test = (part.limit(500) for part in foveal.load_dataset())
try:
    foveal.SpikingCNN().fit(train.images, train.labels)
except foveal.FovealError as error:
    print("pip install" in str(error), "low-latency" in str(error))
model = foveal.SpikingCNN(preset="low-latency", epochs=3).fit(train.images, train.labels)
print(model.score(test.images, test.labels) > 0.8)
"""
    assert output_of(code).split() == ["True"] * 3


def test_each_length_has_its_costs_and_the_report_draws_them(model, digits, run, tmp_path):
    model.save(path := tmp_path / "m.npz")
    options = ("--backends", "fast,loihi-fast", "--steps", "5,8,6", "--limit", 50)
    _, output, _ = run("compare", path, *options, "--json", "--report", tmp_path / "r.html")
    test = foveal.load_test_set(model, limit=50)
    for result in json.loads(output)["backends"]:
        assert list(result["costs_by_steps"]) == ["5", "6", "8"]
        for steps, costs in result["costs_by_steps"].items():
            layers = model.spikes(test.images, steps=int(steps), backend=result["backend"]).values()
            assert costs["spikes"] == pytest.approx(sum(each.sum() for each in layers) / 50)
            assert costs["neuron_updates"] == 11_760 * int(steps)
    assert "Accuracy against energy" in (tmp_path / "r.html").read_text(encoding="utf-8")

    results = foveal.compare(model, test, backends="fast,loihi-fast", steps=[5, 8])
    lines = foveal.figures.accuracy_against_energy(results).axes[0].lines
    for line, result in zip(lines, results, strict=True):
        assert line.get_label() == result.backend
        last = [1e6 * result.costs.energy_joules, 100 * result.accuracy]
        assert line.get_xydata()[-1].tolist() == last


@pytest.mark.parametrize(
    "encoder",
    [foveal.RankOrder(), foveal.RankOrder("midget-off,midget-on", separate=True, deskew=True)],
)
@pytest.mark.parametrize("colour", [False, True])
def test_ranking_the_responses_at_once_gives_the_rank_codes_spikes(encoder, colour):
    images = photo_patches(20, (16, 18), colour=colour)
    direct, expected = encoder._for_network(images, 5), rank_spikes(encoder(images), 5, 0)
    np.testing.assert_array_equal(direct > 0, expected > 0)
    # The rank code tells equal responses apart by their place, and spikes do not.
    assert np.all(direct <= expected)
    assert np.mean(direct != expected) < 0.005


def test_a_longer_run_changes_nothing_and_one_that_ends_too_soon_is_silent(model, digits):
    images = digits[1].images[:20]
    usual, longer = model.classify(images), model.classify(images, steps=100)
    np.testing.assert_array_equal(longer.probabilities, usual.probabilities)
    np.testing.assert_array_equal(longer.unfamiliarity, usual.unfamiliarity)
    assert set(model.classify(images, steps=4).reasons) == {"silence"}
