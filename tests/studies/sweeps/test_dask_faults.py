"""A cluster that cannot finish a sweep says why."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, sweep
from chipsandbox.core.studies.sweeps import pools, run

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def empty_cluster():
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler
    ) as cluster:
        yield cluster.scheduler_address


def small_sweep(executor):
    return sweep(load_chip("starter"), load_workload("gemm"), {"cores": "1,2"}, executor=executor)


def test_a_cluster_without_workers_is_refused(empty_cluster, monkeypatch):
    monkeypatch.setattr(pools, "DASK_TIMEOUT_S", 2)
    with pytest.raises(SandboxError, match="has no workers"), pools.dask_pool(empty_cluster):
        pass


def test_waiting_is_announced_and_cancelled_tasks_are_explained(empty_cluster, monkeypatch, caplog):
    monkeypatch.setattr(run, "QUIET_S", 0.0)
    with distributed.Client(empty_cluster, set_as_default=False) as client:

        def cancel_once_announced():
            deadline = time.monotonic() + 30
            while "has no workers" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.05)
            client.cancel([distributed.Future(key, client) for key in list(client.futures)])

        threading.Thread(target=cancel_once_announced).start()
        with pytest.raises(SandboxError, match="cancelled"):
            small_sweep(client.get_executor(pure=False))
    assert caplog.text.count("has no workers") == 1


def test_a_worker_with_another_model_is_refused(monkeypatch):
    monkeypatch.setattr(run, "model_identity", lambda: "00000000")
    with ThreadPoolExecutor(1) as pool, pytest.raises(SandboxError, match="another version"):
        small_sweep(pool)
