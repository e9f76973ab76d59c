"""Builds the example study from today's presets, by the steps of the tutorial.

    uv run python docs/make_example.py

The search takes about three minutes of one core.
"""

from dataclasses import replace
from pathlib import Path

from chipsandbox.core import load_chip, load_workload
from chipsandbox.core.studies.study.model import Study, Target
from chipsandbox.core.studies.study.offers import offer_at, verdict
from chipsandbox.core.studies.study.sweeps import Sweep, winners
from chipsandbox.core.studies.study.writer import save_study
from chipsandbox.core.studies.sweeps.plan import plan_sweep
from chipsandbox.core.studies.sweeps.pools import process_pool
from chipsandbox.core.studies.sweeps.run import run_sweep
from chipsandbox.gui.widgets.knobs import suggested_values, usually_moved

EXAMPLE = Path(__file__).parents[1] / "presets" / "studies" / "cheapest-tokens.toml"
TRIES = 120
NOTES = """\
Starting from TPU v7, which buildable chip gives the cheapest DeepSeek-V3 tokens at 50 tokens a second a user?

Best is the winner of one search. The next three designs each add or remove one part, to see whether it \
earns its area on that chip. B200 is there for comparison; its NVLink joins only eight chips.

The Serving tab has the answer, and the manual's tutorial walks through it.
"""


def main() -> None:
    start, model, target = load_chip("tpu-v7"), load_workload("deepseek-v3"), Target(speed=50)
    moving = [*usually_moved(start), "dies", "mxu.rows", "mxu.cols"]
    vary = {path: suggested_values(start, (), path, fine=True) for path in moving}
    plan = plan_sweep(start, model, vary, goal="dollars", serving=dict(target), search=TRIES)
    with process_pool() as executor:
        search = Sweep(plan, tuple(run_sweep(plan, executor)))
    best = winners(search)[0]
    best._text = ""  # the preset's comments describe another chip
    variants = {
        "With CMEM": best.with_part("scratchpad", "cmem", "shared"),
        "With TMEM": best.with_part("tensor_memory"),
        "No SparseCore": best.without("sparsecore"),
    }
    designs = (
        start,
        best,
        *(chip.with_values({"name": name}) for name, chip in variants.items()),
        load_chip("b200"),
    )
    offers = [offer_at(chip, model, target) for chip in designs]
    for offer in offers:
        point = offer.points[0]
        print(f"${point.usd_per_million_tokens:.3f}, {point.summary}. {verdict(offers[1], offer).sentence}")
    study = Study(designs, (offers[1].points[0].work,), "Cheapest DeepSeek-V3 tokens", NOTES, target=target)
    draft = EXAMPLE.parents[2] / EXAMPLE.name  # saving refuses to write among the presets
    save_study(replace(study, baseline=1, open_design=1, sweeps=(search,)), draft)
    draft.replace(EXAMPLE)


if __name__ == "__main__":
    main()
