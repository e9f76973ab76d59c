"""A run's roofs, and where each op stands under them."""

from functools import partial

from .. import units
from ..chip.costs import resolve
from ..results.result import OpResult
from ..studies.comparison.compare import Run

_LEVELS = ("scratchpad", "cache", "dram")


def roofs(run: Run) -> dict[str, float]:
    """Each memory level that the run uses, from the compute outward, with the bandwidth of all its copies."""
    figures, used = resolve(run.chip).parts, run.result.parts
    return {
        part.name: figures[part.name].bandwidth_bytes_per_s * figures[part.name].copies
        for part in run.chip.core + run.chip.shared
        if part.kind in _LEVELS and used[part.name].read_bytes + used[part.name].write_bytes
    }


def intensity(op: OpResult, level: str) -> float:
    """FLOPs for each byte that `level` moves; 0 if the op has no FLOPs or no such bytes."""
    both_ways = op.read_bytes.get(level, 0.0), op.write_bytes.get(level, 0.0)
    # A byte that misses both enters and leaves a cache, and takes up its bandwidth once.
    moved_bytes = max(both_ways) if level in op.hit_rate else sum(both_ways)
    return op.flops / moved_bytes if moved_bytes else 0.0


show_flops = partial(units.show_si, unit="FLOP/s")


show_intensity = partial(units.show_si, unit="FLOP/B")
