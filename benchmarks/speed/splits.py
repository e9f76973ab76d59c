"""Times the search for the best split, on a chip and a workload that have not been seen before.

    python benchmarks/speed/splits.py [--check]

Times are CPU time, with warm kernels. --check also simulates a grid of given splits, to show how much
quicker the best of those is than the one that the search found.
"""

import contextlib
import itertools
import statistics
import sys
import time

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.workload.workload import Workload

CASES = (
    ("h100", "llama3-70b", {"phase": "train", "batch": 1024, "chips": 1024, "software": "megatron"}),
    ("h100", "llama3-70b", {"phase": "train", "batch": 10240, "chips": 10240, "software": "megatron"}),
    ("h100", "gpt3-175b", {"phase": "train", "batch": 1536, "chips": 1024}),
    ("tpu-v5p", "llama3-70b", {"phase": "train", "batch": 1024, "chips": 1024, "software": "maxtext"}),
    ("h100", "deepseek-v3", {"phase": "train", "batch": 4096, "chips": 1024}),
    ("h100", "llama3-70b", {"phase": "decode", "batch": 4096, "chips": 1024, "software": "vllm"}),
)
_CLOCKS = itertools.count(1)


def quickest_given_s(chip: Chip, work: Workload) -> float:
    chips, times_s = int(work.params["chips"]), []
    for tensor, pipeline, micro_batch, shard in itertools.product(
        (1, 2, 4, 8), (1, 4, 16), (0, 1, 2), (0, 1)
    ):
        choices = {"pipeline": pipeline, "data": chips // (tensor * pipeline), "micro_batch": micro_batch}
        with contextlib.suppress(SandboxError):
            result = simulate(chip, work.with_params(split="given", shard=shard, **choices))
            times_s += [result.time_s] * result.fits_memory
    return min(times_s, default=float("inf"))


def main() -> None:
    print("| Chip | Workload | Chips | Search | Found |\n|---|---|---|---|---|")
    for name, model, params in CASES:
        preset, times_s = load_chip(name), []
        for _ in range(3):
            chip = preset.with_values({"clock": preset.clock - 1e5 * next(_CLOCKS)})
            work = load_workload(model, split="best", **params)
            started_s = time.process_time()
            result = simulate(chip, work)
            times_s.append(time.process_time() - started_s)
        found = str(result.system.split)
        if "--check" in sys.argv:
            found += f"; {result.time_s / quickest_given_s(chip, work):.2f} of the grid's best time"
        case = f"{name} | {model}, {params['phase']} | {params['chips']:,}"
        print(f"| {case} | {statistics.median(times_s):.2f} s | {found} |", flush=True)


if __name__ == "__main__":
    main()
