"""What would help: candidate edits, each simulated and ranked by its gain for its cost."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...chip.chip import Chip
from ...errors import SandboxError
from ...results.simulate import simulate
from ...workload.workload import Workload
from .candidates import candidates
from .edit import Edit

LEAST_SPEEDUP = 1.01


@dataclass(frozen=True, slots=True)
class Advice:
    """An edit and what it did. The changes are fractions of the figure before it, over all chips."""

    edit: Edit
    time_s: float
    speedup: float
    area_change_mm2: float
    area_change: float
    energy_change: float
    makes_it_fit: bool  # the design could not be built or was too small for the model, and now is neither
    cost_change_usd: float
    cost_change: float

    @property
    def gain_for_cost(self) -> float:
        """The speed that a dollar of chip buys, over what it bought before."""
        return self.speedup / (1 + self.cost_change)


def advise(
    chip: Chip,
    work: Workload,
    seed: int = 0,
    rotate: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> list[Advice]:
    """The edits that make `work` at least 1% faster, best first.

    Changes to the chip and its compiler come first, by speed for a dollar; then changes to the model.
    `progress` is called with the fraction done, and may raise an exception to stop.
    """
    found = []
    for done, advice in stream_advice(chip, work, seed, rotate):
        found += [advice] if advice else []
        if progress:
            progress(done)
    return ranked(found)


def stream_advice(
    chip: Chip, work: Workload, seed: int = 0, rotate: int | None = None
) -> Iterator[tuple[float, Advice | None]]:
    """After each simulation, the fraction done and the advice if that edit helped. Stop reading to cancel."""
    before = simulate(chip, work, seed, rotate)
    unfit = not (before.fits_memory and before.buildable)

    def tried(edit: Edit) -> Advice | None:
        new_chip, new_work = edit.apply(chip, work)
        try:
            after = simulate(new_chip, new_work, seed, rotate)
        except SandboxError:
            return None
        speedup = before.time_s / after.time_s
        if not (after.fits_memory and after.buildable) or (speedup < LEAST_SPEEDUP and not unfit):
            return None
        more_chips = after.chips / before.chips
        area_mm2 = after.area_mm2 * more_chips - before.area_mm2
        energy = after.energy_j * more_chips / before.energy_j - 1.0
        area, usd = area_mm2 / before.area_mm2, after.cost_usd * more_chips - before.cost_usd
        return Advice(
            edit, after.time_s, speedup, area_mm2, area, energy, unfit, usd, usd / (before.cost_usd or 1.0)
        )

    edits = candidates(chip, work, before)
    for done, edit in enumerate(edits, start=1):
        yield done / len(edits), tried(edit)


def ranked(advice: Iterable[Advice]) -> list[Advice]:
    """Changes to the model last. Each kind by gain for cost, and among equal gains by energy."""
    return sorted(
        advice, key=lambda one: (one.edit.changes_model, -round(one.gain_for_cost, 3), one.energy_change)
    )
