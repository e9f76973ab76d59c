"""Exchanges among chips. The engine has already run each one's reads and writes as a vector op."""

from ..compiler.machine import Machine
from ..compiler.program import Program
from ..workload.ops import Collective
from .ledger import BANDWIDTH, BUSY, COLLECTIVES, LAUNCHING, READ, WRITTEN, Ledger
from .network import exchange_cost
from .waves import LAST_WAVE


def run_collectives(machine: Machine, program: Program, ledger: Ledger) -> None:
    """Recursive halving and doubling: log2(chips) hops a phase, in which a chip sends all but its share."""
    for index, launch in enumerate(program.launches):
        op = launch.op
        if not isinstance(op, Collective):
            continue
        exchange = exchange_cost(machine.chip, machine.physical, op)
        totals, parts = ledger.totals[index], ledger.parts[index]
        launch_s = totals["loss_s"][LAUNCHING]
        added_s = max(launch_s + exchange.time_s - totals["time_s"], 0.0)
        totals["time_s"] += added_s
        totals["slack_s"] += added_s
        ledger.runs[index]["segment_s"][LAST_WAVE] += added_s
        totals["loss_s"], parts[BANDWIDTH:] = 0.0, 0.0
        totals["loss_s"][[LAUNCHING, COLLECTIVES]] = launch_s, totals["time_s"] - launch_s
        for name, sent_bytes in exchange.sent_bytes.items():
            column = machine.index(machine.chip.part(name))
            parts[[READ, WRITTEN, BUSY], column] = sent_bytes, sent_bytes, exchange.busy_s[name]
