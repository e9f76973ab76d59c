"""Runs a sweep: in this thread or on any executor, streaming its points."""

import contextlib
import logging
import time
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait

from ...chip.chip import Chip
from ...errors import SandboxError
from ...formats.inputs import FilePath
from .file import journal
from .identity import model_identity
from .plan import Mix, Plan, plan_sweep
from .point import Evaluator, Point, evaluate_batch
from .pools import lacks_workers
from .search import rounds

# A batch is long enough to repay sending it and building its graphs, and short enough to cancel.
BATCH_S = 0.25
MOST_IN_BATCH = 100
# An executor does not say how many workers it has, so the queue grows until it can feed a cluster.
MOST_BATCHES_QUEUED = 128
FIRST_BATCHES_QUEUED = 16
QUIET_S = 5.0  # without a result, before asking whether there are workers


def sweep(
    chip: Chip,
    work: Mix,
    vary: Mapping[str, object],
    *,
    link: Mapping[str, str] | None = None,
    solve: str | None = None,
    area: float | str | None = None,
    max_area: float | str | None = None,
    max_power: float | str | None = None,
    max_cost: float | str | None = None,
    goal: str | None = None,
    serving: Mapping[str, object] | None = None,
    search: int | None = None,
    seed: int = 0,
    rotate: int | None = None,
    exact: bool = False,
    executor: Executor | None = None,
    out: FilePath | None = None,
    progress: Callable[[float], None] | None = None,
) -> list[Point]:
    """Simulates every combination of the values in `vary`, and returns the points in the grid's order.

    `work` is a workload, or a list of (workload, weight). `link` maps a path to the one whose value it
    takes. `solve` names a setting that is adjusted to hold `area`, by default the chip's own. `search`
    is the most points to try, chosen by a search if the grid is larger. `out` is a CSV file that gets
    each point as it finishes, and from which the sweep resumes. `progress` is called with the fraction
    done, and may raise an exception to stop. `goal` names the metric that the search and the Pareto front
    follow; for one of serving, `serving` holds the conditions, such as {"speed": 50}.
    """
    plan = plan_sweep(
        chip, work, vary, link=link, solve=solve, area=area, max_area=max_area, max_power=max_power,
        max_cost=max_cost, goal=goal, serving=serving, search=search, seed=seed, rotate=rotate, exact=exact,
    )  # fmt: skip
    points = []
    with contextlib.closing(run_sweep(plan, executor, out)) as stream:
        for point in stream:
            points.append(point)
            if progress:
                progress(len(points) / plan.total)
    return sorted(points, key=lambda point: point.index)


def run_sweep(
    plan: Plan, executor: Executor | None = None, out: FilePath | None = None
) -> Generator[Point, None, None]:
    """Yields `plan.total` points as they finish, or as they are read from `out`. Close it to cancel."""
    known: dict[int, Point] = {}
    evaluator = Evaluator(plan)
    batches = _Batches(plan, executor) if executor is not None else None
    with contextlib.nullcontext() if out is None else journal(plan, known, out) as append:
        for indices in rounds(plan, known):
            missing = [index for index in indices if index not in known]
            yield from [known[index] for index in indices if index in known]
            stream = batches.run(missing) if batches else (evaluator.point(index) for index in missing)
            with contextlib.closing(stream):
                for point in stream:
                    known[point.index] = point
                    if append:
                        append(point)
                    yield point


class _Batches:
    """Hands points to an executor in batches, sized by how long the latest one took."""

    def __init__(self, plan: Plan, executor: Executor) -> None:
        self._plan, self._executor = plan, executor
        self._size, self._queued = 1, FIRST_BATCHES_QUEUED
        self._heard_s, self._deserted = time.monotonic(), False

    def run(self, indices: list[int]) -> Generator[Point, None, None]:
        pending: set[Future[tuple[list[Point], float]]] = set()
        sent = 0
        try:
            while pending or sent < len(indices):
                while sent < len(indices) and len(pending) < self._queued:
                    batch = indices[sent : sent + min(self._size, len(indices) // 8 + 1)]
                    pending.add(self._executor.submit(evaluate_batch, self._plan, batch, model_identity()))
                    sent += len(batch)
                # The timeout lets Ctrl+C through on Windows, where an endless wait cannot be interrupted.
                done, pending = wait(pending, timeout=0.5, return_when=FIRST_COMPLETED)
                self._watch(bool(done))
                for future in done:
                    points, took_s = _result(future)
                    self._size = int(min(BATCH_S * len(points) / max(took_s, 1e-6) + 1, MOST_IN_BATCH))
                    self._queued = min(self._queued + 2, MOST_BATCHES_QUEUED)
                    yield from points
        except BrokenExecutor as error:
            raise SandboxError(f"The sweep lost its workers: {error}") from None
        finally:
            for future in pending:
                future.cancel()

    def _watch(self, heard: bool) -> None:
        """A cluster may gain workers at any time, so the sweep waits for them, but says so."""
        if heard or time.monotonic() - self._heard_s > QUIET_S:
            deserted = not heard and lacks_workers(self._executor)
            if deserted and not self._deserted:
                logging.getLogger(__name__).warning("The Dask cluster has no workers; waiting for one.")
            self._heard_s, self._deserted = time.monotonic(), deserted


def _result(future: Future[tuple[list[Point], float]]) -> tuple[list[Point], float]:
    try:
        return future.result()
    except CancelledError:
        raise SandboxError("The sweep stopped, because its tasks were cancelled on the workers") from None
    except ImportError as error:
        raise SandboxError(f"The sweep's workers need this release of Chip Sandbox: {error}") from None
    except Exception as error:
        if type(error).__module__.startswith("distributed."):  # such as KilledWorker
            raise BrokenExecutor(str(error)) from None
        raise
