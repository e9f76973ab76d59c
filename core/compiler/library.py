"""The habits of a chip's kernel library, which are its software and not its hardware. Each is a setting."""

import numpy as np

from ..records import Table
from ..workload.ops import Matmul
from .machine import Machine
from .program import Program
from .tiling.records import ATTENTION, EXTRA, MATMUL, OUT, A, B, Task

_WIDE_HEAD = 256  # elements of a position's key and value, beyond which a step is halved


def follow_library(program: Program, machine: Machine, tasks: Table[Task]) -> None:
    compiler, products = machine.chip.compiler, tasks["kind"] == MATMUL
    may_split = compiler.split_k and machine.chip.cores > 1 and machine.cores[0].alu_per_s > 0.0
    tasks["may_split"] = may_split & products
    quantize_ops = compiler.quantize_ops or 0.0
    tasks["alu_ops"] = [
        max(launch.alu_ops, launch.quantized * quantize_ops) + launch.cache_writes * compiler.cache_write_ops
        for launch in program.launches
    ]
    tasks["long_grain"][products] = max(compiler.kernel_rows, compiler.kernel_columns)
    tasks["short_grain"][products] = min(compiler.kernel_rows, compiler.kernel_columns)
    for index, launch in enumerate(program.launches[:-1] if quantize_ops else ()):
        if launch.quantized and isinstance(product := program.launches[index + 1].op, Matmul):
            tasks[index].long_grain = product.k  # its kernel gives each row to one core
    if compiler.kernel_depth > 1:
        _in_whole_rows(program, compiler.kernel_depth, tasks, products)
    for index in np.flatnonzero(tasks["kind"] == ATTENTION).tolist():
        _attend(machine, tasks[index], may_split)
    if compiler.preload_weights and machine.copy_engine:
        # A matrix-vector product uses each weight once, so it has nothing to gain and always streams.
        worthwhile = (tasks["size_bytes"][:, B] <= compiler.preload_weights) & (tasks["m"] > 1)
        tasks["preloads"][program.with_weights] = worthwhile[program.with_weights]


def _in_whole_rows(program: Program, depth: int, tasks: Table[Task], products: np.ndarray) -> None:
    """Such a library runs a convolution as a product whose every step loads one tap of the window afresh."""
    element_bytes = np.maximum(tasks["a_element_bytes"], tasks["b_element_bytes"])[products]
    tasks["depth_grain"][products] = np.maximum(depth * 2 / 2 ** np.floor(np.log2(element_bytes)), 1)
    for index, launch in enumerate(program.launches):
        if isinstance(op := launch.op, Matmul) and op.taps > 1 and op.batch == 1 and op.k % op.taps == 0:
            task, grain = tasks[index], max(depth // 2, 1)
            task.a_repeats = max(op.m * op.k * op.a.element_bytes / task.size_bytes[A], 1.0)
            task.k = op.taps * grain * -(-op.k // op.taps // grain)


def _attend(machine: Machine, task: Task, may_split: bool) -> None:
    compiler, calibration, clock_hz = machine.chip.compiler, machine.chip.calibration, machine.chip.clock
    decodes, grouped = task.q_len == 1, task.m > task.q_len
    in_blocks = compiler.attention == "blocks" or (compiler.attention == "prefill_blocks" and not decodes)
    task.may_stream, task.may_block = not in_blocks, in_blocks or compiler.attention == "either"
    task.may_split = may_split and (grouped or compiler.split_ungrouped) and (decodes or not in_blocks)
    task.long_grain = compiler.decode_rows if decodes else compiler.prefill_rows
    positions = compiler.decode_positions if decodes else compiler.prefill_positions
    task.depth_grain = max(positions // (1 + (task.kv_width > _WIDE_HEAD)), 1)
    task.efficiency *= calibration.attention_efficiency
    task.tile_setup_s = calibration.attention_setup.at(clock_hz)
    if decodes and grouped and (regroup_s := calibration.regroup_overhead.at(clock_hz)):
        copied_bytes = 2 * (task.size_bytes[EXTRA] + task.size_bytes[OUT])  # each is read and written again
        task.regroup_s = regroup_s + copied_bytes / machine.figures(machine.main).bandwidth_bytes_per_s
