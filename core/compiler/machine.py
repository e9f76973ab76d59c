"""Lowers a chip to the records that the kernels read, with its time calibration applied."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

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
from .tiling.hardware import ABSENT, CLOCK_SHARES, Core

Kind = TypeVar("Kind", bound=Part)
Fields = dict[str, Any]  # some of a `Core`'s

_DATAFLOWS = {
    "ws": hardware.WEIGHT_STATIONARY,
    "os": hardware.OUTPUT_STATIONARY,
    "is": hardware.INPUT_STATIONARY,
}
_MENUS = {"powers_of_two": hardware.POWERS_OF_TWO, "halves": hardware.HALVES, "fitted": hardware.FITTED}
_STAGES = {Scratchpad: hardware.IN_SCRATCHPAD, Cache: hardware.IN_CACHE, RegisterFile: hardware.IN_REGISTERS}
_UNLIMITED = 1e30
_LOAD_BYTES_PER_LANE = 1.0  # per clock, with no copy engine: Volta's 64 lanes go with a 64 B/clk port
_LEAST_LOAD_BYTES = 64.0
_TILE_SHARE_OF_CACHE = 0.5  # tiles share a core's cache with the lines that they evict


@dataclass(frozen=True)
class Machine:
    """A chip with every "auto" settled. A part's place in `parts` is its column in every per-part table."""

    chip: Chip
    physical: Physical

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return self.chip.core + self.chip.shared

    @cached_property
    def units(self) -> tuple[MatrixUnit, ...]:
        return tuple(part for part in self.chip.core if isinstance(part, MatrixUnit))

    @cached_property
    def main(self) -> Part:
        return main_memory(self.chip)

    @cached_property
    def stage(self) -> Part:
        """Where operands wait in a core."""
        return next(part for kind in _STAGES for part in self.chip.core if type(part) is kind)

    @property
    def stage_bytes(self) -> float:
        return self.figures(self.stage).capacity_bytes * (
            _TILE_SHARE_OF_CACHE if type(self.stage) is Cache else 1
        )

    @cached_property
    def copy_engine(self) -> CopyEngine | None:
        """It needs a scratchpad to copy into."""
        return self.find(CopyEngine) if type(self.stage) is Scratchpad else None

    @cached_property
    def path(self) -> MemoryPath:
        """That tiles take."""
        return memory_path(self.chip, self.physical, False) if self.copy_engine else self.load_path

    @cached_property
    def load_path(self) -> MemoryPath:
        """That the lanes' own loads take."""
        return memory_path(self.chip, self.physical, True)

    @cached_property
    def cores(self) -> tuple[Core, ...]:
        """One for each of `units`."""
        shared = _vector(self) | _storage(self) | _port(self) | _options(self) | _supply(self)
        return tuple(Core(**shared, **_matrix(self, unit)) for unit in self.units)

    @cached_property
    def hardware(self) -> hardware.Hardware:
        strided = self.path.table.copy()
        strided["bytes_per_s"][strided["is_dram"] > 0] *= self.chip.calibration.stride_efficiency
        return hardware.Hardware(table_of(Core, self.cores), self.path.table, strided)

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((part for part in self.parts if type(part) is kind), None)

    def column(self, part: Part | None) -> int:
        return next((index for index, other in enumerate(self.parts) if other is part), ABSENT)

    def figures(self, part: Part) -> PartFigures:
        return self.physical.parts[part.name]


_RECENT: deque[Machine] = deque(maxlen=4)


def forget_machines() -> None:
    _RECENT.clear()


def machine_of(chip: Chip) -> Machine:
    """Checks the chip's composition. The last few are remembered, for when only the workload changes."""
    for machine in tuple(_RECENT):
        if machine.chip is chip:
            return machine
    machine = Machine(chip, resolve(chip))
    _RECENT.append(machine)
    return machine


def _matrix(machine: Machine, unit: MatrixUnit) -> Fields:
    return {
        "units": unit.count,
        "rows": unit.rows,
        "cols": unit.cols,
        "dataflow": _DATAFLOWS[unit.dataflow],
        "overlap_weights": unit.overlap_weights,
        "weight_rows": unit.weight_rows,
        "operands_in_registers": unit.operands == "registers",
        "asynchronous": unit.asynchronous,
        "matrix_part": machine.column(unit),
    }


def _vector(machine: Machine) -> Fields:
    chip, vector = machine.chip, machine.find(VectorUnit)
    usable_hz = chip.clock * chip.calibration.vector_efficiency
    return {
        "cores": chip.cores,
        "clock_hz": chip.clock,
        "alu_per_s": vector.lanes * usable_hz if vector else 0.0,
        "exp_per_s": vector.exp_rate * usable_hz if vector else 0.0,
        "alu_j": machine.figures(vector).op_j if vector else 0.0,
        "exp_j": machine.figures(vector).exp_j if vector else 0.0,
        "vector_part": machine.column(vector),
    }


def _storage(machine: Machine) -> Fields:
    stage, registers, tmem = (
        machine.figures(machine.stage),
        machine.find(RegisterFile),
        machine.find(TensorMemory),
    )
    pads = machine.path.scratchpads
    return {
        "stage": _STAGES[type(machine.stage)],
        "stage_bytes_per_s": stage.bandwidth_bytes_per_s,
        "stage_latency_s": stream_latency_s(machine.chip, machine.physical, machine.stage)
        if type(machine.stage) is Scratchpad
        else 0.0,
        "stage_j_per_byte": stage.read_j_per_byte,
        "register_bytes": registers.capacity if registers else 0.0,
        "register_bytes_per_s": machine.figures(registers).bandwidth_bytes_per_s if registers else _UNLIMITED,
        "tmem_lanes": tmem.lanes if tmem else 0,
        "tmem_columns": tmem.columns if tmem else 0,
        "tmem_bytes_per_s": machine.figures(tmem).bandwidth_bytes_per_s if tmem else _UNLIMITED,
        "caches": machine.path.caches,
        "staging_level": pads[0] if pads else ABSENT,
        "stage_part": machine.column(machine.stage),
        "register_part": machine.column(registers),
        "tmem_part": machine.column(tmem),
    }


def _port(machine: Machine) -> Fields:
    chip, engine, vector = machine.chip, machine.copy_engine, machine.find(VectorUnit)
    if engine:
        bytes_per_s = machine.figures(engine).bandwidth_bytes_per_s
    else:
        bytes_per_s = (
            max(vector.lanes * _LOAD_BYTES_PER_LANE if vector else 0, _LEAST_LOAD_BYTES) * chip.clock
        )
    return {
        "has_copy_engine": engine is not None,
        "port_bytes_per_s": bytes_per_s * chip.calibration.port_factor,
        "store_bytes_per_s": bytes_per_s * chip.calibration.store_factor,
        "startup_s": engine.startup.at(chip.clock) if engine else 0.0,
        "issue_s": engine.issue_interval.at(chip.clock) if engine else 0.0,
        "max_transfer_bytes": engine.max_transfer if engine else _UNLIMITED,
        "granule_bytes": engine.granule if engine else 1.0,
        "in_flight": engine.in_flight if engine else 2**40,
        "multicast": min(engine.multicast, chip.cores) if engine else 1,
        "copy_part": machine.column(engine),
    }


def _options(machine: Machine) -> Fields:
    compiler, calibration, clock_hz = machine.chip.compiler, machine.chip.calibration, machine.chip.clock
    return {
        "tile_menu": _MENUS[compiler.tile_menu],
        "forced_buffers": compiler.buffers or 0,
        "softmax_overlap": compiler.softmax_overlap,
        "barrier_s": calibration.barrier_clocks / clock_hz,
        "launch_s": calibration.launch.at(clock_hz),
        "split_s": calibration.split_overhead.at(clock_hz),
    }


def _supply(machine: Machine) -> Fields:
    chip, physical = machine.chip, machine.physical
    slower = CLOCK_SHARES[1:] if chip.power_limit else ()
    unused = (1.0,) * (len(CLOCK_SHARES) - len(slower))
    idle_factors = (*unused, *(idle_factor(chip, physical, share) for share in slower))
    return {
        "limit_w": chip.power_limit or _UNLIMITED,
        "burst_s": chip.calibration.burst.at(chip.clock),
        "energy_factors": (*unused, *(energy_factor(chip, share) for share in slower)),
        "idle_w": tuple(physical.idle_power_w * factor for factor in idle_factors),
    }
