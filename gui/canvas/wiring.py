"""The wires between the blocks of a laid-out chip. Each ends on the parts that its bytes travel between."""

from PySide6.QtCore import QPointF, QRectF

from ...core.chip.chip import Chip
from .layout import COMPUTE, ON_CHIP_MEMORY, STAGING, Layout, Wire, inlet


def wire_up(layout: Layout, chip: Chip, scale: float) -> list[Wire]:
    wiring = _Wiring(layout, chip, scale)
    wiring.connect_units()
    wiring.connect_levels()
    wiring.connect_sparse_cores()
    return wiring.wires


def staging_memory(chip: Chip) -> str:
    """The core's memory that tiles arrive in, or "" if it has none."""
    return next((part.name for kind in STAGING for part in chip.core if part.kind == kind), "")


class _Wiring:
    def __init__(self, layout: Layout, chip: Chip, scale: float) -> None:
        self.layout, self.blocks, self.chip, self.scale = layout, layout.blocks, chip, scale
        self.wires: list[Wire] = []
        self.kinds = {part.name: part.kind for part in chip.core + chip.shared}
        self.further_caches = [part.name for part in chip.core if part.kind == "cache"][1:]

    def connect_units(self) -> None:
        """TMEM has the matrix unit to itself. The core's other memories meet the units on one bus."""
        blocks = self.blocks
        units = [part.name for part in self.chip.core if part.kind in COMPUTE]
        near = [
            p.name for p in self.chip.core if p.kind in ON_CHIP_MEMORY and p.name not in self.further_caches
        ]
        if not near or not units:
            return
        near.sort(key=lambda name: blocks[name].left())
        above, top = blocks[units[0]].bottom(), blocks[near[0]].top()
        if self.kinds[near[0]] == "tensor_memory":
            tmem = near.pop(0)
            self._down(tmem, self._inlet(blocks[tmem]), above, top)
        if near:
            self._bus(units, near, above, top)

    def _bus(self, units: list[str], memories: list[str], above: float, top: float) -> None:
        y, routes = round(above + 0.28 * (top - above)), tuple((name, "") for name in memories)
        inlets = [self._inlet(self.blocks[name]) for name in memories]
        taps = [min(max(inlets[0], self._inlet(self.blocks[n])), self.blocks[n].right() - 12) for n in units]
        left, right = min(taps + inlets) - 2, max(taps + inlets) + 2
        self.wires.append(Wire((QPointF(left, y), QPointF(right, y)), routes))
        for unit, x in zip(units, taps, strict=True):
            self.wires.append(Wire((QPointF(x, above), QPointF(x, y)), routes, unit=unit))
        for name, x in zip(memories, inlets, strict=True):
            self._down(name, x, y + 2 * self.scale, top)

    def connect_levels(self) -> None:
        """One spine, from the memory that tiles arrive in out to the first DRAM. Further tiers branch off."""
        layout, blocks = self.layout, self.blocks
        stage = blocks.get(staging_memory(self.chip))
        shared = [part.name for part in self.chip.shared if part.kind in ON_CHIP_MEMORY]
        drams = [part.name for part in self.chip.shared if part.kind == "dram"]
        x = layout.spine_x
        y = (stage or layout.core).bottom()
        levels = self.further_caches + shared
        for at, name in enumerate(levels):
            box = blocks[name]
            if self.kinds[name] == "cache":
                above = (
                    layout.core.bottom()
                    if name in shared[:1]
                    else blocks[levels[at - 1]].bottom()
                    if at
                    else y
                )
                self._down(name, x, y, box.top(), above)
                y = box.bottom()
            else:
                y = self._tap(name, y, [*levels[at + 1 :], *drams])
        edge = layout.die.bottom()
        for name in drams:
            box = blocks[name]
            if box.left() + 8 < x < box.right() - 8:
                self._down(name, x, y, box.top(), edge)
            else:
                end, fork = self._inlet(box), round(edge - 1)
                corners = ((x, y), (x, fork), (end, fork), (end, box.top()))
                self._add(corners, name, "", QPointF(end, (edge + box.top()) / 2))
        for part in self.chip.shared:
            if part.kind in ("link", "network"):
                self._down(part.name, round(blocks[part.name].center().x()), edge, blocks[part.name].top())

    def _tap(self, scratchpad: str, top: float, beyond: list[str]) -> float:
        """Hangs a scratchpad on the spine, which also carries what goes by it. Gives the junction's y."""
        x, box = self.layout.spine_x, self.blocks[scratchpad]
        y = round(box.top() + 0.7 * box.height())
        last = next((at for at, name in enumerate(beyond) if self.kinds[name] == "cache"), len(beyond))
        routes = tuple((name, "") for name in (scratchpad, *beyond[: last + 1]))
        self.wires.append(Wire((QPointF(x, top), QPointF(x, y)), routes))
        self._add(((x, y), (box.left(), y)), scratchpad, "", QPointF(x, y - 12 * self.scale))
        return y

    def connect_sparse_cores(self) -> None:
        """A SparseCore has wires of its own to the shared memories, and passes through no core."""
        memories = [part for part in self.chip.shared if part.kind in (*ON_CHIP_MEMORY, "dram")]
        edge = self.layout.die.bottom()
        for gatherer in (part.name for part in self.chip.shared if part.kind == "sparse_core"):
            source = self.blocks[gatherer]
            x, top = self._inlet(source), source.bottom()
            for part in memories:
                box = self.blocks[part.name]
                if part.kind == "dram":
                    end, y = (
                        box.right() - min(80 * self.scale, 0.45 * box.width()),
                        round(edge - 4 * self.scale),
                    )
                    corners = ((x, top), (x, y), (end, y), (end, box.top()))
                    self._add(corners, part.name, gatherer, QPointF(end, (edge + box.top()) / 2))
                    continue
                y = round(box.center().y())
                self._add(((x, top), (x, y), (box.right(), y)), part.name, gatherer, QPointF(x, y))
                if part.kind == "cache":
                    break

    def _inlet(self, box: QRectF) -> float:
        return inlet(box, self.scale)

    def _down(self, part: str, x: float, top: float, bottom: float, label_top: float | None = None) -> None:
        middle = ((top if label_top is None else label_top) + bottom) / 2
        self._add(((x, top), (x, bottom)), part, "", QPointF(x, middle))

    def _add(self, corners: tuple[tuple[float, float], ...], part: str, user: str, label_at: QPointF) -> None:
        self.wires.append(Wire(tuple(QPointF(*corner) for corner in corners), ((part, user),), label_at))
