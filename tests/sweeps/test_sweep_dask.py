"""A real scheduler and worker processes, all on loopback."""

import json
import shutil
import socket
from pathlib import Path

import psutil
import pytest

import labrc
from labrc.sweeping import pools
from sweeps.sweep_toys import FILE, hill, marks, players, rows, started, until

distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def sweep_on(cluster, protocol=FILE):
    options = ["--over", "y=0:3", "--set", "marks=marks", "--out", "s.h5", "--json"]
    return started("sweep", f"{protocol}:hill", *options, "--scheduler", cluster.scheduler_address)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


def test_a_cluster_gives_the_local_results_and_a_client_stays_open(cluster):
    over = {"centre_mt": [5, 6], "sample.rows": [4, 6]}
    settings = {"nodes": 10, "rank_sequences": 10, "memory_steps": 60}
    options = {"set": settings, "seed": 3, "figure": False}
    with distributed.Client(cluster, set_as_default=False) as client:
        remote = labrc.sweep("ring-metrics", over, scheduler=client, **options)
        assert client.submit(abs, -1).result() == 1
    assert remote.outcomes() == labrc.sweep("ring-metrics", over, workers=1, **options).outcomes()


def test_a_killed_worker_costs_no_cell_and_needs_no_copy_of_the_protocol(cluster):
    marks("wait-1")
    with sweep_on(cluster, shutil.copy(FILE, "mine.py")) as process:
        until(lambda: players(1))
        Path("mine.py").unlink()
        assert players(1)[0] in [nanny.pid for nanny in cluster.workers.values()]
        psutil.Process(players(1)[0]).kill()
        until(lambda: len(players(1)) == 2)
        Path("marks/wait-1").unlink()
        out, _ = process.communicate(timeout=240)
    assert process.returncode == 0
    assert json.loads(out)["results"]["cells"] == {"total": 4, "complete": 4}


def test_a_lost_scheduler_fails_the_sweep_which_then_goes_on_locally():
    marks("wait-2", "wait-3")
    with local_cluster(1) as cluster, sweep_on(cluster) as process:
        until(lambda: rows("s.h5") == 2)
        cluster.close()
        out, err = process.communicate(timeout=240)
    assert (process.returncode, json.loads(out)["status"]) == (1, "failed")
    assert "scheduler was lost" in err and "Traceback" not in err
    for order in Path("marks").glob("wait-*"):
        order.unlink()
    assert labrc.resume("s.h5", figure=False).rows["cells"] == 4
    assert len(players(0)) == 1


def test_an_address_with_no_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr(pools, "_CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(labrc.InputError, match="no Dask scheduler answers"):
            labrc.sweep(hill, {"y": [0]}, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not list(Path().iterdir())
