"""Enters gathers in the ledger, and lets those on a SparseCore run beside the ops around them."""

from collections.abc import Iterator

import numpy as np

from ..chip.parts import SparseCore
from ..compiler.machine import Machine
from ..compiler.placement import Placement
from ..compiler.program import Program
from ..compiler.records import OUT, A
from ..workload.ops import Gather
from .gather import run_gather
from .gather_cost import GatherCost
from .ledger import (
    ASKED,
    BANDWIDTH,
    BUSY,
    CAUSES,
    COUNTERS,
    LANE_OPS,
    LATENCY,
    LAUNCHING,
    MISSED,
    READ,
    WRITTEN,
    Ledger,
)
from .waves import LAST_WAVE, LAUNCH


def run_lookups(
    machine: Machine,
    program: Program,
    placement: Placement,
    ledger: Ledger,
    seed: int,
    exact: bool,
    rotate: int | None,
    other_bytes: float,
) -> list[str]:
    """Returns warnings."""
    warnings: list[str] = []
    for index, launch in enumerate(program.launches):
        if not isinstance(launch.op, Gather):
            continue
        homes = {}
        for use in np.flatnonzero(program.use_op == index):
            shares = placement.shares[program.use_tensor[use]]
            home = machine.parts[machine.memories["part"][shares.argmax()]] if shares.any() else machine.main
            homes[program.use_slot[use] == A] = home.name
        rest_bytes = other_bytes + float(program.use_bytes[program.use_op != index].sum()) if rotate else 0.0
        cost = run_gather(
            launch.op, machine.chip, machine.physical, store_home=homes[True], pooled_home=homes[False],
            seed=seed, exact=exact, rotate=rotate, other_bytes=rest_bytes,
        )  # fmt: skip
        warnings += cost.warnings
        _enter_counters(machine, ledger, index, cost)
        shown = (
            _overlap(machine, program, ledger, index, cost.time_s, bool(rotate))
            if cost.on_sparse_core
            else 1.0
        )
        _enter_time(machine, ledger, index, cost, shown * cost.time_s)
    return list(dict.fromkeys(warnings))


def _enter_counters(machine: Machine, ledger: Ledger, index: int, cost: GatherCost) -> None:
    parts = ledger.parts[index]
    for column, part in enumerate(machine.parts):
        read_bytes = cost.read_bytes.get(part.name, 0.0)
        parts[READ, column], parts[WRITTEN, column] = read_bytes, cost.write_bytes.get(part.name, 0.0)
        parts[BUSY, column] = cost.busy_s.get(part.name, 0.0)
        parts[LANE_OPS, column] = cost.lane_ops.get(part.name, 0.0)
        if part.name in cost.hit_bytes:
            parts[ASKED, column], parts[MISSED, column] = read_bytes, read_bytes - cost.hit_bytes[part.name]


def _enter_time(machine: Machine, ledger: Ledger, index: int, cost: GatherCost, time_s: float) -> None:
    totals, run, launch_s = ledger.totals[index], ledger.runs[index], machine.core["launch_s"][0]
    totals["time_s"], totals["loss_s"][LAUNCHING] = launch_s + time_s, launch_s
    run["segment_s"][[LAUNCH, LAST_WAVE]], run["segment_tiles"][LAST_WAVE] = (launch_s, time_s), 1.0
    cause, _, name = cost.limit.partition(":")
    if name:
        layer = BANDWIDTH if cause == "bandwidth" else LATENCY
        ledger.parts[index, layer, machine.index(machine.chip.part(name))] = time_s
    else:
        totals["loss_s"][CAUSES.index(cause)] = time_s
    totals["clocked_s"] = 0.0 if name == machine.main.name else time_s


def _hosts(program: Program, index: int, looping: bool) -> Iterator[int]:
    """The ops that a gather need not wait for, nor they for it. In a loop it works a pass ahead."""
    gather = program.launches[index]
    read = {use.tensor.name for use in gather.uses if use.slot != OUT}
    written = {use.tensor.name for use in gather.uses if use.slot == OUT}
    for others in (range(index + 1, len(program.launches)), range(index - 1, -1, -1)):
        for other in others:
            launch = program.launches[other]
            touches = any(use.tensor.name in (read if use.slot == OUT else written) for use in launch.uses)
            if touches and not looping:
                break
            if not isinstance(launch.op, Gather):
                yield other


def _overlap(
    machine: Machine, program: Program, ledger: Ledger, index: int, time_s: float, looping: bool
) -> float:
    """Moves the gather's work under other ops, as far as they leave its memories free. Returns the rest."""
    counters, left = ledger.parts[index, COUNTERS].copy(), 1.0
    used = counters[BUSY] > 0.0
    launch_s, sparse = machine.core["launch_s"][0], machine.index(machine.find(SparseCore))
    for host in _hosts(program, index, looping):
        host_s, runs = (
            ledger.totals["time_s"][host] - launch_s,
            program.repeats[host] / program.repeats[index],
        )
        free_s = host_s - ledger.parts[host, BUSY]
        room = (free_s[used] / counters[BUSY, used]).min(initial=free_s[sparse] / time_s)
        share = min(max(room, 0.0) * runs, left)
        ledger.parts[host, COUNTERS] += counters * (share / runs)
        left -= share
    ledger.parts[index, COUNTERS] = counters * left
    return left
