import csv

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, pareto_front, serve, simulate, sweep
from chipsandbox.core.results.metrics import METRICS

CHIP = load_chip("tpu-v5e")
DECODE = load_workload("llama3-8b", phase="decode", dtype="int8")
VARY = {"mxu.count": "1,2,4", "hbm.bandwidth": "400 GB/s,800 GB/s"}


@pytest.mark.parametrize("goal", [name for name, one in METRICS.items() if not one.served])
def test_the_front_begins_with_the_best_design_by_any_metric(goal):
    points, aim = sweep(CHIP, DECODE, VARY, goal=goal), METRICS[goal]
    values = [aim.of(simulate(CHIP.with_values(point.values), DECODE)) for point in points]
    assert [point.goal_value for point in points] == values
    assert pareto_front(points)[0].goal_value == (min if aim.better == "lower" else max)(values)


def test_designs_over_the_cost_budget_or_that_cannot_be_built_stay_off_the_front():
    budget = simulate(CHIP, DECODE).cost_usd * 1.01
    points = sweep(CHIP, DECODE, {"hbm.capacity": "16 GiB,32 GiB,8 TiB"}, goal="time", max_cost=budget)
    assert [point.status for point in points] == ["ok", "excluded", "excluded"]
    assert points[1].reason.startswith("over the cost budget of $")
    unlimited = sweep(CHIP, DECODE, {"hbm.capacity": "16 GiB,32 GiB,8 TiB"})
    assert [point.status for point in unlimited] == ["ok", "ok", "excluded"]


def test_a_design_cannot_win_by_dropping_the_workload_s_type():
    points = sweep(CHIP, load_workload("gemm"), {"mxu.rate_bf16": "0,1"}, goal="time")
    assert points[0].time_s < points[1].time_s and pareto_front(points) == [points[1]]


def test_the_cheapest_tokens_at_a_speed_resume_from_a_file(tmp_path):
    def run():
        serving = {"speed": 60, "prompt": 512, "output": 256, "max_chips": 1}
        return sweep(
            CHIP, DECODE, {"hbm.bandwidth": "200 GB/s,800 GB/s,1600 GB/s"}, serving=serving, out=path
        )

    path = tmp_path / "sweep.csv"
    slow, *fast = run()
    assert slow.status == "impossible" and "no deployment reaches 60 tokens" in slow.reason
    for point in fast:
        users = int(point.deployment.split()[0])
        served = serve(CHIP.with_values(point.values), DECODE, 512, 256, users)
        assert served.tokens_per_s_per_user >= 60 and served.usd_per_million_tokens == point.goal_value
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert float(rows[1]["usd_per_million_tokens"]) == fast[0].goal_value
    assert run()[1:] == fast


def test_a_search_starts_from_the_design_and_follows_the_goal():
    vary = {"mxu.count": "1..6", "vmem.capacity": "4MiB..128MiB", "clock": "1.1GHz..1.9GHz:5"}
    best = pareto_front(sweep(CHIP, DECODE, vary, goal="dollars_per_million"))[0]
    found = sweep(CHIP, DECODE, vary, goal="dollars_per_million", search=45)
    assert {"mxu.count": "4", "vmem.capacity": "128 MiB", "clock": "1.5 GHz"} in [one.values for one in found]
    assert pareto_front(found)[0].goal_value == pytest.approx(best.goal_value, rel=0.01)


@pytest.mark.parametrize(
    ("work", "options", "words"),
    [
        (DECODE, {"goal": "dolars"}, "did you mean 'dollars'"),
        (DECODE, {"goal": "time", "serving": {"speed": 50}}, "only for a goal of serving"),
        (DECODE, {"serving": {"speed": 50, "users": 4}}, "use one kind"),
        (DECODE, {"serving": {"sped": 50}}, "did you mean 'speed'"),
        ([DECODE, DECODE], {"goal": "dollars"}, "one workload"),
        (load_workload("gemm"), {"goal": "dollars"}, "not a language model"),
        (load_workload("gemm"), {"goal": "throughput"}, "counts no tokens"),
    ],
)
def test_a_goal_that_cannot_be_judged_is_refused(work, options, words):
    with pytest.raises(SandboxError, match=words):
        sweep(CHIP, work, VARY, **options)
