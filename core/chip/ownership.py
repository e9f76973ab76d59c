"""What an hour of a chip costs."""

from typing import Annotated

from .settings import Described, Setting

SECONDS_AN_HOUR = 3600
_HOURS_A_YEAR = 8760


class Ownership(Described):
    """Assumptions that turn build cost and power into dollars. The defaults follow an eight-GPU server."""

    margin: Annotated[
        float,
        Setting(
            "Margin", "number",
            "The share of the chip's price that is not build cost. An H100 costs about $3,300 and sells for "
            "$25,000 to $30,000; a maker who uses its own chips pays about 0.6.",
            (0, 0.99), (0.3, 0.95),
        ),
    ] = 0.88  # fmt: skip
    host: Annotated[
        float,
        Setting(
            "Host", "dollars", "Processors, memory, boards and chassis, for each chip.", (0, 1e7), (100, 2e4)
        ),
    ] = 4000.0
    network: Annotated[
        float,
        Setting(
            "Network", "number", "Switches, cables and storage, as a share of the server's price.",
            (0, 10), (0.05, 0.5),
        ),
    ] = 0.2  # fmt: skip
    lifetime: Annotated[
        float,
        Setting("Lifetime, years", "number", "Years over which the price is spread.", (0.01, 100), (1, 10)),
    ] = 5.0
    system_power: Annotated[
        float, Setting("System power", "number", "The server's power over its chips'.", (1, 100), (1, 3))
    ] = 1.8
    pue: Annotated[
        float, Setting("PUE", "number", "The building's power over its servers'.", (1, 10), (1, 2))
    ] = 1.25
    electricity: Annotated[
        float, Setting("Electricity, a kWh", "dollars", "For a kilowatt-hour.", (0, 100), (0.02, 0.5))
    ] = 0.08
    rent: Annotated[
        float | None,
        Setting(
            "Rent, an hour", "dollars", "For an hour of one chip. It replaces all the other assumptions.",
            (1e-6, 1e6), (0.2, 20), auto=True, auto_word="none",
        ),
    ] = None  # fmt: skip


def usd_per_hour(terms: Ownership, cost_usd: float, power_w: float) -> float:
    """For one chip, before buildings, staff and interest."""
    if terms.rent is not None:
        return terms.rent
    price_usd = (cost_usd / (1 - terms.margin) + terms.host) * (1 + terms.network)
    kilowatts = power_w / 1000 * terms.system_power * terms.pue
    return price_usd / (terms.lifetime * _HOURS_A_YEAR) + kilowatts * terms.electricity
