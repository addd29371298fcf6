"""A real Dask cluster of two worker processes, on this machine's loopback address."""

import importlib
import itertools
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import dask
import distributed
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import clustertrust as ct
from clustertrust import cli
from clustertrust._utils.jobs import run_jobs

CELLS = ct.datasets.simulate_cytometry(600)[0]


@pytest.fixture(scope="module")
def client():
    # By default, a killed worker is closed for good if it is away 15 s later, as by a second death.
    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    # Even with no dashboard, a scheduler serves HTTP on port 8787 unless it is given another.
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def with_a_death(client, tmp_path):
    """Run a job on the cluster, and kill the first worker to end its second call of a function."""
    certificate = tmp_path / "killed"

    def arm(module, name):
        module, calls = importlib.import_module(f"clustertrust.{module}"), itertools.count(1)
        function = getattr(module, name)

        def call_and_die(*arguments):
            result = function(*arguments)
            if next(calls) == 2:
                with suppress(FileExistsError):
                    certificate.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(module, name, call_and_die)

    def run(job, module, name):
        client.wait_for_workers(2, timeout=120)
        client.run(arm, module, name)
        with joblib.parallel_config(backend="dask"):
            result = job()
        assert certificate.exists()
        return result

    return run


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".json")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def ensemble_runs():
    return ct.ensemble(KMeans(5, n_init=1), CELLS, 6), ct.kmeans_ensemble(CELLS, 5, 6)[0]


def gap_tables():
    statistic = ct.SundarTibshiraniGapStatistic()
    gap = statistic.compute_gap_statistic(CELLS, np.arange(len(CELLS)) % 3, B=6)
    return ct.choose_k(CELLS, range(1, 6), B=6).table.assign(gap_of_labels=gap)


def test_files_give_the_same_bytes(client, with_a_death, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stay where they were started
    ct.datasets.simulate_fcs("in", 3000, n_samples=6)
    command = ["run", "in", "-k", "5", "--sample-size", "1000", "-o"]
    assert cli.main([*command, "here"]) == 0
    expected = files_in(tmp_path / "here")
    assert len(expected) == 16

    with distributed.get_task_stream(client) as tasks:
        assert cli.main([*command, "there", "--scheduler", client.scheduler.address]) == 0
    assert tasks.data
    assert files_in(tmp_path / "there") == expected

    def job():
        ct.run_cohort("in", "shaken", model=ct.TOC(5), sample_size=1000)

    with_a_death(job, "io.fcs.writing", "append_channels")  # with a copy still open
    assert files_in(tmp_path / "shaken") == expected


def test_ensemble_runs_are_the_same(with_a_death):
    expected = ensemble_runs()
    with joblib.parallel_config(backend="dask"):
        np.testing.assert_array_equal(ensemble_runs(), expected)
    shaken = with_a_death(ensemble_runs, "metrics.ensembles", "run_clusterer")
    np.testing.assert_array_equal(shaken, expected)


@pytest.mark.filterwarnings("ignore:.*gap does not decide")
def test_reference_sets_are_the_same(with_a_death):
    expected = gap_tables()
    with joblib.parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(gap_tables(), expected, check_exact=True)
    shaken = with_a_death(gap_tables, "metrics.gap.curve", "_measure")
    pd.testing.assert_frame_equal(shaken, expected, check_exact=True)


def test_a_job_that_kills_every_worker_is_an_error_and_no_hang(client):
    def job():
        with joblib.parallel_config(backend="dask"):
            run_jobs(os._exit, [(1,)], "Dying")

    client.wait_for_workers(2, timeout=120)  # with one, joblib would run the job in this process
    waiting = ThreadPoolExecutor(1)
    with pytest.raises(distributed.KilledWorker):
        waiting.submit(job).result(timeout=120)
    waiting.shutdown()


def test_a_scheduler_that_does_not_answer_is_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cli, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert cli.main(["run", str(tmp_path), "-o", str(tmp_path), "--scheduler", address]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert address in line
