"""What a report says of building a chip, and of how far its figures can be trusted."""

from collections.abc import Sequence

from ..chip.chip import Chip
from ..chip.costs import resolve
from ..studies.comparison.compare import Run
from ..units import show_usd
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
    built = resolve(chip).package
    limits = [(one.name, one.reading, "" if one.met else "over") for one in built.limits]
    bill = [(cause, show_usd(usd)) for cause, usd in built.bill.by_cause.items() if usd]
    verdict = "It can be built" if built.buildable else "It cannot be built"
    return markup.side_by_side(block_diagram(chip, run), package(chip)) + markup.side_by_side(
        markup.table(Section((verdict, ">", ""), list(limits))),
        markup.table(Section(("Cost to build", f">{show_usd(built.bill.total_usd)}"), list(bill))),
    )


def caveats(runs: Sequence[Run]) -> list[str]:
    """Designs of which the same must be said share a line."""
    said: dict[str, list[str]] = {}
    for run in runs:
        for sentence in (run.result.trust.sentence, *run.result.warnings):
            said.setdefault(titled(sentence, run.chip), []).append(run.chip.name)
    lines = [f"{', '.join(dict.fromkeys(names))}: {sentence}" for sentence, names in said.items()]
    bare = any(run.work.params.get("software") == "none" for run in runs)
    return [*lines, *[_NO_SOFTWARE] * bare, _PRICES]
