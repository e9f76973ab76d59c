"""Completes a program's tasks for one chip: types and rates, room, forced tiles and the library's habits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..chip.parts import MatrixUnit
from ..dtypes import DTYPES, ELEMENT_BYTES, DType
from ..errors import SandboxError
from ..jit import kernel, lean
from ..records import Table, grid, table_of, words
from .library import Library, follow_library, library_of
from .lifetimes import Use
from .machine import Machine
from .placement import LOCAL, Allowance, Placement
from .program import Operands, Program
from .tiling.records import ATTENTION, Task


@dataclass(slots=True)
class Arithmetic:
    """How one kind of unit multiplies one pair of types. A `Task` has the same fields."""

    rate: float
    peak_macs_per_s: float
    efficiency: float
    mac_j: float = 0.0
    operand_bytes: float = 0.0
    convert_a: float = 0.0
    convert_b: float = 0.0
    rescale_ops: float = 0.0


def compute_type(rates: Mapping[DType, float], first: DType, second: DType) -> DType:
    """What a unit with these rates multiplies in: the wider operand's type, or the nearest that it has."""
    wanted = min(first, second, key=DTYPES.index)
    if wanted in rates:
        return wanted
    offered = [dtype for dtype in DTYPES if dtype in rates]
    wide_enough = [dtype for dtype in offered if ELEMENT_BYTES[dtype] >= ELEMENT_BYTES[wanted]]
    # Integers hold only integers, so a floating-point type goes to another one if there is any.
    fitting = [dtype for dtype in wide_enough if wanted.startswith("int") or not dtype.startswith("int")]
    return min(fitting or wide_enough, key=ELEMENT_BYTES.__getitem__, default=offered[0])


def complete_tasks(
    program: Program, machine: Machine, placement: Placement
) -> tuple[Table[Table[Task]], list[str]]:
    """A row for each op and a column for each kind of matrix unit; and warnings."""
    tasks, shapes = grid(Task, len(program.launches), len(machine.units)), words(program.shapes)
    words(tasks)[:, :, : shapes.shape[1]] = shapes[:, None]
    rates, warnings = [unit.rates for unit in machine.units], []
    # Ops with no products run once, with the first unit, and give the peak for bf16.
    peak = _multiplying(machine, rates, Operands("bf16", "bf16", False, 0.0, False))[0][0].peak_macs_per_s
    arithmetic = [Arithmetic(float(unit is machine.units[0]), peak, 1.0) for unit in machine.units]
    for operands in filter(None, program.operands):
        by_unit, notes = _multiplying(machine, rates, operands)
        arithmetic += by_unit
        warnings += notes
    library = table_of(Library, [library_of(machine)])
    _complete(tasks, program.tensors.uses, placement, table_of(Arithmetic, arithmetic), library)
    if machine.chip.compiler.tile or machine.chip.compiler.op_tiles:
        _force_tiles(program, machine, tasks)
    if not machine.cores[0].alu_per_s:
        _refuse_vector_work(program, tasks)
    return tasks, warnings


def _multiplying(
    machine: Machine, rates: list[dict[DType, float]], operands: Operands
) -> tuple[list[Arithmetic], list[str]]:
    """For each unit, with a rate of 0 if another keeps more precision; and the warnings of the fastest."""
    chip, types = machine.chip, [compute_type(each, operands.a, operands.b) for each in rates]
    a_bytes, b_bytes = ELEMENT_BYTES[operands.a], ELEMENT_BYTES[operands.b]
    kept_bytes = min(max([ELEMENT_BYTES[dtype] for dtype in types]), max(a_bytes, b_bytes))
    found, most_macs = [], 0.0
    for unit, offered, dtype in zip(machine.units, rates, types, strict=True):
        width, skips = ELEMENT_BYTES[dtype], operands.sparse and unit.sparsity == "2:4"
        halvings = math.log2(max(2 / width, 1)) * operands.scaled
        # A type of the same width is stored converted; a narrower one is widened, and scaled, tile by tile.
        widens_a, widens_b = a_bytes != width, b_bytes != width
        found.append(
            Arithmetic(
                rate=offered[dtype] * (1 + skips) * (width >= kept_bytes),
                peak_macs_per_s=0.0,
                efficiency=chip.calibration.matrix_efficiency * chip.calibration.scaled_efficiency**halvings,
                mac_j=machine.figures(unit).mac_j[dtype] / (1 + skips),
                operand_bytes=width / (1 + skips),
                convert_a=widens_a,
                convert_b=widens_b or (operands.sparse and not skips),
                rescale_ops=operands.blocks_per_element * (not (unit.block_scales or widens_a or widens_b)),
            )
        )
        most_macs = max(most_macs, found[-1].rate * unit.cells)
    fastest, warnings = max([each.rate for each in found]), []
    for unit, offered, dtype, each in zip(machine.units, rates, types, found, strict=True):
        each.peak_macs_per_s = most_macs * chip.cores * chip.clock
        warnings += _conversions(unit, offered, dtype, operands) if each.rate == fastest else []
    return found, warnings


def _conversions(
    unit: MatrixUnit, rates: Mapping[DType, float], dtype: DType, operands: Operands
) -> list[str]:
    lacked = [given for given in (operands.a, operands.b) if given not in rates]
    warnings = [f"{unit.name} has no {given}, so {given} is converted to {dtype}." for given in lacked]
    if operands.sparse and unit.sparsity != "2:4":
        warnings.append(f"{unit.name} has no 2:4 sparsity, so the vector unit expands sparse weights.")
    return warnings


@lean
def _equip(task: Task, room: Allowance, types: Arithmetic) -> None:
    task.budget_bytes, task.staging_bytes = room.budget_bytes, room.staging_bytes
    task.prefetch_bytes, task.prefetch_level = room.prefetch_bytes, room.prefetch_level
    task.rate, task.peak_macs_per_s, task.efficiency = types.rate, types.peak_macs_per_s, types.efficiency
    task.mac_j, task.operand_bytes, task.rescale_ops = types.mac_j, types.operand_bytes, types.rescale_ops
    task.convert_a, task.convert_b = types.convert_a, types.convert_b


@kernel
def _complete(
    tasks: Table[Table[Task]],
    uses: Table[Use],
    placement: Placement,
    arithmetic: Table[Arithmetic],
    library: Table[Library],
) -> None:
    """`arithmetic` has a row for each unit, for each of the program's operands in turn."""
    units = len(tasks[0])
    for unit in range(units):
        for use in uses:
            tasks[use.op][unit].size_bytes[use.slot] += use.size_bytes
        for use in uses:
            task = tasks[use.op][unit]
            task.local[use.slot] += (
                placement.shares[use.tensor, LOCAL] * use.size_bytes / task.size_bytes[use.slot]
            )
        for op in range(len(tasks)):
            task = tasks[op][unit]
            _equip(task, placement.allowances[op], arithmetic[task.operands * units + unit])
            follow_library(library[0], task)


def _force_tiles(program: Program, machine: Machine, tasks: Table[Table[Task]]) -> None:
    """A forced tile is run as it is, with no split."""
    compiler = machine.chip.compiler
    for launch, row in zip(program.launches, tasks, strict=True):
        if (tile := compiler.op_tiles.get(launch.op.name, compiler.tile)) and row[0].kind <= ATTENTION:
            row["tile_m"], row["tile_n"], row["tile_k"] = tile
            row["may_split"] = row["kept_whole"] = False


def _refuse_vector_work(program: Program, tasks: Table[Table[Task]]) -> None:
    fields = ("alu_ops", "exp_ops", "convert_a", "convert_b", "rescale_ops")
    tasks["rate"][(sum(tasks[name] for name in fields) > 0) | (tasks["kind"] == ATTENTION)] = 0.0
    if (stuck := ~tasks["rate"].any(axis=1)).any():
        name = program.launches[int(stuck.argmax())].op.name
        raise SandboxError(f"The op {name!r} has vector work, and the core has no vector unit: add one")
