"""Completes a program's tasks for one chip: types and rates, room, forced tiles and the library's habits."""

import math
from typing import cast

import numpy as np

from ..chip.parts import MatrixUnit
from ..dtypes import DTYPES, ELEMENT_BYTES, DType
from ..errors import SandboxError
from ..records import Table
from .library import follow_library
from .machine import Machine
from .placement import LOCAL, Placement
from .program import Operands, Program
from .tiling.records import ATTENTION, Task

_VECTOR_WORK = Operands("bf16", "bf16", False, 0.0, False)  # what ops with no products give their peak for


def compute_type(unit: MatrixUnit, first: DType, second: DType) -> DType:
    """The type that the unit multiplies in: the wider operand's, or the nearest that it has."""
    wanted = min(first, second, key=DTYPES.index)
    if unit.rate(wanted):
        return wanted
    offered = [dtype for dtype in DTYPES if unit.rate(dtype)]
    wide_enough = [dtype for dtype in offered if ELEMENT_BYTES[dtype] >= ELEMENT_BYTES[wanted]]
    # Integers hold only integers, so a floating-point type goes to another one if there is any.
    fitting = [dtype for dtype in wide_enough if wanted.startswith("int") or not dtype.startswith("int")]
    return min(fitting or wide_enough, key=ELEMENT_BYTES.__getitem__, default=offered[0])


def complete_tasks(
    program: Program, machine: Machine, placement: Placement
) -> tuple[Table[Table[Task]], list[str]]:
    """A row for each op and a column for each kind of matrix unit; and warnings."""
    tasks, uses = program.tasks.copy(), program.uses
    tasks["budget_bytes"], tasks["staging_bytes"] = placement.budget_bytes, placement.staging_bytes
    tasks["prefetch_bytes"], tasks["efficiency"] = (
        placement.prefetch_bytes,
        machine.chip.calibration.matrix_efficiency,
    )
    tasks["prefetch_level"] = placement.prefetch_level
    np.add.at(tasks["local"], (uses.op, uses.slot), placement.shares[uses.tensor, LOCAL] * uses.share)
    follow_library(program, machine, tasks)
    if machine.chip.compiler.tile or machine.chip.compiler.op_tiles:
        _force_tiles(program, machine, tasks)

    table = np.repeat(cast(np.ndarray, tasks)[:, None], len(machine.units), axis=1)
    peak = _rates(machine, _VECTOR_WORK)[1]
    table["peak_macs_per_s"], table["rate"][:, 0] = peak, 1.0
    warnings: list[str] = []
    for operands, indices in program.products.items():
        ops = np.array(indices)
        rates, table["peak_macs_per_s"][ops] = _rates(machine, operands)
        for column, (unit, rate) in enumerate(zip(machine.units, rates, strict=True)):
            table["rate"][ops, column] = rate
            fields, notes = _multiplying(machine, unit, operands)
            for name, value in fields.items():
                table[name][ops, column] = value
            if operands.scaled:
                halvings = math.log2(max(2 / ELEMENT_BYTES[compute_type(unit, operands.a, operands.b)], 1))
                table["efficiency"][ops, column] *= machine.chip.calibration.scaled_efficiency**halvings
            warnings += notes if rate == max(rates) else []
    if not machine.cores[0].alu_per_s:
        _refuse_vector_work(program, table)
    return cast("Table[Table[Task]]", table), list(dict.fromkeys(warnings))


def _rates(machine: Machine, operands: Operands) -> tuple[list[float], float]:
    """Each unit's products a cell a clock, or 0 if another keeps more precision; and the chip's peak."""
    wanted_bytes = max(ELEMENT_BYTES[operands.a], ELEMENT_BYTES[operands.b])
    types = [compute_type(unit, operands.a, operands.b) for unit in machine.units]
    kept_bytes = min(max(ELEMENT_BYTES[dtype] for dtype in types), wanted_bytes)
    rates = [
        unit.rate(dtype) * (1 + _skips_zeros(unit, operands)) * (ELEMENT_BYTES[dtype] >= kept_bytes)
        for unit, dtype in zip(machine.units, types, strict=True)
    ]
    most = max(rate * unit.cells for rate, unit in zip(rates, machine.units, strict=True))
    return rates, most * machine.chip.cores * machine.chip.clock


def _skips_zeros(unit: MatrixUnit, operands: Operands) -> bool:
    return operands.sparse and unit.sparsity == "2:4"


def _multiplying(
    machine: Machine, unit: MatrixUnit, operands: Operands
) -> tuple[dict[str, float], list[str]]:
    """The fields of a task that follow from its types, and warnings."""
    dtype, skips = compute_type(unit, operands.a, operands.b), _skips_zeros(unit, operands)
    lacked = (given for given in (operands.a, operands.b) if not unit.rate(given))
    warnings = [f"{unit.name} has no {given}, so {given} is converted to {dtype}." for given in lacked]
    expands = operands.sparse and not skips
    if expands:
        warnings.append(f"{unit.name} has no 2:4 sparsity, so the vector unit expands sparse weights.")
    # A type of the same width is stored converted; a narrower one is widened, and scaled, tile by tile.
    widens_a, widens_b = (ELEMENT_BYTES[given] != ELEMENT_BYTES[dtype] for given in operands[:2])
    rescales = not (unit.block_scales or widens_a or widens_b)
    fields = {
        "mac_j": machine.figures(unit).mac_j[dtype] / (1 + skips),
        "operand_bytes": ELEMENT_BYTES[dtype] / (1 + skips),
        "convert_a": widens_a,
        "convert_b": widens_b or expands,
        "rescale_ops": operands.blocks_per_element * rescales,
    }
    return fields, warnings


def _force_tiles(program: Program, machine: Machine, tasks: Table[Task]) -> None:
    """A forced tile is run as it is, with no split."""
    compiler = machine.chip.compiler
    for index in (index for ops in program.products.values() for index in ops):
        if tile := compiler.op_tiles.get(program.launches[index].op.name, compiler.tile):
            task = tasks[index]
            task.tile_m, task.tile_n, task.tile_k, task.may_split = *tile, False


def _refuse_vector_work(program: Program, table: np.ndarray) -> None:
    fields = ("alu_ops", "exp_ops", "convert_a", "convert_b", "rescale_ops")
    needs = (sum(table[name] for name in fields) > 0) | (table["kind"] == ATTENTION)
    table["rate"][needs] = 0.0
    if (stuck := ~table["rate"].any(axis=1)).any():
        name = program.launches[int(stuck.argmax())].op.name
        raise SandboxError(f"The op {name!r} has vector work, and the core has no vector unit: add one")
