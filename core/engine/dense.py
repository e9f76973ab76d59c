"""Plans and runs every tiled op of a program: the engine's entry points."""

import numpy as np

from ..compiler.estimate import waste_seconds
from ..compiler.heat import throttled_seconds
from ..compiler.records import GATHER, JOB, B, Record, Table
from ..compiler.search import FINALISTS, search
from ..jit import inner, kernel, lean
from .counters import count_core, count_memories, memory_traffic
from .ledger import BUSY, READ, WRITTEN
from .losses import assign_losses
from .stacks import stacks_fit
from .waves import LAUNCH, run_job

DONE, NO_TILE_FITS, TOO_MANY_STEPS = range(3)
MOST_EXACT_STEPS = 5e8
HOPELESS = 1.3  # a finalist estimated this much slower than the best run is not run


@lean
def _can_be_exact(machine: Record, memories: Table, job: Record) -> bool:
    return float(job.tiles) * job.steps <= MOST_EXACT_STEPS and stacks_fit(machine, memories, job)


@lean
def _note_moved(machine: Record, task: Record, route: Table) -> None:
    for operand in range(4):
        task.moved[operand] = sum(route[operand, machine.chain :]) + (
            route[operand, 0] if machine.chain else 0.0
        )


@lean
def _score_seconds(
    machine: Record, memories: Table, task: Record, job: Record, time_s: float, traffic: Table
) -> float:
    """What finalists are ranked by: the time that they ran for, with throttling and the tie-breaker."""
    memory_s = memory_j = 0.0
    for level in range(len(memories)):
        size_bytes = traffic[0, level] + traffic[1, level]
        memory_s = max(memory_s, size_bytes / memories[level].bytes_per_s)
        memory_j += size_bytes * memories[level].j_per_byte
    return throttled_seconds(machine, task, job, time_s, memory_j) + waste_seconds(job, memory_s)


@inner
def _prefetch(
    machine: Record, memories: Table, tasks: Table, index: int, route: Table, totals: Table, parts: Table
) -> float:
    """Moves the op's weights into a scratchpad while the ops before it leave memory idle."""
    task, site, chain = tasks[index], machine.prefetch_site, machine.chain
    wanted_bytes = min(task.prefetch_bytes, task.size_bytes[B] * route[B, 0])
    if wanted_bytes <= 0.0:
        return 0.0
    traffic = np.zeros((2, len(memories)))
    fetched_bytes = 0.0
    for host in range(index - 1, task.prefetch_from - 1, -1):
        idle_s = totals[host].time_s - machine.launch_s
        size_bytes = (
            (idle_s - parts[host, BUSY, machine.copy_part]) * machine.port_bytes_per_s * machine.cores
        )
        for level in range(len(memories)):
            memory = memories[level]
            if level < chain or level == site:
                spare_bytes = (
                    idle_s * memory.bytes_per_s - parts[host, BUSY, memory.part] * memory.rated_bytes_per_s
                )
                size_bytes = min(size_bytes, spare_bytes)
        size_bytes = min(size_bytes, wanted_bytes - fetched_bytes)
        if size_bytes > 0.0:
            for level in range(chain):
                traffic[0, level] = size_bytes * route[B, level] / route[B, 0]
            traffic[1, site] = size_bytes
            count_memories(machine, memories, traffic[0], traffic[1], parts[host])
            parts[host, READ, machine.copy_part] += size_bytes
            parts[host, WRITTEN, machine.copy_part] += size_bytes
            parts[host, BUSY, machine.copy_part] += size_bytes / machine.port_bytes_per_s / machine.cores
            fetched_bytes += size_bytes
    left = max(1.0 - fetched_bytes / (task.size_bytes[B] * route[B, 0]), 0.0)
    for level in range(chain):
        route[B, level] *= left
    route[B, site] += fetched_bytes / task.size_bytes[B] * memories[site].remote_share
    return fetched_bytes


@kernel
def run_tasks(
    core: Table,
    memories: Table,
    tasks: Table,
    routes: Table,
    exact: bool,
    totals: Table,
    jobs: Table,
    runs: Table,
    parts: Table,
    segment_reads: Table,
    events: Table,
) -> tuple[int, int]:
    """Fills in the ledger's arrays, and brings `routes` up to date with what was prefetched.

    Given room for `events`, it instead replays the first task's job and records them.
    Returns DONE or what went wrong, and at which op.
    """
    machine = core[0]
    finalists = np.zeros(FINALISTS, JOB)
    traffic = np.zeros((2, len(memories)))
    for index in range(len(tasks)):
        task, route, run, reads = tasks[index], routes[index], runs[index], segment_reads[index]
        if task.kind == GATHER:
            continue
        replay = len(events) > 1
        if not replay:
            totals[index].prefetched_bytes = _prefetch(machine, memories, tasks, index, route, totals, parts)
        _note_moved(machine, task, route)
        twin = task.twin
        if replay or (twin < index and totals[twin].prefetched_bytes == totals[index].prefetched_bytes):
            count, finalists[0] = 1, jobs[index if replay else twin]
        else:
            count = search(machine, memories, task, route, finalists)
        if count == 0:
            return NO_TILE_FITS, index

        # The finalists race, and the winner runs again unless it was the last to run and is not to be exact.
        best, best_s, ran = 0, np.inf, -1
        for turn in range(count + 1):
            final = turn == count
            entrant = best if final else turn
            job = finalists[entrant]
            if final and exact and not _can_be_exact(machine, memories, job):
                return TOO_MANY_STEPS, index
            if (ran == best and not exact) if final else (count == 1 or job.estimate_s > HOPELESS * best_s):
                continue
            run_job(machine, memories, job, route, exact and final, run, reads, events)
            ran = entrant
            memory_traffic(machine, memories, task, job, route, reads, traffic)
            score_s = _score_seconds(machine, memories, task, job, run.time_s, traffic)
            if not final and score_s < best_s:
                best, best_s = turn, score_s
        if replay:
            break
        jobs[index] = finalists[best]

        job, total = jobs[index], totals[index]
        cells = float(machine.cores) * machine.units * machine.rows * machine.cols
        total.useful_s = task.useful_macs / (cells * task.rate * machine.clock_hz)
        total.time_s = machine.launch_s + max(run.time_s, total.useful_s)
        run.segment_s[LAUNCH] = machine.launch_s
        count_memories(machine, memories, traffic[0], traffic[1], parts[index])
        count_core(machine, task, job, total, parts[index])
        assign_losses(machine, memories, job, run, traffic, total, parts[index])
    return DONE, 0
