"""Completes a program's tasks for one chip: data types, forced tiles and room in the scratchpad."""

from dataclasses import dataclass

from ..chip.parts import MatrixUnit, VectorUnit
from ..dtypes import DTYPES, ELEMENT_BYTES, DType
from ..errors import SandboxError
from .machine import Machine
from .placement import Placement
from .program import Program
from .records import ATTENTION, B, Table


@dataclass(frozen=True, slots=True)
class Tasks:
    table: Table
    peak_flops_per_s: Table  # for each op; for ops with no products, that of the chip's default type
    warnings: list[str]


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


def complete_tasks(program: Program, machine: Machine, placement: Placement) -> Tasks:
    chip, unit = machine.chip, machine.unit
    table = program.tasks.copy()
    table["budget_bytes"] = placement.budget_bytes
    table["prefetch_bytes"], table["prefetch_from"] = placement.prefetch_bytes, placement.prefetch_from
    table["rate"] = unit.rate(compute_type(unit, "bf16", "bf16"))
    warnings = []
    for (first, second), ops in program.types.items():
        dtype = compute_type(unit, first, second)
        table["rate"][ops] = unit.rate(dtype)
        table["mac_j"][ops] = machine.physical.parts[unit.name].mac_j[dtype]
        for column, given in (("convert_a", first), ("convert_b", second)):
            if given != dtype:
                # A type of the same width is stored converted; a narrower one is widened tile by tile.
                table[column][ops] = ELEMENT_BYTES[given] != ELEMENT_BYTES[dtype]
                if not unit.rate(given):
                    warnings.append(f"{unit.name} has no {given}, so {given} is converted to {dtype}.")
    if chip.compiler.tile or chip.compiler.op_tiles:
        _force_tiles(program, machine, table)
    if chip.compiler.preload_weights and machine.core["has_copy_engine"][0]:
        # A matrix-vector product uses each weight once, so it has nothing to gain and always streams.
        small = table["size_bytes"][:, B] <= chip.compiler.preload_weights
        table["preloads"] = program.has_weights & small & (table["m"] > 1)
    if machine.find(VectorUnit) is None:
        _refuse_vector_work(program, table)
    peak = table["rate"] * (2.0 * chip.cores * unit.count * unit.rows * unit.cols * chip.clock)
    return Tasks(table, peak, list(dict.fromkeys(warnings)))


def _force_tiles(program: Program, machine: Machine, table: Table) -> None:
    compiler = machine.chip.compiler
    for index in (index for ops in program.types.values() for index in ops):
        if tile := compiler.op_tiles.get(program.launches[index].op.name, compiler.tile):
            table["tile_m"][index], table["tile_n"][index], table["tile_k"][index] = tile


def _refuse_vector_work(program: Program, table: Table) -> None:
    converts = table["convert_a"] + table["convert_b"]
    needs = (table["alu_ops"] + table["exp_ops"] + converts > 0) | (table["kind"] == ATTENTION)
    if needs.any():
        name = program.launches[int(needs.argmax())].op.name
        raise SandboxError(f"The op {name!r} has vector work, and the core has no vector unit: add one")
