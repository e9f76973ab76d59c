"""The turns that micro-batches take on a pipeline's stages, for drawing them."""

from typing import NamedTuple

from ...workload.splits import Split
from .stages import filling_turns, group_size


class Turn(NamedTuple):
    stage: int
    micro_batch: int
    chunk: int
    backward: bool
    start_s: float
    end_s: float


_Task = tuple[int, int, bool]  # micro-batch, chunk, and whether it runs backward


def turns_of(split: Split, forward_s: float, backward_s: float) -> list[Turn]:
    """One forward and one backward turn alternate, once the pipeline is full (Narayanan et al., 2021).

    The times are those of a micro-batch on one stage. The cost grows with stages x micro-batches x chunks.
    """
    stages, chunks = split.pipeline, split.interleave
    waiting = [_order(split, stage, trains=backward_s > 0)[::-1] for stage in range(stages)]
    free_s, turns = [0.0] * stages, []
    done_s: dict[tuple[int, int, bool], float] = {}  # by micro-batch, place in the model and direction
    while any(waiting):
        for stage, tasks in enumerate(waiting):
            while tasks:
                micro_batch, chunk, backward = tasks[-1]
                place = chunk * stages + stage
                before = (micro_batch, place + 1, True) if backward else (micro_batch, place - 1, False)
                ready_s = done_s.get(before) if 0 <= before[1] < stages * chunks else 0.0
                if ready_s is None:
                    break
                tasks.pop()
                start_s = max(ready_s, free_s[stage])
                free_s[stage] = start_s + (backward_s if backward else forward_s) / chunks
                done_s[micro_batch, place, backward] = free_s[stage]
                turns.append(Turn(stage, micro_batch, chunk, backward, start_s, free_s[stage]))
    return turns


def _order(split: Split, stage: int, trains: bool) -> list[_Task]:
    chunks, count, size = split.interleave, split.micro_batches, group_size(split)
    pairs = [
        (micro_batch, chunk)
        for first in range(0, count, size)
        for chunk in range(chunks)
        for micro_batch in range(first, first + size)
    ]
    forward = [(micro_batch, chunk, False) for micro_batch, chunk in pairs]
    if not trains:
        return forward
    backward = [(micro_batch, chunks - 1 - chunk, True) for micro_batch, chunk in pairs]
    filling = min(filling_turns(split, stage), len(pairs))
    steady = [task for pair in zip(forward[filling:], backward, strict=False) for task in pair]
    return forward[:filling] + steady + backward[len(pairs) - filling :]
