"""The ways to split a workload, and the fewest chips on which one of them fits."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from ...limits import MAX_CHIPS
from ...workload.software import Software
from ...workload.splits import Divisible, Split, pinned
from ...workload.workload import Workload
from .memory import memory_of
from .share import divided

_NEXT_COUNTS = 8  # tried one by one, before only round counts are
_MOST_INTERLEAVE = 10
_LEAST_STEP = 1.45  # between the sizes of micro-batch that are tried


def divisors(number: int) -> list[int]:
    small = [each for each in range(1, math.isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})


def degrees(params: Mapping[str, Any], model: Divisible, chips: int) -> Iterator[Split]:
    """Each way to divide `chips` among the degrees that `params` leave open, in one pass each."""
    if "pipeline" not in params:
        yield Split(chips, micro_batch=params["batch"])
        return
    kept, batch = pinned(params), params["batch"]
    for pipeline in [kept["pipeline"]] if "pipeline" in kept else divisors(chips):
        if chips % pipeline or (pipeline > 1 and pipeline * kept.get("interleave", 1) > model.layers):
            continue
        for data in [kept["data"]] if "data" in kept else divisors(math.gcd(chips // pipeline, batch)):
            if chips % (pipeline * data) or batch % (data * kept.get("micro_batch", 1)):
                continue
            tensor = chips // (pipeline * data)
            for expert in divisors(math.gcd(tensor * data, model.experts or 1)):
                if expert == kept.get("expert", expert) and not (tensor % expert and expert % tensor):
                    yield Split(tensor, pipeline, data, expert, micro_batch=batch // data)


def variants(params: Mapping[str, Any], model: Divisible, split: Split, trains: bool) -> Iterator[Split]:
    """`split` with the other choices that `params` leave open, but for those that only save memory."""
    kept, batch = pinned(params), split.micro_batch

    def options(name: str, *values: Any) -> tuple[Any, ...]:
        return (kept[name],) if name in kept else values

    chunks = [each for each in divisors(model.layers // split.pipeline or 1) if each <= _MOST_INTERLEAVE]
    # Sharding divides the optimizer's work too, so in training it may also save time.
    for shard, micro_batch, interleave, sequence_parallel in product(
        options("shard", False, *[True] * (trains and split.pipeline == 1)) if split.data > 1 else (False,),
        options("micro_batch", *_spaced(divisors(batch))),
        options("interleave", *chunks) if split.pipeline > 1 else (1,),
        options("sequence_parallel", False, True) if split.tensor > 1 else (False,),
    ):
        passes, recompute = batch // micro_batch, kept.get("recompute", "none") if trains else "none"
        if interleave == 1 or passes >= split.pipeline or "interleave" in kept:  # else it gains nothing
            yield Split(*split[:4], shard, micro_batch, passes, interleave, recompute, sequence_parallel)


def _spaced(sizes: list[int]) -> list[int]:
    """`sizes`, without those that are close to the next larger one."""
    kept = [sizes[-1]]
    for size in reversed(sizes):
        kept += [size] * (size * _LEAST_STEP <= kept[-1])
    return kept


def leaner(params: Mapping[str, Any], split: Split, trains: bool) -> Iterator[Split]:
    """The next splits to try if `split` does not fit."""
    if split.data > 1 and not split.shard:
        yield split._replace(shard=True)
    if trains and split.recompute != "full" and "recompute" not in pinned(params):
        yield split._replace(recompute="attention" if split.recompute == "none" else "full")


def frugal(params: Mapping[str, Any], split: Split, trains: bool) -> Split:
    """The variant of `split` that needs the least memory."""
    if "pipeline" not in params:
        return split
    kept = pinned(params)
    micro_batch = kept.get("micro_batch", 1)
    return split._replace(
        shard=split.data > 1,
        micro_batch=micro_batch,
        micro_batches=split.micro_batch // micro_batch,
        interleave=kept.get("interleave", 1) if split.pipeline > 1 else 1,
        recompute=kept.get("recompute", "full") if trains else "none",
        sequence_parallel=split.tensor > 1,
    )


def smallest_splits(work: Workload, chips: int, seed: int) -> list[Split]:
    """A few splits of `chips` that need little memory, of which a search for the best always tries the fit.

    Stages and shards repeat nothing, so they come first. Tensors divide what a single sequence needs.
    """
    params, model = work.params, Divisible.of(work.forward(seed))
    splits = [frugal(params, split, work.trains) for split in degrees(params, model, chips)]
    fewest_experts = {split[:3]: split for split in reversed(splits)}
    by_tensor = {split.tensor: split for split in sorted(fewest_experts.values(), key=lambda s: s.pipeline)}
    return sorted({*by_tensor.values(), *(s for s in fewest_experts.values() if s.pipeline == 1)})


def fitting_split(
    work: Workload, chips: int, software: Software, capacity_bytes: float, seed: int
) -> Split | None:
    def needs_bytes(split: Split) -> float:
        return memory_of(divided(work, split, software, seed), split, software).total_bytes

    def needs() -> list[tuple[float, Split]]:
        return [(needs_bytes(split), split) for split in smallest_splits(work, chips, seed)]

    least_bytes, split = min(
        work.remembered(("needs", chips, software), seed, needs), default=(math.inf, None)
    )
    return split if least_bytes <= capacity_bytes else None


def fewest_chips(work: Workload, software: Software, capacity_bytes: float, seed: int) -> int:
    """A count at which some split fits, and few or none below it do. It is 0 if there is no such count."""
    one = frugal(work.params, Split(micro_batch=int(work.params["batch"])), work.trains)
    memory = work.remembered(
        ("whole", software), seed, lambda: memory_of(divided(work, one, software, seed), one, software)
    )
    # No split can hold less than this, in all.
    least = max(math.ceil((memory.total_bytes - memory.activations_bytes) / capacity_bytes), 1)
    kept = pinned(work.params)
    unit = math.lcm(kept.get("data", 1), kept.get("expert", 1)) * kept.get("pipeline", 1)
    for chips in _counts(math.ceil(least / unit)):
        if chips * unit > MAX_CHIPS:
            break
        if fitting_split(work, chips * unit, software, capacity_bytes, seed):
            return chips * unit
    return 0


def _counts(least: int) -> Iterator[int]:
    """Small counts one by one. Large ones divide a model well only if they are round: 4, 5 or 6 doubled."""
    one_by_one = range(least, min(least + _NEXT_COUNTS, 4 * _NEXT_COUNTS))
    yield from one_by_one
    round_counts = (odd << power for power in range(MAX_CHIPS.bit_length()) for odd in (4, 5, 6))
    yield from (count for count in round_counts if count >= max(least, one_by_one.stop))
