"""The same digits in the files that people have."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import foveal
from foveal import FovealError
from tests.foveal.data.test_sources import idx

CASES = Path(__file__).with_name("cases")


@pytest.fixture(scope="module")
def few(digits):
    return digits[1][:12]


def assert_holds(source, data):
    read = foveal.load_test_set("digits-stdp", source, include_seen=True)
    np.testing.assert_array_equal(read.images, data.images)
    np.testing.assert_array_equal(read.labels, data.labels)


@pytest.mark.parametrize("case", ["emnist", "idx-other-names", "idx-wide-labels"])
def test_idx_files_are_known_by_their_headers_and_stand_upright(case):
    (images,) = (CASES / case).glob("*idx3*")
    for source in (CASES / case, images):
        result = foveal.evaluate("digits", source, include_seen=True)
        assert (result.n_images, result.accuracy_with_rejection) == (9, 1)


def test_idx_files_with_no_telling_names(few, tmp_path):
    (tmp_path / "a.bin").write_bytes(idx(few.images))
    (tmp_path / "b.bin").write_bytes(idx(few.labels))
    assert_holds(tmp_path, few)
    (tmp_path / "c.bin").write_bytes(idx(few.labels[::-1].copy()))
    with pytest.raises(FovealError, match=r"may be b\.bin or c\.bin"):
        foveal.load_dataset(tmp_path)


def frame(data):
    table = pd.DataFrame(data.images.reshape(len(data), -1)).add_prefix("pixel")
    return pd.concat([pd.Series(data.labels, name="label"), table], axis=1)


def label_last(table):
    return table[[*table.columns[1:], "label"]]


def scaled(table):
    return pd.concat([table["label"], table.iloc[:, 1:] / 255], axis=1)


TABLES = {
    "kaggle": lambda t: t.to_csv(index=False),
    "no header": lambda t: t.to_csv(index=False, header=False),
    "label last": lambda t: label_last(t).to_csv(index=False, header=False),
    "index": lambda t: t.to_csv(),
    "numbered": lambda t: t.set_axis(range(785), axis=1).to_csv(),
    "another name": lambda t: label_last(t).rename(columns={"label": "kind"}).to_csv(index=False),
    "sorted as text": lambda t: t.sort_index(axis=1).to_csv(index=False),
    "notes": lambda t: t.assign(note="seen, twice").to_csv(index=False),
    "excel": lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n") + "," * 784,
    "european": lambda t: scaled(t).to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda t: t.astype(float).to_csv(index=False, sep="\t", header=False),
    "title": lambda t: "My digits" + "," * 784 + "\n\n" + t.to_csv(index=False),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_people_save_them(form, few, tmp_path):
    (tmp_path / "digits.csv").write_bytes(TABLES[form](frame(few)).encode())
    assert_holds(tmp_path / "digits.csv", few)


def test_a_folder_of_tables_as_a_competition_has_it(digits, few, tmp_path):
    frame(digits[0][:16]).to_csv(tmp_path / "train.csv.gz", index=False)
    frame(few).drop(columns="label").to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "sample_submission.csv").write_text("ImageId,Label\n1,0\n")
    assert sum(map(len, foveal.load_dataset(tmp_path))) == 16
    np.testing.assert_array_equal(foveal.load_outliers(tmp_path / "test.csv", (28, 28)), few.images)
    frame(few).to_csv(tmp_path / "test.csv", index=False)
    assert_holds(tmp_path, few)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda t: t.astype(object).replace(255, None).to_csv(), r"image \d+ has no value in col"),
        (lambda t: t.astype(object).replace(255, "#REF!").to_csv(), "has '#REF!' in column"),
        (lambda t: t.iloc[:, :-1].to_csv(), "783 columns beside its labels"),
        (
            lambda t: (
                t.assign(more=t["label"] % 3)
                .iloc[:, [0, *range(2, 786)]]
                .to_csv(index=False, header=False)
            ),
            "unclear whether",
        ),
        (lambda t: t[:0].to_csv(), "has no images"),
        (lambda t: "", "is empty"),
        (lambda t: t.assign(label="é").to_csv().encode("cp1252"), "save it as 'CSV UTF-8'"),
    ],
)
def test_tables_that_cannot_be_read(write, message, few, tmp_path):
    content = write(frame(few))
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(FovealError, match=message):
        foveal.load_dataset(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "names",
    [("images", "labels"), ("X_test", "y_test"), ("test/data", "test/targets"), ("X", "Y")],
)
def test_npy_files(names, few, tmp_path):
    (tmp_path / "test").mkdir()
    np.save(tmp_path / names[0], few.images.reshape(12, -1) / 255)
    np.save(tmp_path / names[1], few.labels)
    for source in (tmp_path, tmp_path / f"{names[0]}.npy"):
        assert_holds(source, few)


def test_one_parts_labels_never_serve_another(few, tmp_path):
    for part in ("train", "test"):
        (tmp_path / part).mkdir()
        np.save(tmp_path / part / "images", few.images)
    np.save(tmp_path / "train" / "labels", few.labels)
    assert sum(map(len, foveal.load_dataset(tmp_path))) == 12


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def test_other_formats_are_named_and_never_unpickled(tmp_path):
    savemat(tmp_path / "usps.mat", {"x": np.zeros(3)})
    (tmp_path / "data_batch_1").write_bytes(pickle.dumps(Trap()))
    (tmp_path / "mnist.pkl.gz").write_bytes(gzip.compress(pickle.dumps(Trap())))
    (tmp_path / "notes").write_text("nothing")
    for name, kind in [
        ("usps.mat", "a MATLAB file"),
        ("data_batch_1", "a pickle"),
        ("mnist.pkl.gz", "a pickle"),
        ("notes", "of an unknown format"),
        (".", "data_batch_1 is a pickle"),
    ]:
        with pytest.raises(FovealError, match=rf"{kind}; foveal reads .* CSV, \.npz and \.npy"):
            foveal.load_dataset(tmp_path / name)
    np.save(tmp_path / "objects", np.full((2, 4, 4), Trap()))
    with pytest.raises(FovealError, match="holds Python objects"):
        foveal.load_dataset(tmp_path / "objects.npy")


def test_labels_that_only_look_fitting_are_not_taken(few, tmp_path):
    for name, values in (
        ("a-images", few.images),
        ("b-images", few.images),
        ("b-labels", few.labels),
    ):
        (tmp_path / name).write_bytes(idx(values))
    with pytest.raises(FovealError, match="has no labels"):
        foveal.load_dataset(tmp_path / "a-images")
    (tmp_path / "a-labels").write_bytes(idx(np.eye(10, dtype=np.uint8)[few.labels]))
    with pytest.raises(FovealError, match="one-hot"):
        foveal.load_dataset(tmp_path / "a-images")


def test_an_archives_test_part_without_labels_is_left_out(few, tmp_path):
    np.savez(tmp_path / "set.npz", x_train=few.images, y_train=few.labels, x_test=few.images[:3])
    assert sum(map(len, foveal.load_dataset(tmp_path / "set.npz"))) == 12
