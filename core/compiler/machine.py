"""Lowers a chip to the records that the kernels read, with its time calibration applied."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ..chip import hardware
from ..chip.chip import Chip
from ..chip.costs import energy_factor, idle_factor, resolve
from ..chip.hardware import ABSENT, CLOCK_SHARES, UNLIMITED, Core, Memory
from ..chip.parts import (
    Cache,
    CopyEngine,
    MatrixUnit,
    Part,
    RegisterFile,
    Scratchpad,
)
from ..chip.parts.part import PartFigures
from ..chip.physical import Physical
from ..chip.rules import main_memory
from ..records import table_of
from .memories import memory_path, stream_latency_s
from .tiling.records import Hardware

Kind = TypeVar("Kind", bound=Part)

_MENUS = {"powers_of_two": hardware.POWERS_OF_TWO, "halves": hardware.HALVES, "fitted": hardware.FITTED}
_STAGES = {Scratchpad: hardware.IN_SCRATCHPAD, Cache: hardware.IN_CACHE, RegisterFile: hardware.IN_REGISTERS}
_LEAST_LOAD_BYTES = 64.0  # a clock, with no copy engine
_TILE_SHARE_OF_CACHE = 0.5  # tiles share a core's cache with the lines that they evict


class Feed(NamedTuple):
    """One way for operands to reach a core's units."""

    stage: Part  # where they wait
    copy_engine: CopyEngine | None  # what brings them there, unless the lanes load them


def feeds_of(chip: Chip) -> list[Feed]:
    """The usual one first. A copy engine needs a scratchpad to copy into."""
    first, main = {type(part): part for part in reversed(chip.core)}, main_memory(chip)
    stages = [first[kind] for kind in _STAGES if kind in first]
    feeds = [Feed(stage, None) for stage in ([main] if main is stages[0] else stages)]
    if type(engine := first.get(CopyEngine)) is CopyEngine and type(stages[0]) is Scratchpad:
        return [Feed(stages[0], engine), *feeds]
    return feeds


class Machine:
    """A chip with every "auto" settled. A part's place in `parts` is its column in every per-part table."""

    def __init__(self, chip: Chip, physical: Physical, feed: Feed) -> None:
        self.chip, self.physical, (self.stage, self.copy_engine) = chip, physical, feed
        self.parts, self.main = chip.core + chip.shared, main_memory(chip)
        self.columns = {part.name: column for column, part in enumerate(self.parts)}
        self.units = [part for part in chip.core if type(part) is MatrixUnit]
        # A copy engine skips a core's caches, and so do loads straight into registers.
        self.path = memory_path(chip, physical, not self.copy_engine and type(self.stage) is not RegisterFile)
        share = _TILE_SHARE_OF_CACHE if type(self.stage) is Cache else 1.0
        self.stage_bytes = self.figures(self.stage).capacity_bytes * share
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
    chip, physical, path, stage = machine.chip, machine.physical, machine.path, machine.stage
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
        stage_part=machine.columns[stage.name],
        stage=_STAGES[type(stage)],
        stage_bytes_per_s=machine.figures(stage).bandwidth_bytes_per_s,
        stage_latency_s=stream_latency_s(chip, physical, stage) if type(stage) is Scratchpad else 0.0,
        stage_j_per_byte=machine.figures(stage).read_j_per_byte,
        port_bytes_per_s=_LEAST_LOAD_BYTES * clock_hz,
    )
    for part in (*[part for part in chip.core if not (part.cells or type(part) is CopyEngine)], unit):
        part.lower(core, machine.columns[part.name], machine.figures(part))
    if engine := machine.copy_engine:  # last, since it replaces the lanes' own port
        engine.lower(core, machine.columns[engine.name], machine.figures(engine))
    core.alu_per_s *= calibration.vector_efficiency
    core.exp_per_s *= calibration.vector_efficiency
    core.store_bytes_per_s = core.port_bytes_per_s * calibration.store_factor
    core.port_bytes_per_s *= calibration.port_factor
    return core
