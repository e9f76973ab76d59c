"""The habits of a chip's kernel library, which are its software and not its hardware. Each is a setting."""

import math
from dataclasses import dataclass

from ..jit import lean
from .machine import Machine
from .tiling.records import ATTENTION, EXTRA, MATMUL, OUT, A, B, Task
from .tiling.systolic import ceil_div

_WIDE_HEAD = 256  # elements of a position's key and value, beyond which a step is halved


@dataclass(slots=True)
class Library:
    """As the settings of the same names have it."""

    split_k: bool
    split_ungrouped: bool
    cache_write_ops: float
    quantize_ops: float
    kernel_rows: int
    kernel_columns: int
    kernel_depth: int
    preload_bytes: float
    prefill_rows: int
    prefill_positions: int
    decode_rows: int
    decode_positions: int
    streams_prefill: bool
    streams_decode: bool
    may_always_block: bool
    attention_efficiency: float
    attention_setup_s: float
    regroup_s: float
    regroup_bytes_per_s: float


def library_of(machine: Machine) -> Library:
    compiler, calibration, core = machine.chip.compiler, machine.chip.calibration, machine.cores[0]
    return Library(
        split_k=compiler.split_k and core.cores > 1 and core.alu_per_s > 0.0,
        split_ungrouped=compiler.split_ungrouped,
        cache_write_ops=compiler.cache_write_ops,
        quantize_ops=compiler.quantize_ops or 0.0,
        kernel_rows=compiler.kernel_rows,
        kernel_columns=compiler.kernel_columns,
        kernel_depth=compiler.kernel_depth,
        preload_bytes=(compiler.preload_weights or 0) * core.has_copy_engine,
        prefill_rows=compiler.prefill_rows,
        prefill_positions=compiler.prefill_positions,
        decode_rows=compiler.decode_rows,
        decode_positions=compiler.decode_positions,
        streams_prefill=compiler.attention in ("either", "streamed"),
        streams_decode=compiler.attention != "blocks",
        may_always_block=compiler.attention == "either",
        attention_efficiency=calibration.attention_efficiency,
        attention_setup_s=calibration.attention_setup.at(core.clock_hz),
        regroup_s=calibration.regroup_overhead.at(core.clock_hz),
        regroup_bytes_per_s=machine.figures(machine.main).bandwidth_bytes_per_s,
    )


@lean
def _multiply(library: Library, task: Task) -> None:
    task.may_split = library.split_k
    task.long_grain = max(library.kernel_rows, library.kernel_columns)
    task.short_grain = min(library.kernel_rows, library.kernel_columns)
    # A matrix-vector product uses each weight once, so it has nothing to gain and always streams.
    task.preloads = task.has_weights != 0 and task.size_bytes[B] <= library.preload_bytes and task.m > 1
    if library.kernel_depth > 1:
        width = 2.0 ** math.floor(math.log2(max(task.a_element_bytes, task.b_element_bytes)))
        task.depth_grain = max(int(library.kernel_depth * 2 / width), 1)
        if task.taps > 1 and task.batch == 1 and task.k % task.taps == 0:
            # Such a library runs a convolution as a product whose every step loads one tap afresh.
            grain = max(library.kernel_depth // 2, 1)
            task.a_repeats = max(float(task.m) * task.k * task.a_element_bytes / task.size_bytes[A], 1.0)
            task.k = task.taps * grain * ceil_div(task.k // task.taps, grain)


@lean
def _attend(library: Library, task: Task) -> None:
    decodes, grouped = task.q_len == 1, task.m > task.q_len
    streams = (library.streams_decode if decodes else library.streams_prefill) != 0
    task.may_stream, task.may_block = streams, library.may_always_block != 0 or not streams
    could_split = library.split_k != 0 and (decodes or streams)
    task.kept_whole = could_split and not (grouped or library.split_ungrouped != 0)
    task.may_split = could_split and not task.kept_whole
    task.long_grain = library.decode_rows if decodes else library.prefill_rows
    positions = library.decode_positions if decodes else library.prefill_positions
    task.depth_grain = max(positions // (2 if task.kv_width > _WIDE_HEAD else 1), 1)
    task.efficiency *= library.attention_efficiency
    task.tile_setup_s = library.attention_setup_s
    if decodes and grouped and library.regroup_s:
        copied_bytes = 2 * (task.size_bytes[EXTRA] + task.size_bytes[OUT])  # each is read and written again
        task.regroup_s = library.regroup_s + copied_bytes / library.regroup_bytes_per_s


@lean
def follow_library(library: Library, task: Task) -> None:
    """The best kernel takes one operation to put an element in the KV cache."""
    least_ops = task.alu_ops + task.cache_writes
    task.alu_ops = (
        max(task.alu_ops, task.quantized * library.quantize_ops) + task.cache_writes * library.cache_write_ops
    )
    task.library_ops = max(task.alu_ops - least_ops, 0.0)
    task.a_repeats = task.long_grain = task.short_grain = task.depth_grain = 1
    if task.kind == MATMUL:
        _multiply(library, task)
    elif task.kind == ATTENTION:
        _attend(library, task)
    if library.quantize_ops and task.quantized_row:
        task.long_grain = task.quantized_row  # its kernel gives each row to one core
