import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.results.metrics import METRICS, metric
from chipsandbox.core.units import show_usd


def test_the_metrics_of_a_product_agree_with_a_hand_calculation():
    result = simulate(load_chip("tpu-v5e"), load_workload("gemm", m=512, n=512, k=512))
    assert metric("traffic").of(result) == 3 * 512 * 512 * 2
    assert metric("intensity").of(result) == pytest.approx(2 * 512**3 / (3 * 512 * 512 * 2))
    assert metric("achieved").of(result) == pytest.approx(2 * 512**3 / result.time_s)
    assert metric("sram").text(result) == "128 MiB"
    assert not metric("throughput").applies_to(result)


def test_every_metric_of_a_run_has_a_value_and_words():
    result = simulate(load_chip("h100"), load_workload("llama3-8b", phase="decode"))
    for one in METRICS.values():
        assert one.tooltip("token").endswith(".")
        assert "{" not in one.title("token") + one.tooltip("token")
        assert one.served or one.of(result) > 0
    assert metric("items_per_s").title(result.item_name) == "Tokens per second"


def test_a_misspelt_metric_is_refused_with_the_likely_one():
    assert metric(" Share-of-peak ") is METRICS["share_of_peak"]
    with pytest.raises(SandboxError, match="did you mean 'energy'"):
        metric("enrgy")


def test_dollars_keep_their_figures_however_small():
    assert [show_usd(x) for x in (3320.4, 1.027, 0.294, 0.0000412)] == [
        "$3,320",
        "$1.03",
        "$0.29",
        "$0.0000412",
    ]
