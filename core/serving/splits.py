"""The splits of a model that are worth trying for serving."""

from collections.abc import Iterator

from ..errors import SandboxError
from ..workload.ops import Attention
from ..workload.splits import Divisible, Split, split_of
from ..workload.workload import Workload

# Copies that share their experts each run attention alone, or on a few chips.
_TENSOR_BESIDE_SHARED_EXPERTS = (1, 4)
_MOST_TENSOR_WITHOUT_HEADS = 64


def doublings(most: int) -> list[int]:
    return [2**power for power in range(most.bit_length())]


def counts_of(work: Workload) -> tuple[Divisible, int]:
    """The model's layers and experts, and the most chips that can divide its heads."""

    def count() -> tuple[Divisible, int]:
        graph = work.with_params(phase="decode").forward(batch=1)
        heads = (op.heads for block in graph.blocks for op in block.ops if isinstance(op, Attention))
        return Divisible.of(graph), max(heads, default=_MOST_TENSOR_WITHOUT_HEADS)

    return work.remembered("counts", 0, count)


def given_splits(work: Workload) -> list[Split]:
    """The workload's own split or, if it asks for the best, all that keep the degrees which it sets."""
    from ..compiler.splitting.choices import degrees

    model, heads = counts_of(work)
    chips = int(work.params["chips"])
    # The scheduler chooses the batches.
    params = {**work.params, "phase": "decode", "batch": chips, "micro_batch": 0, "interleave": 1}
    if params["split"] == "given":
        return [split_of(params | {"batch": params["data"]}, model)]
    found = [
        split
        for split in degrees(params, model, chips)
        if split.expert in (1, split.tensor, split.tensor * split.data, params["expert"])
    ]
    if not found:
        raise SandboxError(f"no split of {chips} chips keeps the pipeline, data and expert that were given")
    return [split for split in found if split.tensor <= heads] or found


def stages(work: Workload, max_chips: int) -> Iterator[Split]:
    """The ways to divide one stage's layers.

    Copies that share nothing are left out, since they change neither speed nor the price of a token.
    """
    model, heads = counts_of(work)
    for chips in doublings(max_chips):
        if chips <= heads:
            yield Split(chips)
        if chips > 1 and model.experts and model.experts % chips == 0:
            if chips <= heads:
                yield Split(chips, expert=chips)
            for tensor in _TENSOR_BESIDE_SHARED_EXPERTS:
                if tensor < chips:
                    yield Split(tensor, data=chips // tensor, expert=chips)
