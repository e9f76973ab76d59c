"""The colour of each part and of each design, which is the same in every view."""

from collections import Counter
from collections.abc import Iterable, Mapping

from PySide6.QtGui import QColor

from ...core.chip.chip import Chip
from ...core.reports.drawings.svg import DESIGN_COLOURS
from ...core.studies.study.model import Study
from ..theme import Theme, colour_family

Shade = tuple[str, int]  # a key of `Theme.parts`, and a place in its list


def assign_shades(
    before: Mapping[str, Shade], chip: Chip, others: Iterable[Chip], theme: Theme
) -> dict[str, Shade]:
    """A part keeps its shade while others of its kind come, go or move."""
    families: dict[str, str] = {}
    for one in (chip, *others):
        for part in one.shared + one.core:
            families.setdefault(part.name, colour_family(part.kind, part in one.shared))
    kept = {name: shade for name, shade in before.items() if families.get(name) == shade[0]}
    own = {part.name for part in chip.core + chip.shared}
    for name, family in families.items():
        if name not in kept:
            taken = Counter(shade for other, shade in kept.items() if other in own)
            ranks = range(len(theme.parts[family]))
            kept[name] = min(((family, rank) for rank in ranks), key=taken.__getitem__)
    return kept


def part_colour(theme: Theme, shade: Shade | None) -> QColor:
    if shade is None:
        return theme.colour("idle")
    colours = theme.parts[shade[0]]
    return QColor(colours[shade[1] % len(colours)])


def design_colour(theme: Theme, study: Study, at: int) -> QColor:
    """A baseline is grey, if it has rivals."""
    if at == study.baseline and len(study.designs) > 1:
        return theme.colour("muted")
    rank, family = divmod(at, len(DESIGN_COLOURS))
    return part_colour(theme, (DESIGN_COLOURS[family], rank))
