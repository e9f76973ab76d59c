import pytest

from chipsandbox.core import load_chip, save_chip
from chipsandbox.core.chip.ownership import Ownership, usd_per_hour


def test_an_owned_h100_costs_what_the_worked_example_says():
    # A $270,000 server of eight, $32,010 of it the host, at 80% of 10.2 kW: $0.925 + $0.102 an hour.
    price_usd = (270_000 - 32_010) / 8
    terms = Ownership(margin=1 - 3320 / price_usd, system_power=1275 / 700)
    assert usd_per_hour(terms, 3320, 0.8 * 700) == pytest.approx(1.027, abs=0.001)
    assert usd_per_hour(Ownership(), 3320, 0.8 * 700) == pytest.approx(1.027, rel=0.1)


def test_a_rent_replaces_the_assumptions_and_is_saved_with_the_design(tmp_path):
    save_chip(load_chip("h100").with_values({"ownership.rent": "$2.95"}), tmp_path / "rented.toml")
    assert usd_per_hour(load_chip(tmp_path / "rented.toml").ownership, 3320, 700) == 2.95
