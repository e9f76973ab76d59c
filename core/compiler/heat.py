"""What the power limit does to a plan: one that moves more bytes leaves less power for the clock."""

import math

from ..jit import lean
from .records import Record

BURST_HEADROOM = 0.5  # of the limit, that a run too short for the controller to react may add


@lean
def throttled_seconds(machine: Record, task: Record, job: Record, time_s: float, memory_j: float) -> float:
    """Roughly how long a job of `time_s` would take if the chip ran nothing else. It only ranks plans."""
    stage_bytes = job.stage_read_bytes + job.load_bytes
    if machine.accumulators == machine.stage:
        stage_bytes += 2.0 * job.accumulator_bytes
    step_j = job.padded_macs * task.mac_j + stage_bytes * machine.stage_j_per_byte
    whole_s = time_s + machine.launch_s
    power_w = (job.work_share * job.tiles * job.steps * step_j + memory_j) / whole_s + machine.idle_w
    if power_w <= machine.limit_w:
        return time_s
    limit_w = machine.limit_w
    if machine.burst_s:
        limit_w *= 1.0 + BURST_HEADROOM * math.exp(-whole_s / machine.burst_s)
    return time_s * max(power_w / limit_w, 1.0) ** (1.0 / machine.power_exponent)
