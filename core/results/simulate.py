"""`simulate`: a chip and a workload in, a result out."""

from typing import TYPE_CHECKING

from ..chip.chip import Chip
from ..errors import SandboxError
from ..units import quote
from ..workload.workload import Workload
from .checks import MOST_SEED, whole_number

if TYPE_CHECKING:
    from .result import Result

MOST_ROTATION = 2**20


def simulate(
    chip: Chip, work: Workload, seed: int = 0, rotate: int | None = None, exact: bool = False
) -> "Result":
    """Runs one pass of `work` on `chip`. The same inputs and seed give the same result.

    Memories start cold. With `rotate=N` the pass is instead a steady-state one, in a loop over N copies
    of all inputs. `exact=True` turns sampling and extrapolation off.
    """
    return simulate_after(chip, work, seed, rotate, exact, other_bytes=0.0)


def simulate_after(
    chip: Chip, work: Workload, seed: int, rotate: int | None, exact: bool, other_bytes: float
) -> "Result":
    """As `simulate`, with `other_bytes` of unrelated work passing through the caches between passes."""
    if not isinstance(chip, Chip):
        raise SandboxError(f"{quote(chip)} is not a chip; get one from load_chip")
    if not isinstance(work, Workload):
        raise SandboxError(f"{quote(work)} is not a workload; get one from load_workload")
    seed = whole_number("seed", seed, 0, MOST_SEED)
    rotate = None if rotate is None else whole_number("rotate", rotate, 1, MOST_ROTATION)
    # numba and numpy take a while to import, and much of the interface needs neither.
    from ..compiler.plan import Conditions
    from .runs import run

    return run(chip, work, Conditions(seed, rotate, bool(exact), other_bytes))
