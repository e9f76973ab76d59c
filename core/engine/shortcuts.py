"""Says when the fast mode's traffic is known to stray from the exact mode's."""

import numpy as np

from ..compiler.machine import Machine
from ..compiler.program import Program
from ..compiler.records import A, B
from .ledger import Ledger

_NOTICEABLE = 0.1  # of the run's time


def shortcut_warnings(machine: Machine, program: Program, ledger: Ledger) -> list[str]:
    """The fast mode assumes that a cache holds a whole step of a wave, and that all cores see one cache."""
    jobs, cores = ledger.jobs, machine.chip.cores
    time_s = ledger.totals["time_s"] * program.repeats
    shares_panels = jobs["tiles_m"] * jobs["tiles_n"] > 1
    warnings = []
    for cache in machine.memories[: max(int(machine.core["chain"][0]) - 1, 0)]:
        tiles = np.minimum(jobs["tiles"], cores) / cache["domains"]
        rows = np.minimum(tiles, jobs["group_rows"])
        step_bytes = jobs["first_bytes"][:, A] * rows + jobs["first_bytes"][:, B] * tiles / np.maximum(
            rows, 1
        )
        if cache["domains"] > 1 and not cache["peers"]:
            doubtful = (step_bytes * jobs["steps"] < 2 * cache["capacity_bytes"]) | (tiles > 1)
            reason = "is several separate caches"
        else:
            doubtful = (4 * step_bytes > cache["capacity_bytes"]) & (tiles > 1)
            reason = "barely holds one step of every core"
        if time_s[doubtful & shares_panels].sum() > _NOTICEABLE * time_s.sum():
            name = machine.parts[cache["part"]].name
            warnings.append(f"{name} {reason}, so the traffic beyond it is rough; an exact run measures it.")
    return warnings
