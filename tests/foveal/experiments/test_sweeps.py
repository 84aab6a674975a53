import csv
import gzip
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from distributed import Client

import foveal
from foveal.experiments import workers
from foveal.experiments.workers import in_processes
from tests.foveal.data.test_sources import idx

GRID = [
    "stdp",
    "--grid",
    "neurons=20,30",
    "encoder=pixels,prewitt-half",
    "epochs=8",
    "--limit",
    "600",
]


def test_finished_runs_are_kept_and_a_failed_one_loses_nothing(run, digits, tmp_path):
    options = ["sweep", "stdp", "--limit", 200, "--out", tmp_path / "t.csv", "--grid", "epochs=2"]
    status, _, errors = run(*options, "neurons=20,1")
    with (tmp_path / "t.csv").open() as stream:
        good, bad = csv.DictReader(stream)
    assert (status, good["error"], "n_neurons must be" in bad["error"]) == (1, "", True)
    train, test = (part.limit(200) for part in digits)
    model = foveal.DiehlCook(n_neurons=20, epochs=2).fit(train.images, train.labels)
    assert float(good["accuracy"]) == model.score(test.images, test.labels)

    status, _, errors = run(*options, "neurons=20,25")
    assert (status, "1 runs to do, and 1 done earlier" in errors) == (0, True)
    assert "2 runs to do" in run(*options, "neurons=20,25", "--validate")[2]


def test_a_process_that_dies_fails_only_its_own_task():
    def work(task, _):
        time.sleep(0.2)
        return os._exit(1) if task == 1 else task

    outcomes = dict(in_processes(work, range(5), None, jobs=2))
    assert isinstance(outcomes.pop(1), Exception)
    assert outcomes == {0: 0, 2: 2, 3: 3, 4: 4}


def test_mistakes(refused, tmp_path):
    options = ["sweep", "stdp", "--out", tmp_path / "t.csv", "--grid"]
    assert "did you mean 'epochs'" in refused(*options, "epocs=1")
    assert "as in epochs=1,2" in refused(*options, "epochs")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_workers_end_with_their_sweep(how, tmp_path):
    options = ["stdp", "--grid", "epochs=1000,2000", "--jobs", "2", "--out", tmp_path / "t.csv"]
    command = [sys.executable, "-m", "foveal", "sweep", *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as sweep:
        children = []
        while sum(child.cpu_times().user > 2 for child in children) < 2:
            assert sweep.poll() is None
            time.sleep(0.1)
            children = psutil.Process(sweep.pid).children(recursive=True)
        sweep.send_signal(how)
    left = psutil.wait_procs(children, timeout=5)[1]
    left = [child for child in left if child.status() != psutil.STATUS_ZOMBIE]
    for child in left:
        child.kill()
    assert left == []


@contextmanager
def started_cluster(folder, n_workers, **options):
    """A real scheduler and its workers, on loopback."""
    dask, contact = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    shared = ["--scheduler-file", contact, "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen([*dask, *each, *shared], stderr=subprocess.DEVNULL, **options)
        for each in (["scheduler", "--port", "0"], *[worker] * n_workers)
    ]
    try:
        with Client(scheduler_file=contact, timeout=60, set_as_default=False) as client:
            if n_workers:
                client.wait_for_workers(n_workers, timeout=60)
            address = client.scheduler.address
        yield address, processes[-1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    with started_cluster(tmp_path, 2) as started:
        yield started


def test_a_cluster_without_workers_is_named(run, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "WORKER_SECONDS", 1)
    with started_cluster(tmp_path, 0) as (address, _):
        status, _, errors = run("sweep", *GRID, "--scheduler", address, "--out", tmp_path / "t")
    *_, warning, error = errors.splitlines()
    assert (status, "has no workers; waiting" in warning, "start some" in error) == (2, True, True)


def test_workers_must_have_the_same_foveal(run, tmp_path):
    (tmp_path / "foveal.py").write_text("__version__ = '0.0.1'")
    with started_cluster(tmp_path, 1, cwd=tmp_path) as (address, _):
        status, _, errors = run("sweep", *GRID, "--scheduler", address, "--out", tmp_path / "t")
    assert (status, "has foveal 0.0.1, whose code is not" in errors) == (2, True)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, run, tmp_path):
    (address, worker), remote, local = cluster, tmp_path / "remote.csv", tmp_path / "local.csv"
    command = [
        sys.executable,
        "-m",
        "foveal",
        "sweep",
        *GRID,
        "--seeds",
        "3",
        "--scheduler",
        address,
    ]
    with subprocess.Popen([*command, "--out", remote], stdout=subprocess.DEVNULL) as sweep:
        while len(done := list(tmp_path.glob("remote.csv.runs/*.json"))) < 2:
            assert sweep.poll() is None
            time.sleep(0.01)
        worker.kill()
        assert len(done) < 10
    assert (sweep.returncode, run("sweep", *GRID, "--seeds", 3, "--out", local)[0]) == (0, 0)
    assert remote.read_text() == local.read_text()
    assert len(local.read_text().splitlines()) == 13


@pytest.mark.parametrize(
    ("table", "n_files"), [("maier-table2", 9), ("maier-table3", 1), ("maier-figure6", 2)]
)
def test_reproduce(run, digits, tmp_path, table, n_files):
    for name in ("mnist", "cifar100"):
        (tmp_path / name).mkdir()
    for name, part in zip(("train", "t10k"), digits, strict=True):
        for kind, values in (("images-idx3", part.images), ("labels-idx1", part.labels)):
            (tmp_path / f"mnist/{name}-{kind}-ubyte.gz").write_bytes(gzip.compress(idx(values), 1))
    noise = np.random.default_rng(0).integers(0, 256, (20, 32, 32, 3), np.uint8)
    np.savez(tmp_path / "cifar100/some.npz", images=noise)

    options = ["--data-dir", tmp_path, "--out", tmp_path / "out", "--limit", 100, "--seeds", 2]
    result = json.loads(run("reproduce", table, *options, "--json")[1])
    measure = "outliers_rejected" if table == "maier-table3" else "accuracy"
    with (tmp_path / "out" / f"{table}.csv").open() as stream:
        last = [float(row[measure]) for row in csv.DictReader(stream)][-2:]
    summary = result["rows"][-1][measure]
    assert (summary["mean"], summary["deviation"]) == (np.mean(last), np.std(last, ddof=1))
    assert (summary["paper"] > 0.8, len(result["files"])) == (True, n_files)
    if "table" in table:
        printed = run("reproduce", table, *options)[1]
        assert "fitted to its Tables 2 and 3" in printed
        assert "prewitt-half: weight sum 70, depression x0.5" in printed
        assert all(note in printed for note in result["notes"])
