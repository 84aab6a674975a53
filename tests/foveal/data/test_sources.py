import dataclasses
import functools
import gzip
import hashlib
import http.server
import io
import socket
import struct
import tarfile
import threading
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from foveal import FovealError, load_dataset
from foveal.data import named
from foveal.data.array_files import read_array

IMAGES = np.random.default_rng(0).integers(0, 256, (32, 6, 5), np.uint8)
LABELS = np.arange(32, dtype=np.uint8) % 2


def idx(array):
    return struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


IDX_FILES = {
    "train-images-idx3-ubyte": idx(IMAGES[:24]),
    "train-labels-idx1-ubyte": idx(LABELS[:24]),
    "t10k-images-idx3-ubyte": idx(IMAGES[24:]),
    "t10k-labels-idx1-ubyte": idx(LABELS[24:]),
}


def assert_is_the_set(source):
    train, test = load_dataset(source)
    assert len(train) == 24
    np.testing.assert_array_equal(np.concatenate([train.images, test.images]), IMAGES)
    np.testing.assert_array_equal(np.concatenate([train.labels, test.labels]), LABELS)


def test_the_sample_is_balanced_and_divided(digits):
    train, test = digits
    assert np.bincount(train.labels).tolist() == [400] * 10
    assert np.bincount(test.labels).tolist() == [100] * 10
    assert not {image.tobytes() for image in train.images} & {i.tobytes() for i in test.images}


@pytest.mark.parametrize(
    "layouts",
    [["{}"], ["{}.gz"], ["MNIST/raw/{}", "MNIST/raw/{}.gz"], ["{0}/{0}"], ["{dotted}"]],
)
def test_idx_folders_as_people_have_them(tmp_path, layouts):
    for layout in layouts:
        for name, content in IDX_FILES.items():
            path = tmp_path / layout.format(name, dotted=name.replace("-idx", ".idx"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    assert_is_the_set(tmp_path)


@given(arrays(np.uint8, array_shapes(max_dims=3)), st.data())
def test_an_idx_file_is_read_whole_or_refused(tmp_path, array, data):
    path, content = tmp_path / "file", idx(array)
    path.write_bytes(content)
    np.testing.assert_array_equal(read_array(path), array)
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(FovealError):
        read_array(path)


def test_headers_that_claim_too_much_are_refused(tmp_path):
    (tmp_path / "train-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, 2**31, 999, 999))
    with pytest.raises(FovealError, match=r"claims [\d,]+ values, but holds 0"):
        load_dataset(tmp_path)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("images.npy", "w") as f:
        header = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 999, 999)}
        np.lib.format.write_array_header_1_0(f, header)
    with pytest.raises(FovealError, match="claims the shape"):
        load_dataset(tmp_path / "a.npz")


def test_npz_files(tmp_path):
    path = tmp_path / "set.npz"
    np.savez(
        path,
        x_train=IMAGES[:24],
        y_train=LABELS[:24, None],
        x_test=IMAGES[24:] / 255,
        y_test=LABELS[24:],
    )
    assert_is_the_set(path)
    np.savez(path, images=IMAGES, labels=LABELS)
    train, test = load_dataset(path)
    assert (len(train), sorted(test.labels)) == (28, [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"images": IMAGES, "labels": LABELS[1:]}, "32 images but 31 labels"),
        ({"images": IMAGES[:0], "labels": LABELS[:0]}, "no images"),
        ({"images": IMAGES}, "has no labels"),
        ({"pictures": IMAGES}, "holds pictures; it needs"),
        ({"images": IMAGES, "labels": np.array([{}] * 32)}, "Python objects"),
    ],
)
def test_bad_npz_files(tmp_path, content, message):
    np.savez(tmp_path / "set.npz", **content)
    with pytest.raises(FovealError, match=message):
        load_dataset(tmp_path / "set.npz")


def test_a_mistyped_name():
    with pytest.raises(FovealError, match="did you mean 'mnist'"):
        load_dataset("mnsit")


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve files from loopback, in place of a named set's real ones."""
    root = tmp_path / "served"
    root.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if (busy := root / "busy once").exists():
                busy.unlink()
                return self.send_error(503)
            return super().do_GET()

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=root))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(name, files, port=server.server_port):
        assert files.keys() == named.DOWNLOADS[name].checksums.keys()
        for file, content in files.items():
            (root / file).write_bytes(content)
        checksums = {file: hashlib.sha256(content).hexdigest() for file, content in files.items()}
        changes = {"address": f"http://127.0.0.1:{port}/", "checksums": checksums}
        monkeypatch.setitem(
            named.DOWNLOADS, name, dataclasses.replace(named.DOWNLOADS[name], **changes)
        )
        return root

    yield publish
    server.shutdown()
    server.server_close()


GZIPPED = {f"{name}.gz": gzip.compress(content) for name, content in IDX_FILES.items()}


def tar_gz(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_a_set_is_downloaded_once(publish, name):
    root = publish(name, GZIPPED)
    assert_is_the_set(name)
    for file in root.iterdir():
        file.unlink()
    assert_is_the_set(name)


def test_a_download_is_tried_again_and_shows_its_progress(publish, caplog, capsys):
    (publish("mnist", GZIPPED) / "busy once").touch()
    caplog.set_level("INFO", "foveal")
    assert_is_the_set("mnist")
    assert capsys.readouterr().err.count("100%") >= 4


def test_a_failed_download_gives_the_http_status(publish):
    (publish("mnist", GZIPPED) / "train-labels-idx1-ubyte.gz").unlink()
    with pytest.raises(FovealError, match="HTTP 404"):
        load_dataset("mnist")


def test_a_corrupt_download_is_not_kept(publish):
    (publish("mnist", GZIPPED) / "train-images-idx3-ubyte.gz").write_bytes(b"a login page")
    with pytest.raises(FovealError, match="wrong checksum"):
        load_dataset("mnist")
    assert not list(named.data_folder("mnist").iterdir())


def test_without_a_network_it_says_which_files_to_put_where(publish):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        publish("mnist", GZIPPED, port=closed.getsockname()[1])
        with pytest.raises(FovealError) as caught:
            load_dataset("mnist")
        folder = named.data_folder("mnist")
        assert all(part in str(caught.value) for part in (*GZIPPED, str(folder)))
        for name, content in GZIPPED.items():
            (folder / name).write_bytes(content)
        assert_is_the_set("mnist")


def test_cifar(publish):
    record = bytes([3, 42]) + bytes([255]) * 1024 + bytes(2048)
    files = {"cifar-100-binary/train.bin": record * 3, "cifar-100-binary/test.bin": record}
    publish("cifar100", {"cifar-100-binary.tar.gz": tar_gz(files)})
    train, test = load_dataset("cifar100", size=(28, 28), grey=True)
    assert (train.images.shape, test.labels.tolist()) == ((3, 28, 28), [42])
    assert np.all(test.images == 76)  # pure red


def test_cifar10_comes_in_colour_from_all_of_its_batches(publish):
    planes = np.random.default_rng(0).integers(0, 256, (3, 32, 32), np.uint8)
    names = [*(f"data_batch_{k}.bin" for k in range(1, 6)), "test_batch.bin"]
    files = {name: bytes([k]) + planes.tobytes() for k, name in enumerate(names)}
    files |= {"batches.meta.txt": b"airplane", "readme.html": b"<meta>"}
    packed = tar_gz({f"cifar-10-batches-bin/{name}": content for name, content in files.items()})
    publish("cifar10", {"cifar-10-binary.tar.gz": packed})
    train, test = load_dataset("cifar10")
    assert (train.labels.tolist(), test.labels.tolist()) == ([0, 1, 2, 3, 4], [5])
    np.testing.assert_array_equal(test.images[0], np.dstack(planes))


def test_caltech_vehicles(publish):
    picture, packed = io.BytesIO(), io.BytesIO()
    Image.new("L", (40, 30), 90).save(picture, "JPEG")
    files = {
        f"101_ObjectCategories/{kind}/image_{k:04}.jpg": picture.getvalue()
        for kind in ("airplanes", "Motorbikes", "ant")
        for k in range(8)
    }
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("caltech-101/101_ObjectCategories.tar.gz", tar_gz(files))
    publish("caltech-vehicles", {"caltech-101.zip": packed.getvalue()})
    train, test = load_dataset("caltech-vehicles")
    assert (train.images.shape, test.labels.tolist()) == (
        (14, 150, 200),
        ["Motorbikes", "airplanes"],
    )
