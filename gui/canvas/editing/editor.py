"""The edits that the canvas offers, by mouse, key or menu. Each is one undo step."""

import itertools
import re
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from ....core.chip.chip import Chip
from ....core.chip.edits import move_part
from ....core.chip.rules import why_not, zones_for
from ....core.errors import SandboxError
from ....core.limits import MAX_CORES
from ...state.session import Session
from ...widgets.wording import part_title, titled
from ..layout import Place
from ..palette import Stock
from .places import places_for, present_place
from .sizing import resized


class Editor(QObject):
    refused = Signal(str)  # why an edit cannot be made

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session = session

    def refusal(self, stock: Stock) -> str | None:
        """Why the chip can take no more of these, or None if it can."""
        zones = [zone for zone in zones_for(stock.kind) if stock.zone in (None, zone)]
        reasons = [why_not(self.session.chip, stock.kind, zone) for zone in zones]
        return titled(str(reasons[0]), self.session.chip) if all(reasons) else None

    def add(self, stock: Stock, place: Place | None = None) -> None:
        """At `place`, or else where such a part usually goes. The new part is selected."""
        chip = self.session.chip
        if (reason := self.refusal(stock)) is not None:
            zones = [getattr(chip, zone) for zone in zones_for(stock.kind) if stock.zone in (None, zone)]
            self.session.select_part(
                next((p.name for zone in zones for p in zone if p.kind == stock.kind), None)
            )
            self.refused.emit(f"{reason}.")
            return
        zone, position = (stock.zone, None) if place is None else (place.zone, place.index)
        self._edit(f"add {stock.title}", lambda: _with_part(chip, stock.kind, zone, position))
        known = {part.name for part in chip.core + chip.shared}
        now = self.session.chip
        self.session.select_part(next((p.name for p in now.core + now.shared if p.name not in known), None))

    def remove(self, name: str) -> None:
        self._edit(f"remove {part_title(name)}", lambda: self.session.chip.without(name))

    def move(self, name: str, place: Place) -> None:
        self._edit(
            f"move {part_title(name)}", lambda: move_part(self.session.chip, name, place.zone, place.index)
        )

    def next_place(self, name: str, direction: int) -> Place | None:
        """One level inward (-1) or outward (1), crossing between the core and the shared area."""
        chip = self.session.chip
        places, present = places_for(chip, chip.part(name).kind, moving=name), present_place(chip, name)
        index = len(places) - 1 if present is None else places.index(present) + direction
        return places[index] if 0 <= index < len(places) else None

    def shift(self, name: str, direction: int) -> None:
        if (place := self.next_place(name, direction)) is not None:
            self.move(name, place)

    def resize(self, name: str, factor: float, start: Chip | None = None, gesture: object = None) -> None:
        """To `factor` times its size in `start`, by default the chip as it is."""
        chip = start or self.session.chip
        self._edit(f"resize {part_title(name)}", lambda: resized(chip, name, factor), gesture)

    def add_cores(self, count: int, gesture: object = None) -> None:
        cores = min(max(self.session.chip.cores + count, 1), MAX_CORES)
        self._edit("change cores", lambda: self.session.chip.with_values({"cores": cores}), gesture)

    def _edit(self, text: str, edited: Callable[[], Chip], gesture: object = None) -> None:
        try:
            chip = edited()
        except SandboxError as error:
            self.refused.emit(str(error))
        else:
            self.session.document.edit(text, chip, gesture=gesture)


def _with_part(chip: Chip, kind: str, zone: str | None, position: int | None) -> Chip:
    """A cache that would be an L3 above the L2 gets no number: renumbering would break comparisons."""
    grown = chip.with_part(kind, zone=zone, position=position)
    if _levels_in_order(grown) or not _levels_in_order(chip):
        return grown
    taken = {part.name for part in chip.core + chip.shared}
    names = itertools.chain(["cache"], (f"cache{number}" for number in itertools.count(2)))
    return chip.with_part(kind, next(name for name in names if name not in taken), zone, position)


def _levels_in_order(chip: Chip) -> bool:
    levels = [int(part.name[1:]) for part in chip.core + chip.shared if re.fullmatch(r"l[0-9]+", part.name)]
    return levels == sorted(levels)
