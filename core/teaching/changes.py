"""Which of a learner's changes a step allows."""

from ..chip.parts import Part
from ..chip.settings import settings_of
from ..studies.comparison.differences import memory_order, settings_as_text
from .lessons import Step
from .setups import Setup

_ORDER = "the order of memories"
_LABELS = ("calibration.basis", "calibration.error")  # they change no result
_PINS = ("area", "energy", "latency")  # pinning one gets speed for nothing


def changed_paths(start: Setup, now: Setup) -> list[str]:
    """A part that was added or removed is one change, under its name, with any costs pinned on it."""
    old, new = settings_as_text(start.chip), settings_as_text(now.chip)
    paths = []
    for path in old | new:
        owner, _, key = path.partition(".")
        if key and owner != "compiler" and (path not in old or path not in new):
            if path in new and _is_pinned(now.chip.part(owner), key):
                paths.append(path)
        elif old.get(path) != new.get(path) and path not in _LABELS:
            paths.append(path)
    before, after = ([n for n in memory_order(one.chip) if n in old and n in new] for one in (start, now))
    if before != after:
        paths.append(_ORDER)
    if start.workload.source != now.workload.source:
        paths.append("the workload")
    else:
        params = now.workload.params
        paths += [f"params.{name}" for name, was in start.workload.params.items() if params.get(name) != was]
    return paths + ["steady"] * (start.steady != now.steady)


def forbidden_changes(step: Step, now: Setup) -> list[str]:
    allowed = set(step.may_change) or _as_in_solution(step)
    kinds = _kinds(step.start) | _kinds(now)
    first_kinds = _kinds(step.start)

    def is_allowed(path: str) -> bool:
        owner, _, key = path.partition(".")
        if path in allowed:
            return True
        # Another kind of part under an allowed name is not the part that was allowed.
        by_name = owner in allowed and first_kinds.get(owner, kinds.get(owner)) == kinds.get(owner)
        return key not in _PINS and (by_name or kinds.get(owner) in allowed)

    return [path for path in changed_paths(step.start, now) if not is_allowed(path)]


def _as_in_solution(step: Step) -> set[str]:
    """A part that the solution adds may have any name, since the learner drags it in."""
    before, after = _kinds(step.start), _kinds(step.solved)
    return {*changed_paths(step.start, step.solved), *(after[name] for name in after.keys() - before.keys())}


def _kinds(setup: Setup) -> dict[str, str]:
    return {part.name: part.kind for part in setup.chip.core + setup.chip.shared}


def _is_pinned(part: Part, key: str) -> bool:
    automatic = any(setting.name == key and setting.auto for setting in settings_of(type(part)))
    return key in _PINS and automatic and getattr(part, key) is not None
