"""Lowers a chip to the records that the kernels read, with its time calibration applied."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ..chip.chip import Chip
from ..chip.costs import energy_factor, idle_factor, resolve
from ..chip.parts import (
    Cache,
    CopyEngine,
    MatrixUnit,
    Part,
    RegisterFile,
    Scratchpad,
    TensorMemory,
    VectorUnit,
)
from ..chip.physical import PartFigures, Physical
from ..chip.rules import main_memory
from ..records import table_of
from .memories import MemoryPath, memory_path, stream_latency_s
from .tiling import hardware
from .tiling.hardware import ABSENT, CLOCK_SHARES, UNLIMITED, Core, Hardware, Memory

Kind = TypeVar("Kind", bound=Part)

_DATAFLOWS = {
    "ws": hardware.WEIGHT_STATIONARY,
    "os": hardware.OUTPUT_STATIONARY,
    "is": hardware.INPUT_STATIONARY,
}
_MENUS = {"powers_of_two": hardware.POWERS_OF_TWO, "halves": hardware.HALVES, "fitted": hardware.FITTED}
_STAGES = {Scratchpad: hardware.IN_SCRATCHPAD, Cache: hardware.IN_CACHE, RegisterFile: hardware.IN_REGISTERS}
_LOAD_BYTES_PER_LANE = 1.0  # per clock, with no copy engine: Volta's 64 lanes go with a 64 B/clk port
_LEAST_LOAD_BYTES = 64.0
_TILE_SHARE_OF_CACHE = 0.5  # tiles share a core's cache with the lines that they evict


class Feed(NamedTuple):
    """One way for operands to reach a core's units."""

    stage: Part  # where they wait
    copy_engine: CopyEngine | None  # what brings them there, unless the lanes load them


def feeds_of(chip: Chip) -> list[Feed]:
    """The usual one first. A copy engine needs a scratchpad to copy into."""
    first = {type(part): part for part in reversed(chip.core)}
    feeds, engine = [Feed(first[kind], None) for kind in _STAGES if kind in first], first.get(CopyEngine)
    return (
        [Feed(first[Scratchpad], engine), *feeds]
        if type(engine) is CopyEngine and Scratchpad in first
        else feeds
    )


class Machine:
    """A chip with every "auto" settled. A part's place in `parts` is its column in every per-part table."""

    def __init__(self, chip: Chip, physical: Physical, feed: Feed) -> None:
        self.chip, self.physical, (self.stage, self.copy_engine) = chip, physical, feed
        self.parts, self.main = chip.core + chip.shared, main_memory(chip)
        self.columns = {part.name: column for column, part in enumerate(self.parts)}
        self.units = [part for part in chip.core if type(part) is MatrixUnit]
        self.path: MemoryPath = memory_path(chip, physical, through_core_caches=not self.copy_engine)
        self.stage_bytes = self.stage_room_bytes(self.stage)
        self.cores = [_core(self, unit) for unit in self.units]
        stride = chip.calibration.stride_efficiency
        strided = (
            replace(m, bytes_per_s=m.bytes_per_s * stride) if m.is_dram else m for m in self.path.levels
        )
        self.hardware = Hardware(
            table_of(Core, self.cores),
            self.path.table,
            table_of(Memory, strided) if stride < 1 else self.path.table,
        )

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((part for part in self.parts if type(part) is kind), None)

    def figures(self, part: Part) -> PartFigures:
        return self.physical.parts[part.name]

    def stage_room_bytes(self, stage: Part) -> float:
        return self.figures(stage).capacity_bytes * (_TILE_SHARE_OF_CACHE if type(stage) is Cache else 1.0)


_RECENT: deque[Machine] = deque(maxlen=4)


def forget_machines() -> None:
    _RECENT.clear()


def machine_of(chip: Chip) -> Machine:
    """Checks the chip's composition. The last few are remembered, for when only the workload changes."""
    for machine in tuple(_RECENT):
        if machine.chip is chip:
            return machine
    machine = Machine(chip, resolve(chip), feeds_of(chip)[0])
    _RECENT.append(machine)
    return machine


def _core(machine: Machine, unit: MatrixUnit) -> Core:
    chip, physical, path = machine.chip, machine.physical, machine.path
    compiler, calibration, clock_hz = chip.compiler, chip.calibration, chip.clock
    slower = CLOCK_SHARES[1:] if chip.power_limit else ()
    unused = (1.0,) * (len(CLOCK_SHARES) - len(slower))
    idle_factors = (*unused, *[idle_factor(chip, physical, share) for share in slower])
    core = Core(
        cores=chip.cores,
        clock_hz=clock_hz,
        caches=path.caches,
        staging_level=path.scratchpads[0] if path.scratchpads else ABSENT,
        tile_menu=_MENUS[compiler.tile_menu],
        forced_buffers=compiler.buffers or 0,
        softmax_overlap=compiler.softmax_overlap,
        barrier_s=calibration.barrier_clocks / clock_hz,
        launch_s=calibration.launch.at(clock_hz),
        split_s=calibration.split_overhead.at(clock_hz),
        limit_w=chip.power_limit or UNLIMITED,
        burst_s=calibration.burst.at(clock_hz),
        energy_factors=(*unused, *[energy_factor(chip, share) for share in slower]),
        idle_w=tuple([physical.idle_power_w * factor for factor in idle_factors]),
        core_to_core_j_per_byte=physical.core_to_core_j_per_byte,
        port_bytes_per_s=_LEAST_LOAD_BYTES * clock_hz,
    )
    _add_matrix_unit(core, unit, machine.columns[unit.name])
    _add_stage(core, machine)
    for column, part in enumerate(chip.core):
        if type(part) is VectorUnit:
            _add_vector_unit(core, part, machine)
        elif type(part) is RegisterFile:
            core.register_part, core.register_bytes = column, part.capacity
            core.register_bytes_per_s = machine.figures(part).bandwidth_bytes_per_s
        elif type(part) is TensorMemory:
            core.tmem_part, core.tmem_lanes, core.tmem_columns = column, part.lanes, part.columns
            core.tmem_bytes_per_s = machine.figures(part).bandwidth_bytes_per_s
    if machine.copy_engine:
        _add_copy_engine(core, machine.copy_engine, machine)
    core.store_bytes_per_s = core.port_bytes_per_s * calibration.store_factor
    core.port_bytes_per_s *= calibration.port_factor
    return core


def _add_matrix_unit(core: Core, unit: MatrixUnit, column: int) -> None:
    core.matrix_part, core.units, core.rows, core.cols = column, unit.count, unit.rows, unit.cols
    core.dataflow, core.asynchronous = _DATAFLOWS[unit.dataflow], unit.asynchronous
    core.overlap_weights, core.weight_rows = unit.overlap_weights, unit.weight_rows
    core.operands_in_registers = unit.operands == "registers"


def _add_vector_unit(core: Core, vector: VectorUnit, machine: Machine) -> None:
    figures, usable_hz = machine.figures(vector), core.clock_hz * machine.chip.calibration.vector_efficiency
    core.vector_part, core.alu_j, core.exp_j = machine.columns[vector.name], figures.op_j, figures.exp_j
    core.alu_per_s, core.exp_per_s = vector.lanes * usable_hz, vector.exp_rate * usable_hz
    core.port_bytes_per_s = max(core.port_bytes_per_s, vector.lanes * _LOAD_BYTES_PER_LANE * core.clock_hz)


def _add_stage(core: Core, machine: Machine) -> None:
    stage, figures = machine.stage, machine.figures(machine.stage)
    core.stage_part, core.stage = machine.columns[stage.name], _STAGES[type(stage)]
    core.stage_bytes_per_s, core.stage_j_per_byte = figures.bandwidth_bytes_per_s, figures.read_j_per_byte
    if type(stage) is Scratchpad:
        core.stage_latency_s = stream_latency_s(machine.chip, machine.physical, stage)


def _add_copy_engine(core: Core, engine: CopyEngine, machine: Machine) -> None:
    core.copy_part, core.has_copy_engine = machine.columns[engine.name], True
    core.port_bytes_per_s = machine.figures(engine).bandwidth_bytes_per_s
    core.startup_s, core.issue_s = engine.startup.at(core.clock_hz), engine.issue_interval.at(core.clock_hz)
    core.max_transfer_bytes, core.granule_bytes = engine.max_transfer, engine.granule
    core.in_flight, core.multicast = engine.in_flight, min(engine.multicast, core.cores)
