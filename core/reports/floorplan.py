"""A drawing of a chip's package, in millimetres. Areas are to scale; positions are only a guess."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from ..chip.chip import Chip
from ..chip.package.description import Devices
from ..chip.physical import Physical

Side = Literal["left", "right", "top", "bottom"]
OTHER = "other"
RETICLE_MM = (26.0, 33.0)
_GAP_MM = 1.2
_OVERHANG = 1.25  # a row of memory devices may be this much longer than the dies' side
_MOST_CORES = 4  # on a die; the parts of more are drawn pooled
_MOST_DEVICES = 256  # of one memory


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def area(self) -> float:
        return self.width * self.height

    def grown(self, margin: float) -> "Rect":
        return Rect(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)


class Patch(NamedTuple):
    part: str  # or OTHER
    rect: Rect
    cause: str = ""  # what area that no part accounts for is spent on
    cores: int = 1  # whose copies of the part it holds


class Floorplan(NamedTuple):
    dies: list[Rect]
    patches: list[Patch]  # on the dies
    devices: list[Patch]  # memory stacks and channels beside the dies
    layers: list[Patch]  # 3D DRAM, drawn peeping out from under the dies
    interposer: Rect | None
    bounds: Rect


def floorplan(chip: Chip, physical: Physical) -> Floorplan:
    assembly = physical.package.assembly
    width, height = assembly.die_sides_mm
    columns = chip.dies if chip.dies <= 3 else math.ceil(math.sqrt(chip.dies))
    dies = [
        Rect(at % columns * (width + _GAP_MM / 2), at // columns * (height + _GAP_MM / 2), width, height)
        for at in range(chip.dies)
    ]
    beside = sorted((m for m in assembly.memories if m.mount != "die"), key=lambda m: m.mount == "board")
    sides = _sides(_around(dies), beside[:1])
    devices: list[Patch] = []
    inner = _around(dies)
    interposer = inner.grown(_GAP_MM) if assembly.interposer_mm2 else None
    for memory in beside:
        if memory.mount == "board" and interposer is not None:
            inner = _around([inner, interposer])
        devices += _devices(memory, inner, _sides(inner, [memory]))
        inner = _around([inner, *(patch.rect for patch in devices)])
        if memory.mount == "interposer":
            interposer = inner.grown(_GAP_MM)
    layers = [
        Patch(memory.part, die._replace(x=die.x + 0.6 * depth, y=die.y + 0.6 * depth))
        for memory in assembly.memories
        if memory.mount == "die"
        for depth in range(min(memory.number, 4), 0, -1)
        for die in dies
    ]
    patches = [patch for at, die in enumerate(dies) for patch in _die(chip, physical, at, die, sides[:2])]
    outlines = [inner, interposer or inner, *(patch.rect for patch in layers)]
    return Floorplan(dies, patches, devices, layers, interposer, _around(outlines))


def _around(rects: Sequence[Rect]) -> Rect:
    left, top = min(rect.x for rect in rects), min(rect.y for rect in rects)
    right, bottom = max(rect.x + rect.width for rect in rects), max(rect.y + rect.height for rect in rects)
    return Rect(left, top, right - left, bottom - top)


def _room(inner: Rect, side: Side, memory: Devices) -> int:
    length = inner.height if side in ("left", "right") else inner.width
    return max(int(_OVERHANG * length / (memory.along_mm + _GAP_MM / 2)), 1)


def _sides(inner: Rect, memories: Sequence[Devices]) -> tuple[Side, ...]:
    """Two opposite sides if they hold all the devices, and otherwise all four."""
    pairs: tuple[tuple[Side, Side], ...] = (("left", "right"), ("top", "bottom"))
    for pair in pairs:
        if all(memory.number <= 2 * _room(inner, pair[0], memory) for memory in memories):
            return pair
    return (*pairs[0], *pairs[1])


def _devices(memory: Devices, inner: Rect, sides: Sequence[Side]) -> Iterator[Patch]:
    """Those that find no room at the dies' edge stand in further rows."""
    number, pitch = min(memory.number, _MOST_DEVICES), memory.along_mm + _GAP_MM / 2
    for rank, side in enumerate(sides):
        count, room = len(range(rank, number, len(sides))), _room(inner, side, memory)
        if len(sides) > 2 and side in ("top", "bottom"):
            room = max(int(inner.width / pitch), 1)  # clear of the corners
        for at in range(count):
            row, place = divmod(at, room)
            along = (place - min(count - row * room, room) / 2) * pitch + _GAP_MM / 4
            out = _GAP_MM + row * (memory.across_mm + _GAP_MM / 2)
            if side in ("left", "right"):
                x = inner.x - out - memory.across_mm if side == "left" else inner.x + inner.width + out
                rect = Rect(x, inner.y + inner.height / 2 + along, memory.across_mm, memory.along_mm)
            else:
                y = inner.y - out - memory.across_mm if side == "top" else inner.y + inner.height + out
                rect = Rect(inner.x + inner.width / 2 + along, y, memory.along_mm, memory.across_mm)
            yield Patch(memory.part, rect)


def _die(chip: Chip, physical: Physical, number: int, die: Rect, memory_sides: Sequence[Side]) -> list[Patch]:
    """Interfaces at the edges. Inside them, from the top: cores, shared parts, and the rest."""
    mm2 = {name: figures.area_mm2 / chip.dies for name, figures in physical.parts.items()}
    free, patches = die, []
    for part in chip.shared:
        if part.off_die and part.is_memory:
            for side in memory_sides:
                strip, free = _cut(free, mm2[part.name] / len(memory_sides), side)
                patches.append(Patch(part.name, strip))

    def band(areas: dict[str, float], side: Side) -> Iterable[tuple[str, Rect]]:
        nonlocal free
        strip, free = _cut(free, sum(areas.values()), side)
        return _divide(strip, areas)

    links = {part.name: mm2[part.name] for part in chip.shared if part.off_die and not part.is_memory}
    patches += [Patch(name, rect) for name, rect in band(links, "bottom")]
    cores = len(range(number, chip.cores, chip.dies))
    per_core = {part.name: physical.parts[part.name].area_mm2 / chip.cores for part in chip.core}
    strip, free = _cut(free, cores * sum(per_core.values()), "top")
    patches += _cores(chip, strip, cores, per_core)
    shared = {part.name: mm2[part.name] for part in chip.shared if not part.off_die}
    patches += [Patch(name, rect) for name, rect in band(shared, "top")]
    rest = {cause: area / chip.dies for cause, area in physical.other_by_cause.items()}
    return patches + [Patch(OTHER, rect, cause) for cause, rect in band(rest, "top")]


def _cores(chip: Chip, strip: Rect, cores: int, per_core: dict[str, float]) -> Iterator[Patch]:
    """In each core, the units stand over the memories."""
    drawn = cores if cores <= _MOST_CORES else 1
    units = {p.name: per_core[p.name] for p in chip.core if p.kind in ("matrix_unit", "vector_unit")}
    rest = {name: area for name, area in per_core.items() if name not in units}
    for at in range(drawn):
        core = Rect(strip.x + at * strip.width / drawn, strip.y, strip.width / drawn, strip.height)
        upper, lower = _cut(core, sum(units.values()) * cores / drawn, "top")
        for name, rect in (*_divide(upper, units), *_divide(lower, rest)):
            yield Patch(name, rect, cores=cores // drawn)


def _cut(rect: Rect, area: float, side: Side) -> tuple[Rect, Rect]:
    """A strip of `area` along one side, and what is left."""
    x, y, width, height = rect
    if side in ("left", "right"):
        thick = min(area / height, width) if height else 0.0
        strip_x, rest_x = (x, x + thick) if side == "left" else (x + width - thick, x)
        return Rect(strip_x, y, thick, height), Rect(rest_x, y, width - thick, height)
    thick = min(area / width, height) if width else 0.0
    strip_y, rest_y = (y, y + thick) if side == "top" else (y + height - thick, y)
    return Rect(x, strip_y, width, thick), Rect(x, rest_y, width, height - thick)


def _divide(strip: Rect, areas: dict[str, float]) -> Iterator[tuple[str, Rect]]:
    """Side by side."""
    x, total = strip.x, sum(areas.values())
    for name, area in areas.items():
        width = strip.width * area / total if total else 0.0
        yield name, Rect(x, strip.y, width, strip.height)
        x += width
