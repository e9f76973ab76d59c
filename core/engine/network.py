"""What an exchange among chips costs on the wires between them."""

import math
from typing import NamedTuple

from ..chip.chip import Chip
from ..chip.parts import Link
from ..chip.physical import Physical
from ..errors import SandboxError
from ..workload.ops import Collective


class Exchange(NamedTuple):
    """The dictionaries are by the name of the part that sends."""

    time_s: float  # without the launch, and without the chip's own reads and writes
    sent_bytes: dict[str, float]
    busy_s: dict[str, float]


def exchange_cost(chip: Chip, physical: Physical, op: Collective) -> Exchange:
    """Recursive halving and doubling: log2(chips) hops a phase, in which a chip sends all but its share."""
    link = next((part for part in chip.shared if isinstance(part, Link)), None)
    if link is None:
        raise SandboxError(f"The workload spans {op.chips} chips, and this one has no link: add one")
    phases = 2 if op.kind == "all_reduce" else 1
    sent_bytes = phases * max(op.source.size_bytes, op.out.size_bytes) * (1.0 - 1.0 / op.chips)
    figures = physical.parts[link.name]
    sending_s = sent_bytes / figures.bandwidth_bytes_per_s
    time_s = sending_s + phases * math.ceil(math.log2(op.chips)) * figures.latency_s
    return Exchange(time_s, {link.name: sent_bytes}, {link.name: sending_s})
