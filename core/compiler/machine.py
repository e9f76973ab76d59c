"""Lowers a chip to the records that the kernels read, with its time calibration applied."""

import math
from collections import deque
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..chip.chip import Chip
from ..chip.costs import energy_factor, resolve
from ..chip.parts import (
    Cache,
    CopyEngine,
    Dram,
    MatrixUnit,
    Part,
    RegisterFile,
    Scratchpad,
    TensorMemory,
    VectorUnit,
)
from ..chip.physical import Physical
from ..chip.rules import main_memory
from . import records
from .records import MACHINE, MEMORY, NO_PART, Record, Table

Kind = TypeVar("Kind", bound=Part)

_DATAFLOWS = {
    "ws": records.WEIGHT_STATIONARY,
    "os": records.OUTPUT_STATIONARY,
    "is": records.INPUT_STATIONARY,
}
_MENUS = {"powers_of_two": records.POWERS_OF_TWO, "halves": records.HALVES, "fitted": records.FITTED}
_UNLIMITED = 1e30
_LOAD_BYTES_PER_LANE = 1.0  # per clock, with no copy engine: Volta's 64 lanes go with a 64 B/clk port
_LEAST_LOAD_BYTES = 64.0
_TILE_SHARE_OF_CACHE = 0.5  # tiles share a core's cache with the lines that they evict
# Lines fall into sets at random, so a set's load has a deviation of 1 / sqrt(ways) of its mean. A
# straight ramp of this half-width has the same slope as that distribution.
_SOFTNESS = math.sqrt(2 * math.pi) / 2
_MOST_SOFTNESS = 0.9
_THROTTLED_CLOCK = 0.8  # a typical share, at which to take the slope of the voltage curve
_CACHE_WRITE_COST = 2.0  # a write holds a bank twice: to check and read the line, then to write it


@dataclass(frozen=True, slots=True)
class Machine:
    chip: Chip
    physical: Physical
    parts: tuple[Part, ...]  # a part's index in every per-part array
    unit: MatrixUnit
    core: Table  # one MACHINE record
    memories: Table  # MEMORY records
    stage: Part
    stage_bytes: float
    main: Part

    def find(self, kind: type[Kind]) -> Kind | None:
        return _first(self.parts, kind)

    def index(self, part: Part | None) -> int:
        return _index(self.parts, part)


def _first(parts: tuple[Part, ...], kind: type[Kind]) -> Kind | None:
    return next((part for part in parts if type(part) is kind), None)


def _index(parts: tuple[Part, ...], part: Part | None) -> int:
    return next((index for index, other in enumerate(parts) if other is part), NO_PART)


_RECENT: deque[Machine] = deque(maxlen=4)


def forget_machines() -> None:
    _RECENT.clear()


def machine_of(chip: Chip) -> Machine:
    """Checks the chip's composition. The last few are remembered, for when only the workload changes."""
    for machine in tuple(_RECENT):
        if machine.chip is chip:
            return machine
    machine = _lower(chip, resolve(chip))
    _RECENT.append(machine)
    return machine


def _lower(chip: Chip, physical: Physical) -> Machine:
    parts = chip.core + chip.shared
    unit = _first(chip.core, MatrixUnit)
    pad, registers = _first(chip.core, Scratchpad), _first(chip.core, RegisterFile)
    stage = pad or _first(chip.core, Cache) or registers
    assert unit is not None and stage is not None
    # A copy engine needs a scratchpad to copy into.
    engine = _first(chip.core, CopyEngine) if pad else None
    main = main_memory(chip)

    table = np.zeros(1, MACHINE)
    core = table[0]
    _lower_compute(core, chip, physical, unit)
    _lower_storage(core, chip, physical, stage)
    _lower_port(core, chip, physical, engine)
    _lower_options(core, chip)
    _lower_power(core, chip, physical, stage)

    caches: list[Part] = [part for part in (chip.shared if engine else parts) if type(part) is Cache]
    chain = [] if main is pad else [*caches, main]
    sites: list[Part] = [part for part in chip.shared if type(part) is Scratchpad and part is not main]
    sites += [pad] if pad else []
    memories = np.zeros(len(chain) + len(sites), MEMORY)
    for level, part in enumerate(chain + sites):
        memory = memories[level]
        memory["part"] = _index(parts, part)
        _lower_memory(memory, chip, physical, part, last_cache=level == len(chain) - 2)
        if 0 < level < len(chain):
            _limit_misses(memory, physical, chain[level - 1])
    core["chain"] = len(chain)
    core["prefetch_site"] = len(chain) if engine and chain else NO_PART
    core["matrix_part"], core["stage_part"] = _index(parts, unit), _index(parts, stage)
    core["register_part"], core["copy_part"] = _index(parts, registers), _index(parts, engine)
    core["vector_part"] = _index(parts, _first(chip.core, VectorUnit))
    core["tmem_part"] = _index(parts, _first(chip.core, TensorMemory))
    core["port_part"] = _index(parts, engine or stage)

    stage_bytes = physical.parts[stage.name].capacity_bytes
    stage_bytes *= _TILE_SHARE_OF_CACHE if type(stage) is Cache else 1.0
    return Machine(chip, physical, parts, unit, table, memories, stage, stage_bytes, main)


def _lower_compute(core: Record, chip: Chip, physical: Physical, unit: MatrixUnit) -> None:
    core["cores"], core["clock_hz"] = chip.cores, chip.clock
    core["units"], core["rows"], core["cols"] = unit.count, unit.rows, unit.cols
    core["dataflow"] = _DATAFLOWS[unit.dataflow]
    core["overlap_weights"], core["asynchronous"] = unit.overlap_weights, unit.asynchronous
    core["weight_rows"] = unit.weight_rows
    core["operands_in_registers"] = unit.operands == "registers"
    core["matrix_efficiency"] = chip.calibration.matrix_efficiency
    if vector := _first(chip.core, VectorUnit):
        usable_hz = chip.clock * chip.calibration.vector_efficiency
        core["alu_per_s"], core["exp_per_s"] = vector.lanes * usable_hz, vector.exp_rate * usable_hz


def _lower_storage(core: Record, chip: Chip, physical: Physical, stage: Part) -> None:
    kinds = {Scratchpad: records.IN_SCRATCHPAD, Cache: records.IN_CACHE, RegisterFile: records.IN_REGISTERS}
    figures = physical.parts[stage.name]
    core["stage"] = core["accumulators"] = kinds[type(stage)]
    core["stage_bytes_per_s"] = figures.bandwidth_bytes_per_s or _UNLIMITED
    core["stage_latency_s"] = figures.latency_s if type(stage) is Scratchpad else 0.0
    if registers := _first(chip.core, RegisterFile):
        core["register_bytes"], core["accumulators"] = registers.capacity, records.IN_REGISTERS
    if tmem := _first(chip.core, TensorMemory):
        core["tmem_lanes"], core["tmem_columns"] = tmem.lanes, tmem.columns
        core["tmem_bytes_per_s"] = physical.parts[tmem.name].bandwidth_bytes_per_s
        core["accumulators"] = records.IN_TENSOR_MEMORY


def _lower_port(core: Record, chip: Chip, physical: Physical, engine: CopyEngine | None) -> None:
    if engine:
        port_bytes_per_s = physical.parts[engine.name].bandwidth_bytes_per_s
        core["has_copy_engine"] = True
        core["startup_s"], core["issue_s"] = (
            engine.startup.at(chip.clock),
            engine.issue_interval.at(chip.clock),
        )
        core["max_transfer_bytes"], core["granule_bytes"] = engine.max_transfer, engine.granule
        core["in_flight"], core["multicast"] = engine.in_flight, min(engine.multicast, chip.cores)
    else:
        vector = _first(chip.core, VectorUnit)
        port_bytes_per_s = max(vector.lanes * _LOAD_BYTES_PER_LANE if vector else 0, _LEAST_LOAD_BYTES)
        port_bytes_per_s *= chip.clock
        core["max_transfer_bytes"], core["granule_bytes"] = _UNLIMITED, 1.0
        core["in_flight"], core["multicast"] = 2**40, 1
    core["port_bytes_per_s"] = port_bytes_per_s * chip.calibration.port_factor
    core["store_bytes_per_s"] = port_bytes_per_s * chip.calibration.store_factor


def _lower_options(core: Record, chip: Chip) -> None:
    compiler, calibration = chip.compiler, chip.calibration
    core["tile_menu"], core["forced_buffers"] = _MENUS[compiler.tile_menu], compiler.buffers or 0
    core["may_split"], core["softmax_overlap"] = compiler.split_k, compiler.softmax_overlap
    core["split_ungrouped"] = compiler.split_ungrouped
    core["barrier_s"] = calibration.barrier_clocks / chip.clock
    core["launch_s"] = calibration.launch.at(chip.clock)
    core["attention_setup_s"] = calibration.attention_setup.at(chip.clock)
    core["regroup_s"] = calibration.regroup_overhead.at(chip.clock)
    core["split_s"] = calibration.split_overhead.at(chip.clock)


def _lower_power(core: Record, chip: Chip, physical: Physical, stage: Part) -> None:
    core["limit_w"], core["idle_w"] = chip.power_limit or _UNLIMITED, physical.idle_power_w
    core["burst_s"] = chip.calibration.burst.at(chip.clock)
    # Power goes with the clock to this exponent, through the voltage.
    core["power_exponent"] = 1.0 + math.log(energy_factor(chip, _THROTTLED_CLOCK), _THROTTLED_CLOCK)
    core["stage_j_per_byte"] = physical.parts[stage.name].read_j_per_byte


def _lower_memory(memory: Record, chip: Chip, physical: Physical, part: Part, last_cache: bool) -> None:
    figures = physical.parts[part.name]
    in_core = any(part is other for other in chip.core)
    rated = figures.bandwidth_bytes_per_s * figures.copies
    memory["rated_bytes_per_s"] = rated
    memory["bytes_per_s"] = rated * (chip.calibration.dram_efficiency if type(part) is Dram else 1.0)
    memory["latency_s"] = figures.latency_s * chip.calibration.latency_factor
    memory["capacity_bytes"], memory["domains"] = max(figures.capacity_bytes, 1.0), 1
    memory["remote_share"] = 1.0 - 1.0 / chip.cores if in_core and type(part) is Scratchpad else 1.0
    memory["is_dram"], memory["j_per_byte"] = type(part) is Dram, figures.read_j_per_byte
    memory["write_cost"] = _CACHE_WRITE_COST if type(part) is Cache and not in_core else 1.0
    if isinstance(part, Cache):
        memory["is_cache"], memory["is_private"], memory["write_back"] = True, in_core, part.write_back
        memory["domains"] = chip.cores if in_core else min(part.partitions, chip.cores)
        memory["softness"] = min(_SOFTNESS / math.sqrt(part.ways), _MOST_SOFTNESS)
        if not in_core:
            # The last cache is where the chip agrees on a line's value, so its partitions ask each other.
            memory["capacity_bytes"] /= part.partitions
            memory["peers"] = last_cache


def _limit_misses(memory: Record, physical: Physical, cache: Part) -> None:
    """Little's law: a cache draws no more than its misses in flight for each round trip."""
    assert isinstance(cache, Cache)
    figures = physical.parts[cache.name]
    in_flight_bytes = figures.misses_in_flight * cache.line * figures.copies
    if cache.misses_in_flight is not None and in_flight_bytes < memory["bytes_per_s"] * memory["latency_s"]:
        memory["bytes_per_s"], memory["latency_bound"] = in_flight_bytes / memory["latency_s"], True
