"""Times `serve` and a frontier, each on a chip that has not been seen before.

    python benchmarks/speed/serving.py

Times are CPU time, with warm kernels. "New model" also builds every step's graph; while a chip is edited,
the workload keeps them.
"""

import copy
import itertools
import statistics
import time
from collections.abc import Callable

from chipsandbox.core import load_chip, load_workload, serve, serving_frontier, simulate
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.workload.workload import Workload

_CLOCKS = itertools.count(1)


def median_ms(name: str, work: Workload, job: Callable[[Chip, Workload], object], fresh: bool) -> float:
    times_ms, preset = [], load_chip(name)
    job(preset, work)
    for _ in range(5):
        chip = preset.with_values({"clock": preset.clock - 1e5 * next(_CLOCKS)})
        used = copy.deepcopy(work) if fresh else work  # a copy leaves its graphs behind
        started_s = time.process_time()
        job(chip, used)
        times_ms.append(1e3 * (time.process_time() - started_s))
    return statistics.median(times_ms)


def report(label: str, name: str, work: Workload, job: Callable[[Chip, Workload], object]) -> None:
    new_ms, kept_ms = (median_ms(name, work, job, fresh) for fresh in (True, False))
    print(f"| {label} on {name} | {new_ms:.0f} ms | {kept_ms:.0f} ms |", flush=True)


def main() -> None:
    print("| Llama-3 70B under vllm | New chip and model | New chip |\n|---|---|---|")
    work = load_workload("llama3-70b", chips=4, software="vllm")
    report("For scale, one decode step", "h100", work.with_params(phase="decode", batch=64), simulate)
    for name in ("h100", "tpu-v5p"):
        for users in (1, 64, 1000):
            report(f"{users} users", name, work, lambda chip, work, n=users: serve(chip, work, users=n))
        report("1 request a second", name, work, lambda chip, work: serve(chip, work, rate=1.0))
        report("The frontier up to 32 chips", name, work, serving_frontier)
    report("Up to 320 chips", "h100", work, lambda chip, work: serving_frontier(chip, work, max_chips=320))
    for copies in (10, 100):
        many = work.with_params(chips=4 * copies, data=copies)
        report(f"{copies} copies", "h100", many, lambda chip, work, n=copies: serve(chip, work, users=64 * n))


if __name__ == "__main__":
    main()
