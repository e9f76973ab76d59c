"""Collectives and whole steps stay within their targets of the measured times."""

import importlib

import numpy as np
import pytest
from support.checkout import CHECKOUT

from chipsandbox.core import simulate
from chipsandbox.core.formats.software import software_presets
from chipsandbox.core.studies.software_fit import PLAUSIBLE, value_of


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks" / "accuracy")
    return importlib.import_module("system_rows")


@pytest.fixture
def silicon(rows):
    if not rows.SILICON.exists():
        pytest.skip("the measurements are not beside this checkout")
    return rows


def mean_error(runs, figure="time_s"):
    return np.mean([abs(getattr(simulate(r.chip, r.work), figure) / getattr(r, figure) - 1) for r in runs])


def test_collectives_in_a_node(rows):
    assert mean_error(rows.node_collectives()) < 0.08


def test_collectives_across_nodes(silicon):
    assert mean_error(silicon.network_collectives()) < 0.12


@pytest.mark.parametrize(("figure", "target"), [("time_s", 0.07), ("power_w", 0.08)])
def test_decode_steps(silicon, figure, target):
    assert mean_error(silicon.decode_steps(), figure) < target


@pytest.mark.parametrize(("stack", "target"), [("pytorch", 0.09), ("megatron", 0.10), ("maxtext", 0.11)])
def test_training_steps(silicon, stack, target):
    assert mean_error(silicon.training_steps(stack)) < target


def test_every_stack_s_values_are_plausible():
    for software in software_presets().values():
        for name, (low, high) in PLAUSIBLE.items():
            value = value_of(software, name)
            assert low <= getattr(value, "value", value) <= high, (software.name, name)
