"""What a study holds. It is immutable, so each edit makes another and undo keeps the one before."""

import copy
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

from ...chip.chip import Chip
from ...chip.settings import Described, Setting
from ...errors import SandboxError
from ...limits import MAX_CHIPS, MAX_NAME_LENGTH, MAX_STUDY_DESIGNS
from ...workload.parameters import Value
from ...workload.workload import Workload
from ..comparison.differences import settings_as_text
from .imports import Copy
from .sweeps import Sweep

_MOST_TOKENS = 2**20


class Target(Described):
    """The service for which the designs are priced."""

    speed: Annotated[
        float, Setting("Speed", "number", "Tokens a second that each user must get.", (0.1, 100_000))
    ] = 50.0
    prompt: Annotated[int, Setting("Prompt", "count", "Tokens in a request.", (1, _MOST_TOKENS))] = 2048
    output: Annotated[int, Setting("Answer", "count", "Tokens in an answer.", (2, _MOST_TOKENS))] = 512
    max_chips: Annotated[
        int, Setting("Most chips", "count", "The largest deployment to consider.", (1, MAX_CHIPS))
    ] = 32


class Unread(NamedTuple):
    """A [[workload]] or [[sweep]] table that needs files which the study does not hold."""

    key: str
    table: Mapping[str, object]
    needs: tuple[str, ...]


@dataclass(frozen=True)
class Study:
    """A study with no title is a lone design, together with what the window remembers about it."""

    designs: tuple[Chip, ...]
    workloads: tuple[Workload, ...]
    title: str = ""
    notes: str = ""
    baseline: int | None = None  # a place in `designs`
    open_design: int = 0
    open_workload: int = 0
    steady: bool = False
    target: Target = field(default_factory=Target)
    sweeps: tuple[Sweep, ...] = ()
    unread: tuple[Unread, ...] = ()
    copies: dict[str, Copy] = field(default_factory=dict, compare=False)  # of imported models, by source

    @property
    def chip(self) -> Chip:
        return self.designs[self.open_design]

    @property
    def workload(self) -> Workload:
        return self.workloads[self.open_workload]

    @property
    def rotate(self) -> int | None:
        return 1 if self.steady else None

    @property
    def baseline_chip(self) -> Chip | None:
        return None if self.baseline is None else self.designs[self.baseline]

    def holds_the_same_as(self, other: "Study") -> bool:
        """Which design and workload are open makes no difference."""
        return replace(self, open_design=other.open_design, open_workload=other.open_workload) == other

    def has_design(self, chip: Chip) -> bool:
        """Under any name."""
        return settings_as_text(chip) in map(settings_as_text, self.designs)

    def with_chip(self, chip: Chip, at: int | None = None) -> "Study":
        """In place of the open design, or of the one `at`."""
        at = self.open_design if at is None else at
        return replace(self, designs=(*self.designs[:at], chip, *self.designs[at + 1 :]))

    def with_design(self, chip: Chip) -> "Study":
        """Adds a design, under a name that no other has, and opens it."""
        if len(self.designs) >= MAX_STUDY_DESIGNS:
            raise SandboxError(f"a study holds at most {MAX_STUDY_DESIGNS} designs; remove one first")
        taken = {one.name for one in self.designs}
        stem = re.sub(r" \(\d+\)$", "", chip.name)[: MAX_NAME_LENGTH - 5]
        names = itertools.chain([chip.name], (f"{stem} ({number})" for number in itertools.count(2)))
        named = chip.with_values({"name": next(name for name in names if name not in taken)})
        return replace(self, designs=(*self.designs, named), open_design=len(self.designs))

    def without_design(self, at: int) -> "Study":
        if len(self.designs) == 1:
            raise SandboxError("a study needs at least one design")
        baseline = None if self.baseline is None or self.baseline == at else _shifted(self.baseline, at)
        designs = self.designs[:at] + self.designs[at + 1 :]
        return replace(self, designs=designs, baseline=baseline, open_design=_shifted(self.open_design, at))

    def with_workload(self, work: Workload, beside: bool = False) -> "Study":
        """Opens `work`, in place of the one with the same source unless it is to stand `beside` that."""
        places = [self.open_workload, *range(len(self.workloads))]
        rivals = [at for at in places if self.workloads[at].source == work.source and not beside]
        at = next(iter(rivals), len(self.workloads))
        kept = copy.copy(work)  # without the graph that it has built, which may be large
        return replace(
            self, workloads=(*self.workloads[:at], kept, *self.workloads[at + 1 :]), open_workload=at
        )

    def without_workload(self, at: int) -> "Study":
        if len(self.workloads) == 1:
            raise SandboxError("a study needs at least one workload")
        workloads = self.workloads[:at] + self.workloads[at + 1 :]
        return replace(self, workloads=workloads, open_workload=_shifted(self.open_workload, at))


def _shifted(place: int, removed: int) -> int:
    """Where an entry stands once another is removed. The removed one gives way to the one before it."""
    return max(place - (place >= removed), 0)


def changed_params(work: Workload) -> dict[str, Value]:
    return {
        one.name: work.params[one.name] for one in work.parameters if work.params[one.name] != one.default
    }


def workload_name(work: Workload) -> str:
    """Its title, with the parameters that were changed."""
    changes = ", ".join(f"{name}={value}" for name, value in changed_params(work).items())
    return f"{work.title} ({changes})" if changes else work.title
