import pytest
from hypothesis import HealthCheck, settings

import foveal
from foveal.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_downloads(monkeypatch, tmp_path):
    monkeypatch.setenv("FOVEAL_DATA", str(tmp_path / "downloads"))


@pytest.fixture(scope="session")
def digits():
    return foveal.load_dataset("sample")


@pytest.fixture(scope="session")
def cnn(digits):
    train = digits[0].limit(2000)
    return foveal.SpikingCNN(preset="paper", epochs=6, augment=False).fit(
        train.images, train.labels
    )


@pytest.fixture(scope="session")
def stdp(digits):
    return foveal.DiehlCook(preset="paper").fit(digits[0].images, digits[0].labels)


@pytest.fixture(scope="session")
def cnn_file(cnn, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "cnn.npz"
    cnn.save(path)
    return path


@pytest.fixture
def run(capsys):
    """Run a command in this process. Returns its status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(run):
    """Run a command that must fail with one line, and return that line."""

    def refused(*arguments):
        status, output, errors = run(*arguments)
        assert (status, output) == (2, "")
        (line,) = errors.splitlines()
        assert line.startswith("error: ")
        return line

    return refused
