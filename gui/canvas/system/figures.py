"""The meters beside the system: what fills a chip's memory, and what its links carry."""

from PySide6.QtGui import QColor

from ....core import units
from ....core.results.system import Traffic
from ....core.workload.memory import MemoryUse
from ...state.session import Session
from ...theme import Theme
from ...widgets.basics import tip
from ...widgets.wording import part_title, percent
from ..meters import Meter
from .summary import Summary

# In the order of `MemoryUse`, each with the kind of part whose colour it borrows.
_CONTENTS = {"Weights": "dram", "Optimizer": "vector_unit", "Activations": "scratchpad", "KV cache": "cache"}


def contents(theme: Theme, memory: MemoryUse) -> list[tuple[str, float, QColor]]:
    return [
        (name, size_bytes, QColor(theme.parts[kind][0]))
        for (name, kind), size_bytes in zip(_CONTENTS.items(), memory, strict=True)
        if size_bytes
    ]


def memory_meters(theme: Theme, summary: Summary) -> list[Meter]:
    system = summary.system
    fullest = max((stage.memory for stage in system.stages), key=lambda memory: memory.total_bytes)
    share, capacity = fullest.total_bytes / system.capacity_bytes, units.show_size(system.capacity_bytes)
    about = tip(f"The fullest chip holds {units.show_size(fullest.total_bytes)} of its {capacity}.")
    meters = [Meter("Memory", f"{percent(share)} full", "bad" if share > 1 else "text", tip=about)]
    for name, size_bytes, colour in contents(theme, fullest):
        meters.append(
            Meter(name, units.show_size(size_bytes), colour, size_bytes / system.capacity_bytes, about)
        )
    return meters


def link_meters(session: Session, summary: Summary) -> list[Meter]:
    """A bar is the share of the step that the exchanges are on the wire."""
    if not summary.system.traffic:
        return []
    exposed = sum(each.exposed_s for each in summary.system.traffic) / summary.time_s
    about = tip("The share of the step in which a chip only waits for exchanges with others.")
    meters = [Meter("Links", f"{percent(exposed)} exposed", "text", tip=about)]
    for each in summary.system.traffic:
        part = carrier(each)
        name = f"{each.degree.capitalize() or 'Exchanges'} · {' + '.join(map(part_title, each.sent_bytes))}"
        rate, share = units.show_rate(summary.bytes_per_s(each)), each.wire_s / summary.time_s
        meters.append(Meter(name, rate, session.colour(part), share, traffic_tip(summary, each), part))
    return meters


def carrier(traffic: Traffic) -> str:
    """The last part that it passes through: the network, if it leaves the link's domain."""
    return next((part for part in reversed(traffic.sent_bytes) if traffic.sent_bytes[part]), "")


def traffic_tip(summary: Summary, traffic: Traffic) -> str:
    sent = " and ".join(
        f"{units.show_bytes(size)} by {part_title(part)}" for part, size in traffic.sent_bytes.items()
    )
    wire, exposed = (percent(time_s / summary.time_s) for time_s in (traffic.wire_s, traffic.exposed_s))
    return tip(
        f"In a step each chip sends {sent}, in groups of {traffic.chips:,}.",
        f"Algorithm: {', '.join(traffic.algorithms)}.",
        f"The exchanges take {wire} of the step. What other work does not hide is {exposed}.",
        title=f"{traffic.degree.capitalize()} parallelism" if traffic.degree else "Exchanges",
    )


def stage_tip(theme: Theme, summary: Summary, stage: int) -> str:
    system = summary.system
    memory = system.stages[stage].memory
    lines = [f"{name}: {units.show_size(size_bytes)}" for name, size_bytes, _ in contents(theme, memory)]
    held, capacity = map(units.show_size, (memory.total_bytes, system.capacity_bytes))
    total = f"Each of its chips holds {held} of {capacity}."
    return tip(total, *lines, title=summary.layers_of(stage))
