"""What sampling a gather costs in CPU time, and how far it is from the exact run."""

import random
import time

import numpy as np

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.engine.gathers.counts import forget_counts
from chipsandbox.core.engine.memory.lines import POLICIES

CHIPS = ("h100", "a100", "v100", "b200", "chiplets", "tpu-v4", "tpu-v6e")


def sampled_ms(name: str, **parameters: object) -> float:
    """A run on H100 with a new seed, so that all is remembered but the gather's counts. Best of 40."""
    chip, work = load_chip("h100"), load_workload(name, **parameters)
    times = []
    for seed in range(40):
        forget_counts()
        start = time.process_time()
        simulate(chip, work, seed=seed)
        times.append(time.process_time() - start)
    return min(times) * 1e3


def errors(cases: int = 200) -> dict[str, list[float]]:
    """Relative errors on random tables, caches and rotations."""
    chance = random.Random(0)
    found: dict[str, list[float]] = {"time": [], "DRAM traffic": [], "energy": []}
    for seed in range(cases):
        chip = load_chip(chance.choice(CHIPS))
        if any(part.name == "l2" for part in chip.shared) and chance.random() < 0.5:
            capacity = chance.choice([1, 4, 24, 96]) * 2**20
            chip = chip.with_values({"l2.policy": chance.choice(POLICIES), "l2.capacity": capacity})
        work = load_workload(
            "embedding",
            rows=int(10 ** chance.uniform(3, 8)),
            lookups=int(10 ** chance.uniform(4.5, 6.3)),
            pooling=chance.choice([1, 4, 16, 100]),
            skew=chance.choice([0, 0.6, 0.9, 1.05, 1.2, 1.5]),
            dim=chance.choice([16, 32, 64, 100, 128, 256]),
            dtype=chance.choice(["bf16", "fp32"]),
        )
        rotate = chance.choice([None, None, None, 1, 3])
        pair = [simulate(chip, work, seed=seed, rotate=rotate, exact=exact) for exact in (False, True)]
        figures = [
            (run.time_s, run.parts["hbm"].read_bytes + run.parts["hbm"].write_bytes, run.energy_j)
            for run in pair
        ]
        for column, sampled, exact in zip(found.values(), *figures, strict=True):
            column.append(abs(sampled / exact - 1))
    return found


if __name__ == "__main__":
    print(f"embedding: {sampled_ms('embedding'):.1f} ms")
    print(f"embedding, 1,000 times the lookups: {sampled_ms('embedding', lookups=2**30):.1f} ms")
    print(f"dlrm, full tables: {sampled_ms('dlrm', table_scale=1):.1f} ms")
    for figure, column in errors().items():
        mean, most, worst = np.mean(column), np.percentile(column, 95), max(column)
        print(f"{figure}: mean error {mean:.2%}, 95% within {most:.2%}, worst {worst:.2%}")
