import unicodedata

import numpy as np
import pytest
from PIL import Image

import foveal
from foveal import FovealError, load_dataset
from foveal.data import parts


def fill(folder, count, level, size=(20, 10), suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for k in range(count):
        Image.new("L", size, level + k).save(folder / f"picture {k}{suffix}")


def test_a_folder_as_people_keep_it(tmp_path):
    fill(tmp_path / unicodedata.normalize("NFD", "crème brûlée"), 16, 0)
    fill(tmp_path / "tea" / "green", 8, 100, size=(33, 47), suffix=".BMP")
    fill(tmp_path / ".ipynb_checkpoints", 1, 0)
    for stray in (".DS_Store", "tea/Thumbs.db", "tea/._picture 0.png", "notes.txt"):
        (tmp_path / stray).write_bytes(b"\0\1")
    train, test = load_dataset(tmp_path, size=(8, 12))
    assert train.images.shape == (21, 8, 12)
    assert test.labels.tolist() == ["crème brûlée", "crème brûlée", "tea"]
    np.testing.assert_array_equal(train.images[:, 0, 0] >= 100, train.labels == "tea")


def test_train_and_test_folders_are_kept_apart(tmp_path):
    fill(tmp_path / "Train" / "a", 3, 0)
    fill(tmp_path / "Train" / "b", 3, 100)
    fill(tmp_path / "Test" / "b", 2, 200)
    train, test = load_dataset(tmp_path)
    assert (train.images.shape, train.labels.tolist()) == ((6, 10, 20), list("aaabbb"))
    assert (test.images[:, 0, 0].tolist(), test.labels.tolist()) == ([200, 201], ["b", "b"])


def test_an_unreadable_picture_is_named(tmp_path):
    fill(tmp_path / "a", 4, 0)
    (tmp_path / "a" / "broken.jpg").write_text("not a picture")
    with pytest.raises(FovealError, match=r"cannot read .*broken\.jpg"):
        load_dataset(tmp_path)
    errors = []
    assert sum(map(len, load_dataset(tmp_path, on_unreadable=errors.append))) == 4
    assert ["broken.jpg" in str(error) for error in errors] == [True]


def test_folders_without_pictures_or_classes(tmp_path):
    with pytest.raises(FovealError, match="holds no pictures"):
        load_dataset(tmp_path)
    fill(tmp_path, 2, 0)
    with pytest.raises(FovealError, match="a sub-folder for each class"):
        load_dataset(tmp_path)


def test_a_class_called_train_and_parts_with_company(tmp_path):
    for name in ("train", "bus"):
        fill(tmp_path / "vehicles" / name, 8, 0)
    assert load_dataset(tmp_path / "vehicles")[1].labels.tolist() == ["bus", "train"]
    for name in ("train/a", "train/b", "test", "plots"):
        fill(tmp_path / "contest" / name, 8, 0)
    train, test = load_dataset(tmp_path / "contest")
    assert (len(train), test.labels.tolist()) == (14, ["a", "b"])


def levels(data):
    return data and sorted(
        {
            (str(name), int(image[0, 0]) // 50)
            for image, name in zip(data.images, data.labels, strict=True)
        }
    )


@pytest.mark.parametrize(
    "layout",
    [
        ("training_set/{}", "test_set/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("train/{}", "eval/{}"),
        ("dataset/TrainingData/{}", "dataset/TestData/{}"),
        ("train/images/{}", "val/images/{}"),
        ("{}/train", "{}/test"),
        ("train/{}", "test/{}", "val/{}"),
        ("train/{}", "test/{}", "eval/{}"),
    ],
)
def test_parts_are_told_from_classes(layout, tmp_path):
    for k, place in enumerate(layout):
        fill(tmp_path / place.format("cats"), 3, 50 * k)
        fill(tmp_path / place.format("dogs"), 3, 50 * k + 20)
    train, validation, test = map(levels, foveal.load_splits(tmp_path))
    expected = [[("cats", k), ("dogs", k)] for k in range(len(layout))]
    assert [train, test, validation] == [*expected, None][:3]


@pytest.mark.parametrize(
    "names", [("one", "two"), ("train", "rest"), ("train", "test_a", "test_b")]
)
def test_parts_whose_names_do_not_tell_are_refused(names, tmp_path):
    for name in names:
        fill(tmp_path / name / "cats", 2, 0)
        fill(tmp_path / name / "dogs", 2, 50)
    with pytest.raises(FovealError, match="unclear which is which"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    "places",
    [
        ("steam train", "test tube"),
        ("cats/tabby", "cats/manx", "dogs/pug", "dogs/collie"),
        ("a/images", "b/images"),
    ],
)
def test_classes_are_not_taken_for_parts(places, tmp_path):
    for k, place in enumerate(places):
        fill(tmp_path / place, 8, 20 * k)
    assert set(load_dataset(tmp_path)[0].labels) == {place.split("/")[0] for place in places}


def test_empty_classes_and_pictures_in_two_are_named(tmp_path, caplog):
    fill(tmp_path / "cats", 8, 0)
    fill(tmp_path / "dogs", 8, 7)
    (tmp_path / "birds").mkdir()
    load_dataset(tmp_path)
    empty, twice = caplog.messages
    assert empty.endswith("birds holds no pictures")
    assert twice.endswith(f"{tmp_path}/cats/picture 7.png and {tmp_path}/dogs/picture 0.png")


def test_a_limit_reads_only_what_it_needs(tmp_path, monkeypatch):
    for label in range(3):
        fill(tmp_path / str(label), 100, 0)
    (tmp_path / "0" / "a broken one.png").write_text("?")
    read = []
    monkeypatch.setattr(
        parts, "read_picture", lambda p, **how: read.append(p) or foveal.read_picture(p, **how)
    )
    assert (foveal.evaluate("digits-stdp", tmp_path, limit=5).n_images, len(read)) == (5, 6)


def test_a_test_folder_is_no_class_even_if_its_classes_are_others(tmp_path):
    for place in ("background/a", "background/b", "evaluation/c", "evaluation/d"):
        fill(tmp_path / place, 2, 0)
    with pytest.raises(FovealError, match="unclear which is which"):
        load_dataset(tmp_path)
