"""What the System level shows, worked out from a result. No Qt, and slow enough for a worker."""

from dataclasses import dataclass

from ....core.compiler.splitting.turns import Turn, turns_of
from ....core.results.result import Result
from ....core.results.system import System, Traffic
from ....core.workload.splits import Split
from ....core.workload.workload import Workload

_MOST_TURNS = 4000
_MOST_LANES = 8


@dataclass(frozen=True)
class Summary:
    title: str
    system: System
    time_s: float
    micro_batches: int  # in `lanes`; fewer than the split's if those would be too many to draw
    lanes: dict[int, list[Turn]]  # of some stages, the first and the last among them

    def traffic(self, degree: str) -> Traffic | None:
        return next((each for each in self.system.traffic if each.degree == degree), None)

    def bytes_per_s(self, traffic: Traffic) -> float:
        """Sent by one chip, as a mean over the step."""
        return sum(traffic.sent_bytes.values()) / self.time_s

    def layers_of(self, stage: int) -> str:
        stages = self.system.stages
        first, count = sum(each.layers for each in stages[:stage]) + 1, stages[stage].layers
        if not count:
            return "Whole model" if len(stages) == 1 else f"Stage {stage + 1}"
        if self.system.split.interleave > 1:  # its layers are not neighbours
            return f"Stage {stage + 1}: {count} layer{'s' * (count > 1)}"
        return f"Layers {first}–{first + count - 1}" if count > 1 else f"Layer {first}"


def summarize(result: Result, work: Workload) -> Summary:
    system = result.system
    split = _drawable(system.split)
    last = split.pipeline - 1
    lanes: dict[int, list[Turn]] = {round(at * last / (_MOST_LANES - 1)): [] for at in range(_MOST_LANES)}
    for turn in turns_of(split, system.forward_s, system.backward_s):
        if turn.stage in lanes:
            lanes[turn.stage].append(turn)
    chips = "one chip" if result.chips == 1 else f"{result.chips:,} chips"
    degrees = [
        f"{name} {getattr(split, name):,}"
        for name in ("tensor", "pipeline", "data")
        if getattr(split, name) > 1
    ]
    title = f"{work.title} on {chips}" + (f": {' × '.join(degrees)}" if degrees and work.splits else "")
    title += f", experts in {split.expert} groups" * (split.expert > 1) + ", sharded" * split.shard
    return Summary(title, system, result.time_s, split.micro_batches, lanes)


def sample(count: int, most: int) -> list[int | None]:
    """The first few of `count` things and the last, with None where some are left out."""
    return [*range(count)] if count <= most else [*range(most - 1), None, count - 1] if most > 1 else [0]


def _drawable(split: Split) -> Split:
    rounds = max(_MOST_TURNS // (2 * split.interleave * split.pipeline**2), 1)
    return split._replace(
        micro_batches=min(split.micro_batches, min(rounds, max(64 // split.pipeline, 2)) * split.pipeline)
    )
