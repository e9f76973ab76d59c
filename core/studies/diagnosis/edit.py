"""One change to a chip or its workload, in words and as values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ...chip.chip import Chip, setting_at
from ...chip.parts import Zone
from ...units import Delay, Rate
from ...workload.workload import Workload

Group = Literal["chip", "compiler", "precision", "workload"]


@dataclass(frozen=True, slots=True)
class Edit:
    """One change to a chip or its workload. `part` names the part that it changes or adds."""

    label: str
    group: Group
    part: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # for `Chip.with_values`
    params: Mapping[str, Any] = field(default_factory=dict)  # for `Workload.with_params`
    added: tuple[str, Zone] | None = None  # a kind of part, and where it goes

    @property
    def changes_model(self) -> bool:
        """Whether it changes what is run, and so perhaps its answers, and not only what runs it."""
        return self.group in ("precision", "workload")

    def apply(self, chip: Chip, work: Workload) -> tuple[Chip, Workload]:
        """The chip and workload with this change made."""
        if self.added:
            chip = chip.with_part(self.added[0], self.part, self.added[1])
        return chip.with_values(self.values), work.with_params(**self.params)


def setting_edit(chip: Chip, path: str, value: Any, old: Any = None) -> Edit:
    setting, owner = setting_at(chip, path), path.rpartition(".")[0]
    old = chip.value(path) if old is None else old
    name = f"{owner.capitalize() if owner == 'compiler' else owner} {setting.label.lower()}"
    label = f"{name if owner else setting.label}: {setting.format(old)} → {setting.format(value)}"
    if owner == "compiler":
        return Edit(label, "compiler", None, {path: value})
    return Edit(label, "chip", owner or None, {path: value})


def scaled(chip: Chip, path: str, old: Any, factor: float) -> Any:
    """A value of the setting at `path`, about `factor` times `old` and short enough to read."""
    if isinstance(old, Rate):
        return Rate(float(f"{old.value * factor:.4g}"), old.per_clock)
    if isinstance(old, Delay):
        return Delay(float(f"{old.value * factor:.3g}"), old.in_clocks)
    if not isinstance(old, int):
        return float(f"{old * factor:.3g}")
    # A size keeps six binary digits.
    step = 1 << max(int(old * factor).bit_length() - 6, 0) if setting_at(chip, path).kind == "size" else 1
    return math.floor(old * factor / step + (0.5 if factor > 1 else 0)) * step
