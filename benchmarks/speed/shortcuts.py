"""How far the shortcuts stray from `exact=True`, whether more is ever slower, and what forced tiles gain."""

import random
import sys
from pathlib import Path

import numpy as np

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.results.result import Result
from chipsandbox.core.workload.workload import Workload

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from support.edits import gain_from_forcing, random_product, slowdown_from_more, unlimited_chip

UNSEEN = 2_000_000
FIGURES = ("time", "DRAM traffic", "energy")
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


def errors(cases: int = 300) -> np.ndarray:
    """Relative errors of the fast mode on random presets and workloads, cold and steady: a row for each."""
    pick = random.Random(0)
    return np.array(
        [
            _errors(load_chip(pick.choice(PRESETS)), random_workload(pick), pick.choice([None, None, 1]))
            for _ in range(cases)
        ]
    )


def _errors(chip: Chip, work: Workload, rotate: int | None) -> list[float]:
    """In each of `FIGURES`."""
    fast, exact = (_figures(simulate(chip, work, 0, rotate, mode)) for mode in (False, True))
    pairs = zip(fast, exact, strict=True)
    return [abs(got - wanted) / wanted if wanted else float(got > 0) for got, wanted in pairs]


def _figures(result: Result) -> tuple[float, float, float]:
    return result.time_s, result.memory_traffic_bytes, result.energy_j


def traffic_errors(shapes: int = 20) -> dict[str, list[float]]:
    """Relative errors of the fast mode's DRAM traffic on large products, for each preset that has a cache."""
    found = {}
    for name in PRESETS:
        chip, pick = load_chip(name), random.Random(name)
        if any(part.kind == "cache" for part in chip.shared):
            sizes = [{side: round(2 ** pick.uniform(9, 13.3)) for side in "mnk"} for _ in range(shapes)]
            found[name] = [_errors(chip, load_workload("gemm", **each), None)[1] for each in sizes]
    return found


def report_shortcuts() -> None:
    found = errors()
    print(f"Against exact=True, {len(found)} random cases: mean, 95th percentile and worst error")
    for figure, values in zip(FIGURES, found.T, strict=True):
        print(f"  {figure}: {values.mean():.2%}, {np.quantile(values, 0.95):.2%}, {values.max():.1%}")
    by_chip = traffic_errors()
    every, worst = np.concatenate(list(by_chip.values())), max(by_chip, key=lambda name: max(by_chip[name]))
    print(
        f"DRAM traffic of {len(every)} large products on {len(by_chip)} chips with a cache: "
        f"{(every < 0.05).sum()} within 5%, mean {every.mean():.2%}, worst {every.max():.1%} ({worst})",
        flush=True,
    )


def report_edits(edits: int = 10_000, products: int = 1000) -> None:
    """On seeds that neither the tests nor the search's tuning used."""
    ratios = sorted(map(slowdown_from_more, range(UNSEEN, UNSEEN + edits)), reverse=True)
    slower = [(ratio, case) for ratio, case in ratios if ratio > 1.03]
    print(f"More of a resource: {len(slower)} of {edits} are over 3% slower, at worst {ratios[0][0] - 1:.1%}")
    for ratio, case in slower:
        print(f"  {ratio - 1:.1%} {case}")
    seeds = range(UNSEEN, UNSEEN + products)
    gains = [gain_from_forcing(unlimited_chip(seed), random_product(seed), seed) for seed in seeds]
    print(
        f"Forced tiles: {sum(gain > 1.05 for gain in gains)} of {products} ops gain over 5%, "
        f"at most {max(gains) - 1:.1%} (seed {seeds[np.argmax(gains)]})"
    )


if __name__ == "__main__":
    report_shortcuts()
    report_edits()
