"""Whether a workload fits in a chip's main memory, and how many chips it needs."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..chip.chip import Chip
from ..compiler.machine import machine_of
from ..compiler.splitting.choices import fewest_chips
from ..compiler.splitting.share import Share
from ..limits import MAX_CHIPS
from ..units import show_size
from ..workload.workload import Workload


def main_memories(chip: Chip) -> dict[str, float]:
    """The capacity of each memory that holds the model: every tier of DRAM, or what stands in for it."""
    machine = machine_of(chip)
    names = [part.name for part in machine.parts if part.kind == "dram"] or [machine.main.name]
    figures = machine.physical.parts
    return {name: figures[name].capacity_bytes * figures[name].copies for name in names}


@dataclass(frozen=True)
class Fit:
    work: Workload
    share: Share
    memories: dict[str, float]
    seed: int

    @property
    def capacity_bytes(self) -> float:
        return sum(self.memories.values())

    @property
    def fits(self) -> bool:
        return self.share.graph.footprint_bytes <= self.capacity_bytes

    @cached_property
    def chips_needed(self) -> int:
        """A count at which the best split fits, or 0 if there is none."""
        chips = self.share.graph.chips
        if self.fits and chips == 1:
            return 1
        if self.work.splits:
            needed = fewest_chips(self.work, self.share.software, self.capacity_bytes, self.seed)
        else:
            needed = self._in_proportion()
        return min(needed or chips, chips) if self.fits else needed

    def _in_proportion(self) -> int:
        """For a workload that divides itself among its chips, or one that cannot be asked to."""
        graph = self.share.graph
        chips = math.ceil(graph.footprint_bytes * graph.chips / self.capacity_bytes)
        while "chips" in self.work.params and chips <= MAX_CHIPS:
            footprint_bytes = self.work.remembered(
                ("footprint", chips),
                self.seed,
                lambda count=chips: self.work.with_params(chips=count).graph(self.seed).footprint_bytes,  # type: ignore[misc]
            )
            if footprint_bytes <= self.capacity_bytes:
                return chips
            chips = math.ceil(chips * max(footprint_bytes / self.capacity_bytes, 1.05))
        return 0 if "chips" in self.work.params else chips

    def warnings(self) -> list[str]:
        if self.fits:
            return []
        needed, graph = self.chips_needed, self.share.graph
        best = " with the best split" * ("split" in self.work.params)
        remedy = f"it takes at least {needed} chips{best}" if needed else "no number of chips can hold it"
        holders = " and ".join(self.memories) + (" holds" if len(self.memories) == 1 else " hold")
        return [
            f"The workload needs {show_size(graph.footprint_bytes)} on each chip and {holders} "
            f"{show_size(self.capacity_bytes)}: {remedy}. It is simulated as if it fit."
        ]
