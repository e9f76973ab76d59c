"""Executors for sweeps: processes on this computer, or a Dask cluster."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor

from ...errors import SandboxError
from ...results.checks import whole_number
from ...units import quote

USUAL_MOST_WORKERS = 8  # each one holds its own numba, a few hundred MB
MOST_WORKERS = 61  # Windows allows no more
DASK_TIMEOUT_S = 10


def usual_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, USUAL_MOST_WORKERS)


@contextlib.contextmanager
def process_pool(workers: int | None = None) -> Iterator[Executor]:
    """Workers are spawned, as forking is unsafe beside Qt's threads. They end with their parent.

    In a frozen app, `multiprocessing.freeze_support()` must be the first thing that the program calls.
    """
    count = usual_workers() if workers is None else whole_number("jobs", workers, 1, MOST_WORKERS)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextlib.contextmanager
def dask_pool(address: str) -> Iterator[Executor]:
    """The cluster whose scheduler is at `address`. Its workers need the same release of this package."""
    try:
        from distributed import Client
    except ImportError:
        raise SandboxError('Dask is not installed; add it with: pip install "chipsandbox[dask]"') from None
    try:
        client = Client(address, timeout=DASK_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SandboxError(
            f"No Dask scheduler answers at {quote(address)} ({error}); give its address as tcp://host:8786"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=DASK_TIMEOUT_S)
        except TimeoutError:
            raise SandboxError(
                f"The Dask cluster at {quote(address)} has no workers; start one with: dask worker {address}"
            ) from None
        yield client.get_executor(pure=False)


def lacks_workers(executor: Executor) -> bool:
    """Whether this is a Dask cluster with no workers just now. Other executors always have some."""
    client = getattr(executor, "_client", None) if type(executor).__name__ == "ClientExecutor" else None
    try:
        return client is not None and client.status == "running" and not client.nthreads()
    except OSError:  # the scheduler has gone, and the client is about to cancel its tasks
        return False
