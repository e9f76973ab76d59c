"""The serving stacks against measured servers."""

import importlib

import numpy as np
import pytest
from support.checkout import CHECKOUT


@pytest.mark.parametrize("spread_given", [True, False])
def test_served_times_are_closer_than_aiconfigurator_s(monkeypatch, spread_given):
    """Its errors are 12.1%, 12.5% and 35%. A share of the rows keeps this quick."""
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks" / "accuracy")
    servers = importlib.import_module("servers")
    if not servers.available():
        pytest.skip("the measured models' configurations are not shipped")
    rows = servers.rows()[::6] if spread_given else servers.rows()[::3]
    errors = np.abs(servers.errors(rows if spread_given else servers.without_spread(rows))).mean(axis=0)
    assert (errors <= list(servers.TARGETS.values())).all(), errors
