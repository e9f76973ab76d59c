"""How far the shortcuts stray from `exact=True`, and whether sliders ever move the wrong way."""

import itertools
import random

import numpy as np

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.chip.rules import main_memory
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.results.result import Result
from chipsandbox.core.workload.workload import Workload

PRESETS = [preset.name for preset in chip_presets() if preset.group == "preset"]
MODELS = (("gpt2", "prefill"), ("gpt2", "decode"), ("llama3-8b", "prefill"), ("llama3-8b", "decode"))


def random_workload(pick: random.Random) -> Workload:
    def size(least: float, most: float) -> int:
        exponent = pick.uniform(least, most)
        return 2 ** round(exponent) if pick.random() < 0.5 else round(2**exponent)

    kind = pick.random()
    if kind < 0.6:
        return load_workload("gemm", m=size(0, 14), n=size(6, 14), k=size(6, 14))
    if kind < 0.8:
        heads = {"heads": 32, "kv_heads": pick.choice([1, 8, 32]), "head_dim": pick.choice([64, 128])}
        phase = pick.choice(["prefill", "decode"])
        return load_workload("attention", phase=phase, batch=size(0, 4), seq=size(6, 13), **heads)
    if kind < 0.85:
        return load_workload("elementwise", elements=size(12, 28))
    if kind < 0.9:
        return load_workload(pick.choice(["resnet50", "vit-b"]), batch=size(0, 5))
    name, phase = pick.choice(MODELS)
    return load_workload(name, phase=phase, seq=size(6, 10), batch=size(0, 2))


def errors(cases: int = 600) -> dict[str, list[float]]:
    """Relative errors of the fast mode on random presets and workloads, cold and steady."""
    pick = random.Random(0)
    found: dict[str, list[float]] = {"time": [], "DRAM traffic": [], "energy": []}
    for _ in range(cases):
        chip, work = load_chip(pick.choice(PRESETS)), random_workload(pick)
        rotate = pick.choice([None, None, 1])
        fast, exact = (
            _figures(simulate(chip, work, 0, rotate, mode), main_memory(chip).name) for mode in (False, True)
        )
        for values, got, wanted in zip(found.values(), fast, exact, strict=True):
            values.append(abs(got - wanted) / wanted if wanted else float(got > 0))
    return found


def _figures(result: Result, memory: str) -> tuple[float, float, float]:
    return result.time_s, result.parts[memory].read_bytes + result.parts[memory].write_bytes, result.energy_j


def slowdowns(limited: bool, sweeps: int = 400) -> list[tuple[float, str]]:
    """For random sweeps of a bandwidth or a scratchpad, how much slower any point is than a lesser one."""
    pick = random.Random(0)
    found = []
    for _ in range(sweeps):
        name, work = pick.choice(PRESETS), random_workload(pick)
        chip = load_chip(name).with_values({} if limited else {"power_limit": "none"})
        parts = [part for part in chip.core + chip.shared if part.kind in ("scratchpad", "cache", "dram")]
        part = pick.choice([part for part in parts if part.kind != "cache" or part in chip.shared])
        figures = resolve(chip).parts[part.name]
        setting, value = "bandwidth", figures.bandwidth_bytes_per_s
        if part.kind == "scratchpad" and pick.random() < 0.7:
            setting, value = "capacity", figures.capacity_bytes
            chip = chip.with_values({f"{part.name}.latency": figures.latency_s})
        values = [round(value * factor) for factor in np.geomspace(0.25, 4, 13)]
        times_s = [
            simulate(chip.with_values({f"{part.name}.{setting}": each}), work).time_s for each in values
        ]
        rise = (
            max(now / best for now, best in zip(times_s, itertools.accumulate(times_s, min), strict=True)) - 1
        )
        found.append((rise, f"{name} {part.name}.{setting} {work!r}"))
    return sorted(found, reverse=True)


def main() -> None:
    print("Against exact=True, 600 random cases: mean, 95th percentile and worst error")
    for figure, values in errors().items():
        print(f"  {figure}: {np.mean(values):.2%}, {np.quantile(values, 0.95):.2%}, {max(values):.1%}")
    for limited, title in ((False, "with no power limit"), (True, "with power limits")):
        rises = slowdowns(limited)
        over = [rise for rise in rises if rise[0] > 0.03]
        print(
            f"Sweeps {title}: {len(over)} of {len(rises)} slow a run by over 3%, at worst {rises[0][0]:.1%}"
        )
        for rise, case in over:
            print(f"  {rise:.1%} {case}")


if __name__ == "__main__":
    main()
