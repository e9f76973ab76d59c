"""The meters beside the package: how near each limit it is, and what it costs by cause."""

from ....core import units
from ....core.chip.package.description import Limit, Package
from ...widgets.basics import tip
from ...widgets.wording import percent
from ..meters import Meter

_NEAR_LIMIT = 0.9
_COST_HELP = "An estimate for one working chip, from the assumptions in the inspector's Price tab."


def limit_meters(package: Package) -> list[Meter]:
    verdict = ("yes", "good") if package.buildable else ("no", "bad")
    about = tip("A chip that breaks a limit still simulates. Advice, sweeps and challenges leave it out.")
    return [Meter("Can it be built?", *verdict, tip=about), *map(_limit_meter, package.limits)]


def _limit_meter(limit: Limit) -> Meter:
    share = limit.used / limit.allowed if limit.allowed else 1.0
    role = "bad" if not limit.met else "warning" if share > _NEAR_LIMIT else "good"
    within = f"{limit.meaning[0].upper()}{limit.meaning[1:]} {limit.reading}."
    about = tip(within if limit.met else limit.warning, title=limit.name)
    name = "Least power" if limit.name == "Power" else limit.name  # it is not the power of this run
    return Meter(name, limit.reading, role, share, about, limit.part)


def cost_meters(package: Package) -> list[Meter]:
    bill = package.bill
    meters = [Meter("Cost to build", units.show_usd(bill.total_usd), "text", tip=tip(_COST_HELP))]
    yields = f"{percent(bill.die_yield)} of dies and {percent(bill.package_yield)} of packages work."
    for cause, usd in sorted(bill.by_cause.items(), key=lambda item: -item[1]):
        if usd:
            name = f"Dies ({percent(bill.die_yield)} good)" if cause == "Dies" else cause
            about = tip(f"{percent(usd / bill.total_usd)} of the cost.", yields, _COST_HELP, title=cause)
            meters.append(Meter(name, units.show_usd(usd), "accent", usd / bill.total_usd, about))
    return meters
