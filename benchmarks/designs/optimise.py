"""Searches every setting for the fastest chip that can be built at H100's cost and node.

    python benchmarks/designs/optimise.py [prefill decode dlrm] [--tries 1500] [--seed 0] [--out FOLDER]

It is a test of the model: a winner that no architect would believe has found a setting that is too cheap.
Every design keeps H100's calibration, link and network, so only the silicon and memory compete.
"""

import argparse
import math
import random
from pathlib import Path

from chipsandbox.core import SandboxError, load_chip, load_workload, save_chip, simulate
from chipsandbox.core.chip.chip import setting_at
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.chip.options import Compiler
from chipsandbox.core.chip.parts import KINDS
from chipsandbox.core.chip.rules import why_not
from chipsandbox.core.chip.settings import settings_of
from chipsandbox.core.chip.technology import RETICLE_MM2
from chipsandbox.core.units import Delay, Rate, show_area, show_power, show_rate, show_size, show_time

H100 = load_chip("h100").with_values({"calibration.burst": 0})  # sustained, or short runs overdraw
H100 = H100.model_copy(update={"compiler": Compiler(softmax_overlap=True)})  # free of one library's habits
BUDGET_USD = resolve(H100).cost_usd
WORKLOADS = {
    "prefill": ("llama3-8b", {"phase": "prefill", "batch": 4, "seq": 2048}),
    "decode": ("llama3-8b", {"phase": "decode", "batch": 32, "seq": 2048}),
    "dlrm": ("dlrm", {"batch": 16384, "table_scale": 1}),
}
# Memories differ in several settings at once, which single steps would never cross, so each has a start.
HBM, GDDR = ("hbm3", "64 GiB", "3200 GB/s"), ("gddr7", "24 GiB", "1300 GB/s")
STACKED = ("3d-stacked", "26 GiB", "12 TB/s")
STARTS = (("h100", HBM), ("tpu-v5p", HBM), ("tpu-v6e", GDDR, 6, 3), ("h100", STACKED))
KEPT_KINDS = ("link", "network")
CHIP_SETTINGS = ("cores", "dies", "die_to_die", "clock", "power_limit", "cooling")
THRIFT = 0.05  # the weight of cost beside time, so that what does nothing is dropped
FIRST_TEMPERATURE = 0.01
SLACK = 0.001  # of the score, given up for a simpler design


def start_from(name, memory, cores=None, dies=1):
    """A preset's parts on H100's terms."""
    chip = load_chip(name)
    shared = [part for part in chip.shared if part.kind not in KEPT_KINDS]
    shared += [part for part in H100.shared if part.kind in KEPT_KINDS]
    chip = H100.model_copy(update={"core": chip.core, "shared": tuple(shared)}).with_values(
        {
            "cores": cores or chip.cores,
            "dies": dies,
            "clock": chip.clock,
            "power_limit": chip.power_limit * dies,
        }
    )
    main = next(part for part in shared if part.kind == "dram")
    keys = ("technology", "capacity", "bandwidth", "latency")
    return chip.with_values(
        {f"{main.name}.{key}": value for key, value in zip(keys, (*memory, None), strict=True)}
    )


def paths_of(chip):
    """All but the pinned figures, which are claims about the technology, not choices."""
    parts = [part for part in chip.core + chip.shared if part.kind not in KEPT_KINDS]
    own = [
        f"{part.name}.{each.name}" for part in parts for each in settings_of(type(part)) if not each.assumed
    ]
    return [*CHIP_SETTINGS * 3, *own]


def settled(chip, path):
    """The present value of a setting, even if it is automatic."""
    owner, _, key = path.rpartition(".")
    if chip.value(path) is not None:
        return chip.value(path)
    physical = resolve(chip)
    if not owner:
        return (
            physical.package.assembly.heat_w if key == "power_limit" else Rate(physical.die_port_bytes_per_s)
        )
    figures = physical.parts[owner]
    return {
        "bandwidth": Rate(figures.bandwidth_bytes_per_s),
        "latency": Delay(figures.latency_s),
        "misses_in_flight": round(figures.misses_in_flight),
    }[key]


def nudged(chip, path, rng):
    setting = setting_at(chip, path)
    if setting.auto and chip.value(path) is not None and rng.random() < 0.15:
        return None
    if setting.choices or setting.kind == "flag":
        return rng.choice(setting.choices) if setting.choices else not chip.value(path)
    old, factor = settled(chip, path), rng.choice((1.1, 1.25, 1.5, 2, 2, 4)) ** rng.choice((-1, 1))
    if isinstance(old, Rate):
        return Rate(float(f"{old.value * factor:.3g}"), old.per_clock)
    if isinstance(old, Delay):
        return Delay(float(f"{old.value * factor:.3g}"), old.in_clocks)
    if setting.power_of_two:
        return old * 2 if factor > 1 else old // 2
    if path.rpartition(".")[2].startswith("rate_") and (not old or rng.random() < 0.5):
        return 0 if old else 1
    if setting.kind == "size":
        return 1 << round(math.log2(old * factor)) if rng.random() < 0.5 else round(old * factor)
    return (
        math.ceil(old * factor - (factor < 1) / 2) if isinstance(old, int) else float(f"{old * factor:.3g}")
    )


def mutated(chip, rng):
    draw = rng.random()
    parts = [part for part in chip.core + chip.shared if part.kind not in KEPT_KINDS]
    if draw < 0.05:
        return chip.without(rng.choice(parts).name)
    if draw < 0.10:
        kind = rng.choice([kind for kind in KINDS if kind not in KEPT_KINDS])
        zone = rng.choice(KINDS[kind].zones)
        return chip if why_not(chip, kind, zone) else chip.with_part(kind, zone=zone)
    if draw < 0.16:
        return rescaled(chip, rng)
    path = rng.choice(paths_of(chip))
    return chip.with_values({path: nudged(chip, path, rng)})


def rescaled(chip, rng):
    """More or fewer cores, with the dies that they need and all the power that those can shed."""
    chip = chip.with_values({"cores": nudged(chip, "cores", rng), "cooling": None})
    dies = math.ceil(resolve(chip).area_mm2 / RETICLE_MM2)
    return chip.with_values({"dies": dies, "power_limit": rng.choice((700, 1100, 1500, 2300))})


def within_limits(chip):
    """The chip with the least change that the package asks for, or None."""
    for _ in range(6):
        physical = resolve(chip)
        if physical.buildable and physical.cost_usd <= BUDGET_USD:
            return chip
        heat = next(
            (limit for limit in physical.package.broken if limit.relief[0] == ("power_limit", "lower")), None
        )
        if heat:
            chip = chip.with_values({"power_limit": math.floor(heat.allowed)})
        elif chip.cores > 8:
            chip = chip.with_values({"cores": math.floor(chip.cores * 0.93)})
        else:
            break
    return None


def is_fair(chip):
    """Without bf16 the model would change; without a copy engine, trips between cores are not counted."""
    return any(part.kind == "copy_engine" for part in chip.core) and all(
        part.rate("bf16") for part in chip.core if part.kind == "matrix_unit"
    )


def score(chip, work):
    """Lower is better."""
    result = simulate(chip, work)
    if not result.fits_memory:
        return math.inf
    return math.log(max(result.time_s, crossing_s(chip, result))) + THRIFT * math.log(result.cost_usd)


def crossing_s(chip, result):
    """The engine holds only shared memories to `die_to_die`, so hold what passes between cores to it here."""
    if any(part.is_memory and part.places >= chip.dies for part in chip.shared):
        return 0.0
    moved_bytes = sum(result.parts[part.name].read_bytes for part in chip.core if part.kind == "copy_engine")
    return moved_bytes * (1 - 1 / chip.dies) / resolve(chip).die_to_die_bytes_per_s


def anneal(chip, work, tries, rng, temperature):
    best = present = (score(chip, work), chip)
    done = 0
    while done < tries:
        try:
            trial = present[1]
            for _ in range(rng.choice((1, 1, 2, 3))):
                trial = mutated(trial, rng)
            trial = within_limits(trial)
            if trial is None or trial == present[1] or not is_fair(trial):
                continue
            found = (score(trial, work), trial)
        except SandboxError:
            continue
        done += 1
        if found[0] < present[0] + temperature * (1 - done / tries) ** 2 * rng.expovariate(1):
            present = found
        best = min(best, found, key=lambda pair: pair[0])
    return best


def tidied(chip, work):
    """Without the parts and settings that the search left behind and that do not pay for themselves."""
    best = score(chip, work)
    removals = [(part.name, None) for part in chip.core + chip.shared if part.kind not in KEPT_KINDS]
    resets = [(None, path) for path in dict.fromkeys(paths_of(chip)) if path != "power_limit"]
    for name, path in removals + resets:
        try:
            trial = chip.without(name) if name else chip.with_values({path: setting_at(chip, path).default})
            if (
                trial != chip
                and is_fair(trial)
                and within_limits(trial) is trial
                and (found := score(trial, work)) <= best + SLACK
            ):
                chip, best = trial, min(found, best)
        except SandboxError:
            continue
    return chip


def search(work, tries, seed):
    """Half of the simulations go on the starts, and half on the best of them."""
    rng = random.Random(seed)
    starts = filter(None, (within_limits(start_from(*start)) for start in STARTS))
    starts = [chip for chip in starts if score(chip, work) < math.inf]
    found = [anneal(chip, work, tries // (2 * len(starts)), rng, FIRST_TEMPERATURE) for chip in starts]
    chip = min(found, key=lambda pair: pair[0])[1]
    for _ in range(2):
        chip = anneal(tidied(chip, work), work, tries // 4, rng, FIRST_TEMPERATURE / 4)[1]
    return tidied(chip, work)


def describe(name, chip, work):
    result, physical = simulate(chip, work), resolve(chip)
    print(
        f"\n{name}: {simulate(H100, work).time_s / result.time_s:.2f} times H100's speed, "
        f"{show_time(result.time_s)}, "
        f"{result.share_of_peak:.0%} of {result.peak_flops_per_s / 1e12:.0f} TFLOP/s, "
        f"${result.cost_usd:,.0f}, {show_area(result.area_mm2)}, {show_power(result.power_w)}"
    )
    print(" ", ", ".join(f"{key} {setting_at(chip, key).format(chip.value(key))}" for key in CHIP_SETTINGS))
    print(" ", "; ".join(f"{limit.name} {limit.reading}" for limit in physical.package.limits))
    losses = sorted(result.losses.items(), key=lambda item: -item[1])[:4]
    print("  lost to", ", ".join(f"{cause} {time_s / result.time_s:.0%}" for cause, time_s in losses))
    for part in chip.core + chip.shared:
        if part.kind not in KEPT_KINDS:
            figures, used = physical.parts[part.name], result.parts[part.name].utilization
            settings = ", ".join(
                f"{each.name} {(show_size if each.kind == 'size' else each.format)(value)}"
                for each in settings_of(type(part))
                if (value := getattr(part, each.name)) != each.default
            )
            rate = f", {show_rate(figures.bandwidth_bytes_per_s)}" if figures.bandwidth_bytes_per_s else ""
            print(f"  {part.name} ({show_area(figures.area_mm2)}{rate}, {used:.0%} busy): {settings}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--tries", type=int, default=1200, help="simulations for each workload")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a folder in which to save the winners")
    arguments = parser.parse_args()
    for name in arguments.workloads:
        work = load_workload(WORKLOADS[name][0], **WORKLOADS[name][1])
        winner = search(work, arguments.tries, arguments.seed).with_values({"name": f"Best for {name}"})
        describe(name, winner, work)
        if arguments.out:
            arguments.out.mkdir(parents=True, exist_ok=True)
            save_chip(winner, arguments.out / f"{name}.toml")


if __name__ == "__main__":
    main()
