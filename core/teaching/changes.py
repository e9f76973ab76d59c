"""Which of a learner's changes a step allows."""

from collections.abc import Hashable, Sequence

from ..chip.parts import Part
from ..chip.settings import settings_of
from ..studies.comparison.differences import memory_order, settings_as_text
from .lessons import Step
from .setups import Setup

_ORDER = "the order of memories"
_LABELS = ("calibration.basis", "calibration.error")  # they change no result
_PINS = ("area", "energy", "latency")  # pinning one gets speed for nothing
_OF_THE_JOB = ("workload", "the workload", "params", "steady")
_MOST_NAMED = 6  # changes in one message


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
    allowed = set(step.may_change) or as_in_solution(step)
    kinds = _kinds(step.start) | _kinds(now)
    first_kinds = _kinds(step.start)

    def is_allowed(path: str) -> bool:
        owner, _, key = path.partition(".")
        whole = "workload" if path == "the workload" or owner == "params" else "chip"
        if path in allowed or (whole in allowed and path != "steady"):
            return True
        # Another kind of part under an allowed name is not the part that was allowed.
        by_name = owner in allowed and first_kinds.get(owner, kinds.get(owner)) == kinds.get(owner)
        return key not in _PINS and (by_name or kinds.get(owner) in allowed)

    return [path for path in changed_paths(step.start, now) if not is_allowed(path)]


def as_in_solution(step: Step) -> set[str]:
    """A part that the solution adds may have any name, since the learner drags it in."""
    before, after = _kinds(step.start), _kinds(step.solved)
    return {*changed_paths(step.start, step.solved), *(after[name] for name in after.keys() - before.keys())}


def changes_the_chip(step: Step) -> bool:
    """Whether the learner is to, and not only the job."""
    return any(path.partition(".")[0] not in _OF_THE_JOB for path in step.may_change or as_in_solution(step))


def name_changes(paths: Sequence[str]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def fingerprint(setup: Setup) -> Hashable:
    """Equal for two setups that differ only in names, notes and comments."""
    texts, parts = settings_as_text(setup.chip), _kinds(setup)
    by_owner: dict[str, list[tuple[str, str]]] = {}
    for path in sorted(texts.keys() - _LABELS):
        owner, _, key = path.partition(".")
        by_owner.setdefault(owner if owner in parts else "", []).append(
            (key if owner in parts else path, texts[path])
        )
    memories = tuple(tuple(by_owner.pop(name)) for name in memory_order(setup.chip))
    others = tuple(sorted(map(tuple, by_owner.values())))
    return memories, others, setup.workload.source, frozenset(setup.workload.params.items()), setup.steady


def _kinds(setup: Setup) -> dict[str, str]:
    return {part.name: part.kind for part in setup.chip.core + setup.chip.shared}


def _is_pinned(part: Part, key: str) -> bool:
    automatic = any(setting.name == key and setting.auto for setting in settings_of(type(part)))
    return key in _PINS and automatic and getattr(part, key) is not None
