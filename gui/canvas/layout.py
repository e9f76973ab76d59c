"""Where everything goes on the canvas. Position follows from a part's kind, zone and order.

From the top: the core's compute units, its memories, its further cache levels, the shared memories, and
what is off the die. Shared parts that are not memories stand in a column at the right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF

from .traffic import Route

COMPUTE = ("matrix_unit", "vector_unit", "sparse_core")
ON_CHIP_MEMORY = ("register_file", "tensor_memory", "scratchpad", "cache")
STAGING = ("scratchpad", "cache", "register_file")  # tiles arrive in the first of these that a core has
OFF_DIE = ("dram", "link", "network")
# From the left: TMEM stands under the matrix unit, and the memory that tiles arrive in over the shared ones.
_NEAR_ORDER = ("tensor_memory", "scratchpad", "cache", "register_file", "copy_engine")

# Heights in pixels at the normal text size: (least, most).
_ROW, _COMPUTE_ROW, _GAP, _BUS_GAP, _BAND_GAP = (35, 62), (36, 82), (14, 32), (23, 40), (27, 38)
_NARROWEST_BLOCK, _WIDEST_DIE, _PAD, _TAP = 104, 1000, 12, 76


@dataclass(frozen=True)
class Place:
    """Where a dragged part may go: `index` counts the zone's parts, leaving out the dragged one."""

    zone: str
    index: int


@dataclass(frozen=True)
class Item:
    """A part, or with `place` set, room for one."""

    name: str
    kind: str
    size: float = 0.5  # 0 to 1 over the kind's usual range; it sets the width
    place: Place | None = None
    split: bool = False  # a cache that divides one SRAM with the scratchpad


@dataclass(frozen=True)
class Wire:
    """A link, from its inner end outward, that carries the traffic of `routes`."""

    points: tuple[QPointF, ...]
    routes: tuple[Route, ...]
    label_at: QPointF | None = None
    unit: str = ""  # the unit that it feeds; it carries nothing while that is idle


@dataclass
class Layout:
    die: QRectF = field(default_factory=QRectF)
    core: QRectF = field(default_factory=QRectF)
    blocks: dict[str, QRectF] = field(default_factory=dict)
    pieces: list[tuple[str, QRectF]] = field(default_factory=list)  # of parts that are drawn more than once
    places: dict[Place, QRectF] = field(default_factory=dict)
    wires: list[Wire] = field(default_factory=list)
    vacant: list[tuple[QRectF, str]] = field(default_factory=list)  # empty rows, and what belongs there
    joined: tuple[str, ...] = ()  # a scratchpad and a cache that are one SRAM
    spine_x: float = 0.0  # of the wire from the core out to main memory
    least_height: float = 0.0

    def block_at(self, point: QPointF) -> str | None:
        return next((name for name, box in self.pieces or self.blocks.items() if box.contains(point)), None)

    def nearest_place(self, point: QPointF) -> Place | None:
        """The closest place in the zone under `point`, or in any zone if that one has none."""
        zone = "core" if self.core.contains(point) else "shared"
        near = [place for place in self.places if place.zone == zone] or list(self.places)
        return min(near, key=lambda place: _distance(self.places[place], point), default=None)


@dataclass
class _Row:
    role: str  # compute, memory, level, shared or off
    items: list[Item]
    bands: list[Item] = field(default_factory=list)  # places for a new row under this one
    top: float = 0.0
    height: float = 0.0


def arrange(
    core: Sequence[Item], shared: Sequence[Item], width: float, height: float, scale: float
) -> Layout:
    return _Arranger(core, shared, width, height, scale).layout


class _Arranger:
    def __init__(
        self, core: Sequence[Item], shared: Sequence[Item], width: float, height: float, scale: float
    ) -> None:
        self.layout = Layout()
        self.scale = scale
        pad = self.pad = _PAD * scale
        die_width = min(width - 2 * pad, _WIDEST_DIE * scale)
        self.die_left = (width - die_width) / 2
        self.die_right = self.die_left + die_width
        self.side = [item for item in shared if item.kind not in ON_CHIP_MEMORY + OFF_DIE]
        self.side_width = min(190 * scale, 0.24 * die_width)
        self.left = self.die_left + pad
        self.right = self.die_right - 1.5 * pad - (self.side_width + pad if self.side else 0)
        self.core_rows = self._core_rows(core)
        self.shared_rows, self.first_bands = _levels(
            "shared", [i for i in shared if i.kind in ON_CHIP_MEMORY]
        )
        self.off_row = _Row("off", [item for item in shared if item.kind in OFF_DIE])
        self._stack(height)
        self._place_core()
        near = {item.kind: box for item, box in reversed(self._blocks(self.core_rows[1]))}
        stage = next((near[kind] for kind in STAGING if kind in near), self.layout.core)
        self.layout.spine_x = inlet(stage, scale)
        self._place_shared()
        self._place_off_die()
        self._place_side()

    def _core_rows(self, core: Sequence[Item]) -> list[_Row]:
        caches = [item for item in core if item.kind == "cache"]
        first = next((index for index, item in enumerate(caches) if item.place is None), 0)
        levels, bands = _levels("level", caches[first + 1 :])
        near = [item for item in core if item.kind not in COMPUTE and item not in caches[first + 1 :]]
        near.sort(key=lambda item: _NEAR_ORDER.index(item.kind))
        units = [item for kind in COMPUTE for item in core if item.kind == kind]
        return [_Row("compute", units), _Row("memory", near, bands), *levels]

    def _stack(self, height: float) -> None:
        """Shares the height among rows and gaps, each between its least and its most."""
        spans: list[tuple[object, tuple[float, float]]] = [
            ("top", (3, 8)),
            ("die", (23, 34)),
            ("core", (26, 35)),
        ]
        for row, below in zip(self.core_rows, [*self.core_rows[1:], None], strict=True):
            gap = (7, 13) if below is None else _BUS_GAP if below.role == "memory" else _GAP
            spans += [(row, _COMPUTE_ROW if row.role == "compute" else _ROW)]
            spans += [("gap", _BAND_GAP if row.bands else gap)]
        spans += [("core end", _BAND_GAP if self.first_bands else (19, 38) if self.shared_rows else (10, 18))]
        for row in self.shared_rows:
            gap = (7, 14) if row is self.shared_rows[-1] else _GAP
            spans += [(row, _ROW), ("gap", _BAND_GAP if row.bands else gap)]
        spans += [("die end", _GAP), (self.off_row, _ROW), ("bottom", (5, 12))]
        least, most = (sum(span[end] for _, span in spans) * self.scale for end in (0, 1))
        self.layout.least_height = least
        stretch = min((height - least) / (most - least), 1.0)
        y = max(height - most, 0.0) / 2
        marks = {}
        for what, (low, high) in spans:
            length = (low + (high - low) * stretch if stretch > 0 else low * height / least) * self.scale
            if isinstance(what, _Row):
                what.top, what.height = round(y), round(length)
            else:
                marks[what] = round(y)
            y += length
        self.layout.die = QRectF(
            QPointF(self.die_left, marks["die"]), QPointF(self.die_right, marks["die end"])
        )
        self.layout.core = QRectF(QPointF(self.left, marks["core"]), QPointF(self.right, marks["core end"]))

    def _place_core(self) -> None:
        left, right = self.left + self.pad, self.right - self.pad
        tops = [row.top for row in self.core_rows[1:]] + [self.layout.core.bottom()]
        for row, next_top in zip(self.core_rows, tops, strict=True):
            self._fill(row, left, right)
            self._band(row.bands, left, right, row.top + row.height, next_top)
            if not row.items:
                wanted = "a matrix unit" if row.role == "compute" else "a scratchpad or a cache"
                self.layout.vacant.append((QRectF(left, row.top, right - left, row.height), wanted))

    def _place_shared(self) -> None:
        layout, left, right = self.layout, self.left, self.right
        tops = [row.top for row in self.shared_rows] + [layout.die.bottom()]
        self._band(self.first_bands, left, right, layout.core.bottom(), tops[0])
        for row, next_top in zip(self.shared_rows, tops[1:], strict=True):
            item = row.items[0]
            # Everything passes through a cache. A scratchpad stands aside, and traffic can go by it.
            start = (
                left
                if item.kind == "cache"
                else min(layout.spine_x + _TAP * self.scale, 0.4 * left + 0.6 * right)
            )
            width = max((right - start) * (0.5 + 0.4 * item.size), layout.spine_x + 2 * self.pad - start)
            self._put(item, QRectF(round(start), row.top, width, row.height))
            self._band(row.bands, left, right, row.top + row.height, next_top)

    def _place_off_die(self) -> None:
        row = self.off_row
        drams, links = (
            _Row(
                "off",
                [item for item in row.items if (item.kind == "dram") == is_dram],
                [],
                row.top,
                row.height,
            )
            for is_dram in (True, False)
        )
        right = self.die_right - self.pad
        links_left = right - min(self.side_width * len(links.items), 0.45 * (right - self.left))
        room = min(links_left - self.pad, self.right) - self.left
        size = drams.items[0].size if len(drams.items) == 1 else 1.0
        self._fill(drams, self.left, self.left + room * (0.75 + 0.25 * size))
        self._fill(links, links_left, right)
        if not drams.items:
            self.layout.vacant.append(
                (QRectF(self.left, row.top, 0.7 * room, row.height), "HBM or other DRAM")
            )

    def _place_side(self) -> None:
        layout, gap = self.layout, 0.6 * self.pad
        bottom = layout.core.bottom()
        left = self.die_right - self.pad - self.side_width
        for index, item in enumerate(self.side):
            height = min(self.off_row.height, (bottom - layout.core.top() + gap) / len(self.side) - gap)
            top = round(bottom - height - index * (height + gap))
            self._put(item, QRectF(left, top, self.side_width, height))

    def _fill(self, row: _Row, left: float, right: float) -> None:
        gap = 0.8 * self.pad
        weights = [_weight(item) for item in row.items]
        spare = right - left - gap * (len(weights) - 1)
        floor = min(_NARROWEST_BLOCK * self.scale, 0.95 * spare / max(len(weights), 1))
        spare -= floor * len(weights)
        for item, weight in zip(row.items, weights, strict=True):
            width = floor + spare * weight / sum(weights)
            self._put(item, QRectF(round(left), row.top, round(width), row.height))
            left += width + gap
        for (pad, pad_box), (cache, cache_box) in pairwise(self._blocks(row)):
            if pad.kind == "scratchpad" and cache.split and cache_box.left() - pad_box.right() < 2 * gap:
                pad_box.setRight(cache_box.left())
                self.layout.joined = pad.name, cache.name

    def _band(self, bands: list[Item], left: float, right: float, top: float, bottom: float) -> None:
        for item in bands[:1]:
            self._put(item, QRectF(left, top + 4, right - left, bottom - top - 8))

    def _put(self, item: Item, box: QRectF) -> None:
        if item.place is None:
            self.layout.blocks[item.name] = box
        else:
            self.layout.places[item.place] = box

    def _blocks(self, row: _Row) -> list[tuple[Item, QRectF]]:
        return [(item, self.layout.blocks[item.name]) for item in row.items if item.place is None]


def inlet(box: QRectF, scale: float) -> float:
    """Where a wire meets a block."""
    return round(box.left() + min(0.2 * box.width(), 34 * scale))


def _levels(role: str, items: Sequence[Item]) -> tuple[list[_Row], list[Item]]:
    """A row for each part, and the places that come before the first."""
    rows: list[_Row] = []
    leading: list[Item] = []
    for item in items:
        if item.place is None:
            rows.append(_Row(role, [item]))
        else:
            (rows[-1].bands if rows else leading).append(item)
    return rows, leading


def _weight(item: Item) -> float:
    if item.place is not None:
        return 0.5
    return {"copy_engine": 0.15, "vector_unit": 0.6}.get(item.kind, 1.0) * (0.15 + item.size)


def _distance(box: QRectF, point: QPointF) -> float:
    across = max(box.left() - point.x(), point.x() - box.right(), 0.0)
    down = max(box.top() - point.y(), point.y() - box.bottom(), 0.0)
    return across * across + down * down
