"""The matrix unit's cycles, against SCALE-Sim's runs and an array that is stepped clock by clock."""

import csv
import itertools

import pytest
from support.checkout import CHECKOUT
from support.runs import chip, gemm

CYCLES = CHECKOUT.parent / "shared" / "scalesim" / "cycles.csv"


def busy_cycles(rows, cols, dataflow, m, n, k, **more):
    values = {"mxu__count": 1, "mxu__overlap_weights": False, "compiler__tile": (m, n, k)} | more
    design = chip(
        "starter",
        cores=1,
        mxu__rows=rows,
        mxu__cols=cols,
        mxu__dataflow=dataflow,
        vmem__capacity="1 GiB",
        **values,
    )
    return gemm(design, m, n, k).parts["mxu"].busy_cycles


@pytest.mark.skipif(not CYCLES.exists(), reason="SCALE-Sim's cycle counts are not shipped")
def test_cycles_are_scale_sim_s_plus_the_one_that_it_drops():
    with CYCLES.open() as file:
        runs = list(csv.DictReader(file))
    assert len(runs) == 186
    for run in runs:
        rows, cols, m, n, k = (int(run[name]) for name in ("rows", "cols", "m", "n", "k"))
        assert busy_cycles(rows, cols, run["dataflow"], m, n, k) == int(run["compute_cycles"]) + 1, run


def clocks_of_one_fold(rows, cols, streamed, preloads):
    """Operands enter skewed and move one cell a clock, until the far corner has had its last."""
    products = dict.fromkeys(itertools.product(range(rows), range(cols)), 0)
    for clock in itertools.count(1):
        for row, col in products:
            products[row, col] += 0 < clock - row - col <= streamed
        if min(products.values()) == streamed:
            return clock + (rows if preloads else 0)


@pytest.mark.parametrize("dataflow", ["ws", "os", "is"])
@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (9, 7, 13), (16, 3, 4)])
def test_cycles_match_a_stepped_array(dataflow, m, n, k):
    down, across, streamed = {"ws": (k, n, m), "is": (k, m, n), "os": (m, n, k)}[dataflow]
    folds = len(range(0, down, 4)) * len(range(0, across, 6))
    assert busy_cycles(4, 6, dataflow, m, n, k) == folds * clocks_of_one_fold(
        4, 6, streamed, dataflow != "os"
    )


def test_weights_that_load_while_streaming_cost_nothing_unless_the_stream_is_shorter():
    overlapped = {"mxu__overlap_weights": True}
    assert busy_cycles(128, 128, "ws", 1024, 1024, 1024, **overlapped) == 64 * 1024
    assert busy_cycles(128, 128, "ws", 8, 1024, 1024, **overlapped) == 64 * 128
    assert busy_cycles(128, 128, "ws", 1024, 128, 128, mxu__count=4, **overlapped) == 1024 / 4
