"""Exchanges among chips. The engine has already run each one's reads and writes as a vector op."""

import math

from ..chip.parts import Link
from ..compiler.machine import Machine
from ..compiler.program import Program
from ..errors import SandboxError
from ..workload.ops import Collective
from .ledger import BANDWIDTH, BUSY, COLLECTIVES, LAUNCHING, READ, WRITTEN, Ledger
from .waves import LAST_WAVE


def run_collectives(machine: Machine, program: Program, ledger: Ledger) -> None:
    """Recursive halving and doubling: log2(chips) hops a phase, in which a chip sends all but its share."""
    for index, launch in enumerate(program.launches):
        op = launch.op
        if not isinstance(op, Collective):
            continue
        link = machine.find(Link)
        if link is None:
            raise SandboxError(f"The workload spans {op.chips} chips, and this one has no link: add one")
        phases = 2 if op.kind == "all_reduce" else 1
        sent_bytes = phases * max(op.source.size_bytes, op.out.size_bytes) * (1.0 - 1.0 / op.chips)
        figures = machine.physical.parts[link.name]
        sending_s = sent_bytes / figures.bandwidth_bytes_per_s
        link_s = sending_s + phases * math.ceil(math.log2(op.chips)) * figures.latency_s

        totals, parts = ledger.totals[index], ledger.parts[index]
        launch_s = totals["loss_s"][LAUNCHING]
        added_s = max(launch_s + link_s - totals["time_s"], 0.0)
        totals["time_s"] += added_s
        totals["slack_s"] += added_s
        ledger.runs[index]["segment_s"][LAST_WAVE] += added_s
        totals["loss_s"], parts[BANDWIDTH:] = 0.0, 0.0
        totals["loss_s"][[LAUNCHING, COLLECTIVES]] = launch_s, totals["time_s"] - launch_s
        parts[[READ, WRITTEN, BUSY], machine.index(link)] = sent_bytes, sent_bytes, sending_s
