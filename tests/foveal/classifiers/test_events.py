import json
import sys

import numpy as np
import pytest
from numpy.lib import recfunctions
from PIL import Image

import foveal
from foveal import FovealError, SpikingCNN
from tests.recordings import SENSOR, TONIC, moving_bars, n_mnist_bytes, write_folders

QUICK = {"layers": "6c3-p2-8c3", "epochs": 8, "steps": 8}


@pytest.fixture(scope="module")
def model():
    return SpikingCNN(**QUICK).fit(*moving_bars(90))


@pytest.fixture(scope="module")
def fresh():
    return moving_bars(30, seed=1)


def changed(events, **fields):
    columns = {name: events[name] for name in events.dtype.names} | fields
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


@pytest.mark.parametrize("backend", ["fast", "loihi-fast", "reference"])
def test_it_learns_what_only_time_tells(model, fresh, backend):
    assert (model.size_, model.parameters_.steps) == (SENSOR, 8)
    assert model.score(*fresh, backend=backend) > 0.9


def test_a_recording_is_spread_over_equal_bins_with_a_channel_for_each_polarity(model, fresh):
    events = fresh[0][0]
    places = np.column_stack([events[name] for name in "tyxp"])
    limits = [(events["t"].min(), events["t"].max()), (0, SENSOR[0]), (0, SENSOR[1]), (0, 2)]
    expected = np.histogramdd(places, (5, *SENSOR, 2), limits)[0] > 0
    (spikes,) = model.spikes(events, layers="input")["input"]
    np.testing.assert_array_equal(spikes[:5], expected.reshape(5, -1))
    assert not spikes[5:].any()


@pytest.mark.parametrize(
    "form",
    [
        lambda e: np.random.default_rng(0).permutation(e),
        lambda e: e[::-1],
        lambda e: changed(e, p=2 * e["p"] - 1),
        lambda e: changed(e, p=e["p"] > 0, x=e["x"].astype(np.uint8), y=e["y"].astype(">f4")),
        lambda e: changed(e, t=(e["t"] + 1_700_000_000_000_000).astype(np.uint64)),
        lambda e: changed(e, t=e["t"] / 2**20),
        lambda e: changed(e, other=e["x"])[["p", "other", "t", "y", "x"]],
    ],
)
def test_every_form_of_a_recording_gives_the_same_answer(model, fresh, form):
    recordings = fresh[0][:6]
    given = model.predict_proba([form(events) for events in recordings])
    np.testing.assert_array_equal(given, model.predict_proba(recordings))


def test_recordings_without_events_are_rejected(model, fresh):
    events = fresh[0][0]
    answers = model.classify([events[:0], events, events[:1], changed(events, t=0 * events["t"])])
    assert answers.reasons[:2].tolist() == ["silence", ""]
    assert answers.rejected[2:].all()


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda e: changed(e, x=e["x"] + 1), "recording 1: .* x=14 lies off a sensor of 10x14"),
        (lambda e: changed(e, y=e["y"] - 1), "y=-1 lies off"),
        (lambda e: changed(e, x=e["x"] + 2**16), "x=65549 lies off"),
        (lambda e: changed(e, x=e["x"] / 2), "whole pixels"),
        (lambda e: changed(e, t=e["t"] * np.nan), "NaN"),
        (lambda e: changed(e, p=e["p"] + 1), "polarities"),
        (lambda e: e[["x", "t", "p"]], "fields x, y, t, p, and not x, t, p"),
        (recfunctions.structured_to_unstructured, "structured array"),
    ],
)
def test_impossible_recordings_are_errors(model, fresh, form, message):
    with pytest.raises(FovealError, match=message):
        model.classify([fresh[0][0], form(fresh[0][1])])


def test_events_and_images_are_not_mixed_up(model, fresh, digits):
    for attempt, message in (
        (lambda: model.classify(digits[1].images), "takes event recordings"),
        (lambda: foveal.evaluate(model), "takes event recordings"),
        (lambda: foveal.load("digits-small").classify(fresh[0]), "takes images"),
        (lambda: foveal.DiehlCook().fit(*fresh), "only the CNN"),
        (lambda: SpikingCNN("dog").fit(*fresh), "spikes already"),
        (lambda: SpikingCNN(preset="paper").fit(*fresh), "spikes already"),
        (lambda: SpikingCNN().fit(*fresh, validation=digits[1]), "both be images, or both events"),
        (lambda: SpikingCNN(warm_start=model).fit(*fresh, size=(20, 20)), "10x14 images, not 20"),
        (lambda: SpikingCNN().fit(*fresh, size=(8, 8)), "off a sensor of 8x8"),
    ):
        with pytest.raises(FovealError, match=message):
            attempt()


def test_seen_recordings_are_known_in_any_order(model, fresh):
    seen = [events[::-1] for events in moving_bars(4)[0]]
    assert model.has_seen(seen + fresh[0][:2]).tolist() == [True] * 4 + [False] * 2


def test_a_saved_model_goes_on_learning_and_is_recalibrated(model, fresh, tmp_path):
    model.save(tmp_path / "m.npz")
    loaded = foveal.load(tmp_path / "m.npz")
    np.testing.assert_array_equal(loaded.predict_proba(fresh[0]), model.predict_proba(fresh[0]))
    assert loaded.recalibrate(*moving_bars(90)).score(*fresh) > 0.9
    tuned = SpikingCNN(warm_start=tmp_path / "m.npz", epochs=1).fit(*moving_bars(30, seed=2))
    assert tuned.score(*fresh) > 0.9


@pytest.mark.parametrize("suffix", [".npy", ".bin"])
def test_folders_hold_the_recordings_that_were_written(fresh, suffix, tmp_path):
    write_folders(tmp_path / "Train", *moving_bars(6), suffix)
    write_folders(tmp_path / "Test", *fresh, suffix)
    (tmp_path / "README.txt").write_text("notes")
    train, test = foveal.load_dataset(tmp_path)
    order = np.argsort(fresh[1], kind="stable")
    assert (len(train), test.labels.tolist()) == (6, fresh[1][order].tolist())
    for events, index in zip(test.images, order, strict=True):
        assert all(np.array_equal(events[name], fresh[0][index][name]) for name in "xytp")


def test_a_clock_event_in_a_bin_file_only_moves_the_time(model, tmp_path):
    events = np.array([(1, 2, 10, 1), (0, 240, 0, 0), (3, 4, 20, 0)], TONIC)
    (tmp_path / "one.bin").write_bytes(n_mnist_bytes(events))
    assert model.prepare(tmp_path / "one.bin")[0]["t"].tolist() == [10, 8212]


def test_the_commands_take_recordings_without_nengo_dl(fresh, run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nengo_dl", None)
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path / "data" / "train", *moving_bars(90), ".bin")
    write_folders(tmp_path / "data" / "test", *fresh, ".npy")
    options = [each for name, value in QUICK.items() for each in (f"--{name}", value)]
    options += ["--size", "12x16", "--report", "report.html"]
    assert run("train", "scnn", "--data", "data", "--out", "m.npz", *options)[0] == 0
    assert foveal.load("m.npz").size_ == (12, 16)
    scores = json.loads(run("evaluate", "m.npz", "--data", "data", "--json")[1])
    assert (scores["n_images"], scores["accuracy"] > 0.9) == (30, True)
    assert json.loads(run("deploy", "m.npz", "--json")[1])["cores"] == 3


def test_predict_answers_for_each_file_that_it_can(model, fresh, tmp_path):
    events = fresh[0][1]
    np.save(tmp_path / "a.npy", events)
    (tmp_path / "b.bin").write_bytes(b"")
    (tmp_path / "c.bin").write_bytes(n_mnist_bytes(events)[:-1])
    np.save(tmp_path / "d.npy", changed(events, y=events["y"] + 5))
    (tmp_path / "e.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-9])
    paths = [tmp_path, tmp_path / "f.aedat4"]
    good, empty, *bad = foveal.predict(model, paths, prepared=tmp_path / "shown")
    assert (good.answer.label, empty.answer.reason) == ("left", "silence")
    assert foveal.read_picture(good.prepared).shape == SENSOR
    for each, cause in zip(bad, ("truncated", "y=14 lies off", "damaged", "Tonic"), strict=True):
        assert cause in each.error


def test_scoring_skips_a_damaged_file_and_stops_at_another_sensor(model, fresh, tmp_path):
    write_folders(tmp_path, *fresh, ".npy")
    (tmp_path / "left" / "cut.npy").write_bytes(b"\x93NUMPY")
    assert foveal.evaluate(model, tmp_path).n_images == 30
    np.save(tmp_path / "left" / "wide.npy", changed(fresh[0][0], x=2 * fresh[0][0]["x"]))
    with pytest.raises(FovealError, match=r"wide\.npy, an event at x=26 lies off"):
        foveal.evaluate(model, tmp_path)


def test_pictures_and_idx_files_are_not_taken_for_recordings(fresh, digits, tmp_path, caplog):
    for path in list(write_folders(tmp_path / "both", *fresh, ".bin").rglob("*.bin")):
        Image.fromarray(digits[1].images[0]).save(path.with_suffix(".png"))
    assert foveal.load_outliers(tmp_path / "both", (28, 28)).shape == (30, 28, 28)
    assert "not the recordings beside them" in caplog.text
    header = bytes([0, 0, 8, 3]) + np.array([5, 28, 28], ">u4").tobytes()
    (tmp_path / "images.bin").write_bytes(header + digits[1].images[:5].tobytes())
    assert foveal.load_outliers(tmp_path / "images.bin", (28, 28)).shape == (5, 28, 28)


def test_a_sweep_over_recordings(fresh, tmp_path):
    write_folders(tmp_path / "data" / "train", *moving_bars(90), ".npy")
    write_folders(tmp_path / "data" / "test", *fresh, ".npy")
    options = {"out": tmp_path / "runs.csv", "outliers": [fresh[0][0][:0]], "jobs": 1}
    (row,) = foveal.sweep(SpikingCNN(**QUICK), {"steps": [7]}, tmp_path / "data", **options)
    assert (row["error"], row["accuracy"] > 0.9, row["outliers_silent"]) == (None, True, 1)
