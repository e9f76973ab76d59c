"""What a report says of building a chip, and of how far its figures can be trusted."""

from collections.abc import Sequence

from ..chip.chip import Chip
from ..chip.costs import resolve
from ..studies.comparison.compare import Run
from ..units import show_area, show_usd
from . import markup
from .drawings.chips import block_diagram, package
from .sections import Section
from .titles import titled

_PRICES = (
    "Areas, energies and build costs are estimates from general rules. Dollars a token also rest on each "
    "design's assumptions of margin, lifetime and electricity: compare them, and quote them with care."
)
_NO_SOFTWARE = "No software stack is modelled here: times are the hardware's limit, which no server reaches."


def design_html(chip: Chip, run: Run | None) -> str:
    """The block diagram and the package, then the limits and the bill."""
    return markup.side_by_side(block_diagram(chip, run), package(chip)) + markup.side_by_side(
        markup.table(limits(chip)), markup.table(bill(chip))
    )


def contents(chip: Chip) -> str:
    """Such as "1 die of 816 mm²; hbm: 5 stacks of hbm3; air cooling."."""

    def counted(number: int, noun: str) -> str:
        return f"{number} {noun}{'s' * (number != 1)}"

    built = resolve(chip).package.assembly
    dies = f"{counted(built.dies, 'die')} of {'up to ' * (built.dies > 1)}{show_area(built.die_mm2)}"
    memories = (f"{one.part}: {counted(one.number, one.noun)} of {one.technology}" for one in built.memories)
    return "; ".join([dies, *memories, f"{built.cooling} cooling."])


def limits(chip: Chip) -> Section:
    built = resolve(chip).package
    verdict = "It can be built" if built.buildable else "It cannot be built"
    rows = [(one.name, one.reading, "" if one.met else "over") for one in built.limits]
    return Section((verdict, ">", ""), list(rows))


def bill(chip: Chip) -> Section:
    found = resolve(chip).package.bill
    rows = [(cause, show_usd(usd)) for cause, usd in found.by_cause.items() if usd]
    return Section(("Cost to build", f">{show_usd(found.total_usd)}"), list(rows))


def other_area(chip: Chip) -> Section:
    physical = resolve(chip)
    rows = [(cause.capitalize(), show_area(mm2)) for cause, mm2 in physical.other_by_cause.items() if mm2]
    return Section(("Area outside the parts", f">{show_area(physical.other_area_mm2)}"), list(rows))


def caveats(runs: Sequence[Run]) -> list[str]:
    """Designs of which the same must be said share a line."""
    said: dict[str, list[str]] = {}
    for run in runs:
        for sentence in (run.result.trust.sentence, *run.result.warnings):
            said.setdefault(titled(sentence, run.chip), []).append(run.chip.name)
    lines = [f"{', '.join(dict.fromkeys(names))}: {sentence}" for sentence, names in said.items()]
    bare = any(run.work.params.get("software") == "none" for run in runs)
    return [*lines, *[_NO_SOFTWARE] * bare, _PRICES]
