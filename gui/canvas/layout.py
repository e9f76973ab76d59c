"""Where everything goes on the canvas. Position follows from a part's kind, zone and order.

From the top: the core's compute units, its memories, its further cache levels, the shared memories, and
what is off the die. Shared parts that are not memories stand in a column at the right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF

COMPUTE = ("matrix_unit", "vector_unit", "sparse_core")
ON_CHIP_MEMORY = ("register_file", "tensor_memory", "scratchpad", "cache")
OFF_DIE = ("dram", "link")

# Heights in pixels at the normal text size: (least, most).
_ROW, _COMPUTE_ROW, _GAP, _BUS_GAP, _BAND_GAP = (35, 62), (36, 82), (14, 32), (21, 38), (27, 38)
_NARROWEST_BLOCK, _WIDEST_DIE, _PAD = 104, 1000, 12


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


@dataclass(frozen=True)
class Wire:
    """A link that carries `part`'s traffic; one with no part only shows a connection."""

    points: tuple[QPointF, ...]
    part: str = ""
    label_at: QPointF | None = None


@dataclass
class Layout:
    die: QRectF = field(default_factory=QRectF)
    core: QRectF = field(default_factory=QRectF)
    blocks: dict[str, QRectF] = field(default_factory=dict)
    places: dict[Place, QRectF] = field(default_factory=dict)
    wires: list[Wire] = field(default_factory=list)
    vacant: list[tuple[QRectF, str]] = field(default_factory=list)  # empty rows, and what belongs there
    least_height: float = 0.0

    def block_at(self, point: QPointF) -> str | None:
        return next((name for name, box in self.blocks.items() if box.contains(point)), None)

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
        self._place_shared()
        self._place_side()

    def _core_rows(self, core: Sequence[Item]) -> list[_Row]:
        caches = [item for item in core if item.kind == "cache"]
        first = next((index for index, item in enumerate(caches) if item.place is None), 0)
        levels, bands = _levels("level", caches[first + 1 :])
        near = [item for item in core if item.kind not in COMPUTE and item not in caches[first + 1 :]]
        near.sort(key=lambda item: item.kind not in ON_CHIP_MEMORY)
        most = max(int((self.right - self.left - self.pad) / (_NARROWEST_BLOCK * self.scale)), 2)
        rows = []
        for role, items in (("compute", [item for item in core if item.kind in COMPUTE]), ("memory", near)):
            lines = max(-(-sum(item.place is None for item in items) // most), 1)
            each = max(-(-len(items) // lines), 1)
            rows += [_Row(role, items[at : at + each]) for at in range(0, max(len(items), 1), each)]
        rows[-1].bands = bands
        return rows + levels

    def _stack(self, height: float) -> None:
        """Shares the height among rows and gaps, each between its least and its most."""
        spans: list[tuple[object, tuple[float, float]]] = [
            ("top", (5, 14)),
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
        feeder: QRectF | None = None
        for above, row in zip(self.core_rows, self.core_rows[1:], strict=False):
            if row.role == "memory":
                self._wire_bus(above, row)
            for item, box in self._blocks(row):
                if row.role == "level" and feeder is not None:
                    self._wire_down(item.name, self._inlet(feeder), feeder.bottom(), box.top())
                feeder = box if item.kind == "cache" else feeder

    def _wire_bus(self, above: _Row, row: _Row) -> None:
        """The units reach every memory of the core, so they meet on one bus."""
        memories = [(item, box) for item, box in self._blocks(row) if item.kind in ON_CHIP_MEMORY]
        if not memories:
            return
        bottom = above.top + above.height
        y = round(bottom + 0.3 * (row.top - bottom))
        units = [box.center().x() for _, box in self._blocks(above) if above.role == "compute"]
        ends = units + [self._inlet(box) for _, box in memories]
        self.layout.wires.append(Wire((QPointF(min(ends), y), QPointF(max(ends), y))))
        self.layout.wires += [Wire((QPointF(x, bottom), QPointF(x, y))) for x in units]
        for item, box in memories:
            self._wire_down(item.name, self._inlet(box), y, box.top())

    def _place_shared(self) -> None:
        layout, left, right = self.layout, self.left, self.right
        x = left + 0.2 * (right - left)
        y = layout.core.bottom()
        for item, box in self._blocks(self.core_rows[-1]):
            if item.kind in ("scratchpad", "cache") and box.left() + self.pad < x < box.right() - self.pad:
                y = box.bottom()
        tops = [row.top for row in self.shared_rows] + [layout.die.bottom()]
        self._band(self.first_bands, left, right, layout.core.bottom(), tops[0])
        gap_top = layout.core.bottom()
        for row, next_top in zip(self.shared_rows, tops[1:], strict=True):
            item = row.items[0]
            self._put(item, QRectF(left, row.top, (right - left) * (0.45 + 0.55 * item.size), row.height))
            self._wire_down(item.name, x, y, row.top, gap_top)
            y = gap_top = row.top + row.height
            self._band(row.bands, left, right, y, next_top)
        self._place_off_die(x, y)

    def _place_off_die(self, x: float, y: float) -> None:
        layout, row = self.layout, self.off_row
        drams, links = (
            _Row("off", [item for item in row.items if item.kind == kind], [], row.top, row.height)
            for kind in OFF_DIE
        )
        right = self.die_right - self.pad
        links_left = right - min(self.side_width * len(links.items), 0.5 * (right - self.left))
        room = min(links_left - self.pad, self.right) - self.left
        size = drams.items[0].size if len(drams.items) == 1 else 1.0
        self._fill(drams, self.left, self.left + room * (0.55 + 0.45 * size))
        self._fill(links, links_left, right)
        if not drams.items:
            layout.vacant.append((QRectF(self.left, row.top, 0.7 * room, row.height), "HBM or other DRAM"))
        for item, box in self._blocks(drams) + self._blocks(links):
            if item.kind == "dram" and box.left() < x < box.right():
                self._wire_down(item.name, x, y, box.top(), layout.die.bottom())
            else:
                self._wire_down(item.name, self._inlet(box), layout.die.bottom(), box.top())

    def _place_side(self) -> None:
        if not self.side:
            return
        layout, gap = self.layout, 0.6 * self.pad
        last = self.shared_rows[-1] if self.shared_rows else None
        bottom = last.top + last.height if last else layout.core.bottom()
        height = min(self.off_row.height, (bottom - layout.core.top() + gap) / len(self.side) - gap)
        left = self.die_right - self.pad - self.side_width
        for index, item in enumerate(self.side):
            self._put(
                item, QRectF(left, round(bottom - height - index * (height + gap)), self.side_width, height)
            )
        dram = next((box for item, box in self._blocks(self.off_row) if item.kind == "dram"), None)
        if dram is not None and self.side[0].place is None:
            x, y, end = left + self.pad, (bottom + layout.die.bottom()) / 2, dram.right() - 2 * self.pad
            corners = ((x, bottom), (x, y), (end, y), (end, dram.top()))
            layout.wires.append(Wire(tuple(QPointF(*corner) for corner in corners)))

    def _fill(self, row: _Row, left: float, right: float) -> None:
        gap = 0.8 * self.pad
        weights = [_weight(item) for item in row.items]
        spare = right - left - gap * (len(weights) - 1)
        floor = min(_NARROWEST_BLOCK * self.scale, 0.85 * spare / max(len(weights), 1))
        spare -= floor * len(weights)
        for item, weight in zip(row.items, weights, strict=True):
            width = floor + spare * weight / sum(weights)
            self._put(item, QRectF(round(left), row.top, round(width), row.height))
            left += width + gap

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

    def _inlet(self, box: QRectF) -> float:
        return round(box.left() + max(0.2 * box.width() - 4 * self.scale, 14 * self.scale))

    def _wire_down(
        self, part: str, x: float, top: float, bottom: float, label_top: float | None = None
    ) -> None:
        label_at = QPointF(x, ((top if label_top is None else label_top) + bottom) / 2)
        self.layout.wires.append(Wire((QPointF(x, top), QPointF(x, bottom)), part, label_at))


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
