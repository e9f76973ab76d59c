"""Measures how long a run takes, beside the peers.

    uv run --group peers python benchmarks/speed/run.py [--no-peers] [--repeats N]

Times are CPU time. Kernels are warm; before each run, everything remembered about chips, graphs, plans and
lookups is cleared. The peers take about ten minutes, and need uv and a package index.
"""

import argparse
import copy
import itertools
import statistics
import time

import lines
import psutil
import shortcuts
from peers import SIDE, peer_seconds

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.compiler.machine import forget_machines
from chipsandbox.core.compiler.program import forget_programs
from chipsandbox.core.engine.gathers.counts import forget_counts
from chipsandbox.core.formats.workloads.loading import workload_presets
from chipsandbox.core.workload.workload import Workload

GROWN = ("seq", "batch", "rows", "table_scale", "lookups", "m", "n", "k")


def fresh_ms(chip: Chip, work: Workload, repeats: int = 3) -> float:
    """The median time of a run that reuses nothing, building the graph included."""
    times_ms = []
    for _ in range(repeats):
        forget_machines()
        forget_programs()
        forget_counts()
        unbuilt = copy.deepcopy(work)  # a copy leaves its graphs behind
        started_s = time.process_time()
        simulate(chip, unbuilt)
        times_ms.append(1e3 * (time.process_time() - started_s))
    return statistics.median(times_ms)


def edited_ms(chip: Chip, work: Workload, repeats: int = 3) -> float:
    """The median time of a run after an edit to the chip, which finds the workload's graph already built."""
    times_ms = []
    for _ in range(1 + repeats):
        forget_machines()
        forget_counts()
        started_s = time.process_time()
        simulate(chip, work)
        times_ms.append(1e3 * (time.process_time() - started_s))
    return statistics.median(times_ms[1:])


def beside_peers(with_peers: bool) -> None:
    array = load_chip("starter").with_values({"cores": 1, "mxu.count": 1, "mxu.rows": SIDE, "mxu.cols": SIDE})
    works = {
        "gemm": load_workload("gemm", m=1024, n=1024, k=1024),
        "resnet18": load_workload("resnet18", batch=1),
    }
    for name, work in works.items():
        ours_ms = fresh_ms(array, work, repeats=51)
        print(f"{name} on a {SIDE} x {SIDE} array: {ours_ms:.2f} ms", flush=True)
        for peer in ("zigzag", "scalesim") if with_peers else ():
            theirs_s = peer_seconds(peer, name)
            print(f"  {peer}: {theirs_s:.1f} s, {1e3 * theirs_s / ours_ms:,.0f} times as long", flush=True)
    rates = lines.measure()
    ratio = rates.ours / rates.pycachesim
    print(f"Line-level LRU: {rates.ours / 1e6:.0f} M accesses/s, {ratio:.1f} times pycachesim's rate")


def every_preset(repeats: int) -> None:
    chips = {name: load_chip(name) for name in shortcuts.PRESETS}
    fresh, edited = {}, {}
    for chip, (name, work) in itertools.product(chips, workload_presets().items()):
        if work.params.get("chips", 1) == 1 or any(part.kind == "link" for part in chips[chip].shared):
            fresh[name, chip] = fresh_ms(chips[chip], work, repeats)
            edited[name, chip] = edited_ms(chips[chip], work, repeats)
    print(f"{len(fresh)} runs of {len(workload_presets())} workloads on {len(chips)} chips")
    for title, times_ms in (("nothing remembered", fresh), ("only the chip new", edited)):
        worst, deciles = (
            max(times_ms, key=times_ms.__getitem__),
            statistics.quantiles(times_ms.values(), n=10),
        )
        print(
            f"  {title}: median {deciles[4]:.1f} ms, 90% within {deciles[8]:.1f} ms, "
            f"worst {times_ms[worst]:.0f} ms ({' on '.join(worst)})",
            flush=True,
        )


def growth() -> None:
    ratios = {}
    for chip, (name, work) in itertools.product(("h100", "tpu-v4"), workload_presets().items()):
        for param in (param for param in GROWN if param in work.params):
            grown = work.with_params(**{param: work.params[param] * 10})
            before_ms, after_ms = (fresh_ms(load_chip(chip), each, repeats=3) for each in (work, grown))
            if after_ms >= 5:
                ratios[f"{param} of {name} on {chip}"] = after_ms / before_ms
    worst = max(ratios, key=ratios.__getitem__)
    print(
        f"Ten times a size, among runs of 5 ms or more: at most {ratios[worst]:.2f} times the time ({worst})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--no-peers", action="store_true", help="leave out ZigZag and SCALE-Sim")
    parser.add_argument("--repeats", type=int, default=3, help="of each preset's run")
    options = parser.parse_args()
    for chip in ("h100", "tpu-v4"):
        simulate(load_chip(chip), load_workload("dlrm"))
    every_preset(options.repeats)
    beside_peers(not options.no_peers)
    growth()
    print(f"Memory of this process: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
