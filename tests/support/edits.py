"""Seeded edits of chips, and how they move a run. The benchmarks take more of the same."""

import contextlib
import math
import random

from support.random_chips import random_chip, random_workload

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.formats.designs.chips import chip_presets

PRESETS = [preset.name for preset in chip_presets() if preset.group != "user"]
GROWABLE = ("count", "capacity", "bandwidth", "lanes", "exp_rate", "in_flight", "columns", "multicast")
SIDES = (16, 32, 48, 64, 96, 128, 160, 192, 256, 384, 512, 1024, 2048)


def unlimited_chip(seed):
    """A preset, or one time in three a random composition, with no power limit."""
    chip = load_chip(random.Random(seed).choice(PRESETS)) if seed % 3 else random_chip(seed)
    return chip.with_values({"power_limit": "none"})


def slowdown_from_more(seed):
    """The ratio of times after doubling to octupling one count, capacity or bandwidth, and what was done."""
    pick, chip, work = random.Random(-seed), unlimited_chip(seed), random_workload(seed, largest=12000)
    values, figures = {"cores": chip.cores}, resolve(chip).parts
    for part in chip.core + chip.shared:
        if part.kind not in ("link", "network", "sparse_core"):  # which these workloads leave idle
            values |= {f"{part.name}.{name}": getattr(part, name) for name in GROWABLE if name in vars(part)}
            if "bandwidth" in vars(part):
                values[f"{part.name}.bandwidth"] = figures[part.name].bandwidth_bytes_per_s
    path, factor = pick.choice(sorted(values)), pick.choice([2, 4, 8])
    grown = chip.with_values({path: values[path] * factor})
    return simulate(grown, work).time_s / simulate(
        chip, work
    ).time_s, f"{chip.name} {path} x{factor} {work!r}"


def gain_from_forcing(chip, work, seed, tries=40):
    """How much faster than the chosen tile the best forced one is, in a climb with some leaps to anywhere."""
    pick, chosen = random.Random(seed), simulate(chip, work)
    best_s, best = math.inf, chosen.ops[-1].tiling.tile
    for turn in range(tries):
        grain = pick.choice([8, 16, 32, 64, 128])
        near = [max(round(side * 2 ** pick.uniform(-1, 1) / grain), 1) * grain for side in best]
        tile = [pick.choice(pair) for pair in zip(near, best, strict=True)] if turn % 2 else near
        tile = tile if turn % 5 < 4 else [pick.choice(SIDES) for _ in range(3)]
        with contextlib.suppress(SandboxError):  # it does not fit
            time_s = simulate(chip.with_values({"compiler.tile": tile}), work).time_s
            best_s, best = min((best_s, best), (time_s, tile), key=lambda each: each[0])
    return chosen.time_s / min(best_s, chosen.time_s)


def random_product(seed):
    pick = random.Random(seed)
    m, n, k = (round(2 ** pick.uniform(4, 13.3)) for _ in range(3))
    if seed % 5:
        return load_workload("gemm", m=m, n=n, k=k)
    return load_workload(
        "attention", phase=pick.choice(["prefill", "decode"]), seq=m, kv_heads=pick.choice([8, 32])
    )
