"""The ways to split a workload, and the fewest chips on which one of them fits."""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...limits import MAX_CHIPS
from ...workload.software import Software
from ...workload.splits import Divisible, Recompute, Split, pinned
from ...workload.workload import Workload
from .memory import memory_of, most_bytes
from .resizing import divisors
from .share import divided
from .sizing import Sizer

_NEXT_COUNTS = 8  # tried one by one, before only round counts are
_LEANEST = 2
_DOUBT = 1.03  # the estimate of memory may be this much too high
_MOST_INTERLEAVE = 10
_LEAST_STEP = 1.45  # between the sizes of micro-batch that are tried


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


class Options(NamedTuple):
    """The values of a split's other choices."""

    shard: tuple[bool, ...]
    micro_batch: tuple[int, ...]  # rising
    interleave: tuple[int, ...]
    recompute: tuple[Recompute, ...]  # each saves more memory than the last
    sequence_parallel: tuple[bool, ...]


def options_of(kept: Mapping[str, Any], model: Divisible, degrees: Split, trains: bool) -> Options:
    """What a search may try with these degrees. `kept` holds the choices that it must keep."""

    def open_to(name: str, applies: bool, *values: Any) -> tuple[Any, ...]:
        return values[:1] if not applies else (kept[name],) if name in kept else values

    chunks = [each for each in divisors(model.layers // degrees.pipeline or 1) if each <= _MOST_INTERLEAVE]
    return Options(
        open_to("shard", degrees.data > 1, False, True),
        open_to("micro_batch", True, *_spaced(divisors(degrees.micro_batch))),
        open_to("interleave", degrees.pipeline > 1, *chunks),
        open_to("recompute", trains, "none", "attention", "full"),
        open_to("sequence_parallel", degrees.tensor > 1, False, True),
    )


@functools.lru_cache(maxsize=256)
def _spaced(sizes: tuple[int, ...]) -> list[int]:
    """`sizes`, without those that are close to the next larger one."""
    kept = [sizes[-1]]
    for size in reversed(sizes):
        kept += [size] * (size * _LEAST_STEP <= kept[-1])
    return kept[::-1]


def _frugal(degrees: Split, options: Options) -> Split:
    """The split with these degrees that needs the least memory."""
    shard, micro_batch = options.shard[-1], options.micro_batch[0]
    passes = degrees.micro_batch // options.micro_batch[0]
    others = (options.interleave[0], options.recompute[-1], options.sequence_parallel[-1])
    return Split(*degrees[:4], shard, micro_batch, passes, *others)


def leanest_splits(work: Workload, chips: int, sizer: Sizer, seed: int) -> list[Split]:
    """The few splits of `chips` that are estimated to need the least memory."""
    params, model, kept = work.params, Divisible.of(work.forward(seed)), pinned(work.params)
    splits = list(degrees(params, model, chips))
    if "pipeline" in params:
        splits = [_frugal(split, options_of(kept, model, split, sizer.trains)) for split in splits]
    return sorted(splits, key=sizer.needs_bytes)[:_LEANEST]


def needs_bytes(work: Workload, split: Split, software: Software, seed: int) -> float:
    return memory_of(divided(work, split, software, seed), split, software).total_bytes


def sizer_of(work: Workload, software: Software, seed: int) -> Sizer:
    params = work.params
    sequences = pinned(params).get("micro_batch", 1) if "pipeline" in params else int(params["batch"])
    return Sizer(work, software, sequences, seed)


def fewest_chips(work: Workload, software: Software, capacity_bytes: float, seed: int) -> int:
    """A count at which some split fits, and few or none below it do. It is 0 if there is no such count."""
    kept, whole = pinned(work.params), work.forward(seed)
    if not (work.trains or kept):  # as a rule, tensor parallelism fits the first count that could hold it
        chips = next(_counts(math.ceil((whole.weight_bytes + whole.state_bytes) / capacity_bytes)), 0)
        if 0 < chips <= MAX_CHIPS and most_bytes(whole, chips) <= capacity_bytes:
            return chips
    sizer = work.remembered(("sizer", software), seed, lambda: sizer_of(work, software, seed))

    def fits(chips: int) -> bool:
        splits = work.remembered(
            ("lean", chips, software), seed, lambda: leanest_splits(work, chips, sizer, seed)
        )
        likely = (split for split in splits if sizer.needs_bytes(split) <= _DOUBT * capacity_bytes)
        return any(needs_bytes(work, split, software, seed) <= capacity_bytes for split in likely)

    passes = int(work.params["batch"]) // sizer.sequences
    use = memory_of(sizer.one, Split(micro_batch=sizer.sequences, micro_batches=passes), software)
    # No split can hold less than this, in all.
    least = max(math.ceil((use.total_bytes - use.activations_bytes) / capacity_bytes), 1)
    unit = math.lcm(kept.get("data", 1), kept.get("expert", 1)) * kept.get("pipeline", 1)
    counts = (count * unit for count in _counts(math.ceil(least / unit)))
    return next((chips for chips in counts if chips <= MAX_CHIPS and fits(chips)), 0)


def _counts(least: int) -> Iterator[int]:
    """Small counts one by one. Large ones divide a model well only if they are round: 4, 5 or 6 doubled."""
    one_by_one = range(least, min(least + _NEXT_COUNTS, 4 * _NEXT_COUNTS))
    yield from one_by_one
    round_counts = (odd << power for power in range(MAX_CHIPS.bit_length()) for odd in (4, 5, 6))
    yield from (count for count in round_counts if count >= max(least, one_by_one.stop))
