"""How far a result can be trusted, for its kinds of work on its chip. See docs/accuracy.md."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..chip.chip import Chip
from ..chip.settings import Described, settings_of
from ..formats.designs.chips import chip_presets, load_chip
from ..units import Delay, Rate

UNMEASURED_ERROR = 0.2  # about that of the chips which inherit a relative's calibration
# Work to which no chip is fitted, by the measurements that there are.
_UNFITTED_ERRORS = {"vector": 0.3, "gather": 0.3, "collective": 0.12}
_STACK_ERROR = 0.1  # of whole steps under a software stack
_SERVED_ERROR, _FIRST_TOKEN_ERROR = 0.12, 0.34  # of whole servers on measured chips
# A rule of thumb: so many doublings, in all settings together, make a design a chip that nobody measured.
_FAR_DOUBLINGS = 8.0
_KIND_NAMES = {
    "matmul": "matrix products", "attention": "attention", "vector": "vector work", "gather": "lookups",
    "collective": "exchanges between chips",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Trust:
    error: float  # the mean error of time to expect, as a fraction
    sentence: str


def trust_of(chip: Chip, time_by_kind_s: Mapping[str, float], under_stack: bool) -> Trust:
    """Each kind of work's error, weighted by its time. An edited chip's errors rise toward the unmeasured."""
    calibration = chip.calibration
    measured = {"matmul": calibration.error, "attention": calibration.attention_error}
    relative = _measured_relative(chip) if calibration.error is not None else None
    distance = min(_doublings(relative, chip) / _FAR_DOUBLINGS, 1.0) if relative else 0.0

    def error_of(kind: str) -> float:
        known = measured.get(kind)
        if known is None:
            return _UNFITTED_ERRORS.get(kind, UNMEASURED_ERROR)
        return known + max(UNMEASURED_ERROR - known, 0.0) * distance

    total_s = sum(time_by_kind_s.values())
    error = sum(error_of(kind) * time_s / total_s for kind, time_s in time_by_kind_s.items() if time_s)
    error = max(error, _STACK_ERROR if under_stack else 0.0)
    kind = max(time_by_kind_s, key=time_by_kind_s.__getitem__)
    if calibration.error is None:
        basis = "this chip has not been measured, so trust trends more than figures"
    elif measured.get(kind) is None:
        basis = "the chip's calibration was not fitted to that"
    elif relative and distance:
        basis = f"that was measured on {relative.name}, from which this design has been edited"
    else:
        basis = "that was measured on this chip"
    return Trust(
        error, f"Expect times to be off by about {error:.0%}. Most goes to {_KIND_NAMES[kind]}; {basis}."
    )


def served_trust(step: Trust, under_stack: bool) -> Trust:
    """From that of a decode step. The error is that of the time between tokens."""
    if not under_stack:
        limit = "This is the hardware's limit, which no server reaches: name a software stack to see one."
        return Trust(step.error, f"{limit} {step.sentence}")
    error = max(step.error, _SERVED_ERROR)
    first_error = _FIRST_TOKEN_ERROR + error - _SERVED_ERROR
    expected = (
        f"Expect the next token's time to be off by about {error:.0%}, and the first's by {first_error:.0%}."
    )
    checked = "Whole servers were checked on two GPUs only."
    return Trust(error, f"{expected} {checked} {step.sentence.partition('. ')[2]}")


def _measured_relative(chip: Chip) -> Chip | None:
    """The nearest preset that was fitted to the same measurements; none for a user's own calibration."""
    relatives = _presets_based_on(chip.calibration.basis)
    alike = [one for one in relatives if one.calibration.error == chip.calibration.error]
    return min(alike or relatives, key=lambda relative: _doublings(relative, chip), default=None)


@functools.lru_cache(maxsize=32)
def _presets_based_on(basis: str) -> list[Chip]:
    paths = [preset.path for preset in chip_presets() if preset.group == "preset"]
    return [load_chip(path) for path in paths if basis and basis in path.read_text(encoding="utf-8")]


def _doublings(old: Chip, new: Chip) -> float:
    """How far two designs lie apart. A part that only one of them has counts as two doublings."""
    before, after = ({(part.name, part.kind): part for part in one.core + one.shared} for one in (old, new))
    pairs: list[tuple[Described, Described]] = [(old, new), (old.calibration, new.calibration)]
    pairs += [(before[key], after[key]) for key in before.keys() & after.keys()]
    return 2.0 * len(before.keys() ^ after.keys()) + sum(
        _apart(getattr(one, setting.name), getattr(other, setting.name))
        for one, other in pairs
        if one != other
        for setting in settings_of(type(one))
        if setting.kind != "text"
    )


def _apart(old: object, new: object) -> float:
    if old == new:
        return 0.0
    low, high = (value.value if isinstance(value, Rate | Delay) else value for value in (old, new))
    if isinstance(low, int | float) and isinstance(high, int | float) and low > 0 and high > 0:
        return min(abs(math.log2(high / low)), 3.0)
    return 1.0
