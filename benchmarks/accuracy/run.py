"""Measures the accuracy of single kernels, and fits the chips to them.

    python benchmarks/accuracy/run.py [--write] [--skip-fits]

Cross-validating takes about six minutes on two cores. Tables that are not shipped are skipped where absent.
"""

import argparse
import itertools
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import energy
from campaigns import CAMPAIGNS, SILICON
from plot import COLOURS, write_plot
from spot_checks import all_checks
from times import validate, write_presets

from chipsandbox.core.studies.calibration import path_of

PLOT = Path(__file__).resolve().parents[2] / "docs" / "images" / "accuracy.svg"
MISS = 0.25


def fits(write: bool) -> None:
    for campaign in CAMPAIGNS:
        if not campaign.available():
            print(f"Skipping {campaign.preset}, whose measurements are not shipped.")
    with ProcessPoolExecutor(2) as pool:
        outcomes = list(pool.map(validate, [campaign for campaign in CAMPAIGNS if campaign.available()]))
    print("| Work | Rows | Cross-validated error | By chip |\n|---|---|---|---|")
    for name in COLOURS:
        having = [outcome for outcome in outcomes if name in outcome.series]
        rows = [int((outcome.series == name).sum()) for outcome in having]
        mean = statistics.fmean([outcome.error(name) for outcome in having], rows)
        by_chip = ", ".join(f"{outcome.fit.chip.name} {outcome.error(name):.1%}" for outcome in having)
        print(f"| {name} | {sum(rows)} | {mean:.1%} | {by_chip} |")
    for outcome in outcomes:
        chip = outcome.fit.chip
        values = ", ".join(f"{name} = {chip.value(path_of(name))}" for name in outcome.campaign.fitted)
        print(f"{chip.name}: {values}; harness {outcome.fit.harness_s * 1e6:.1f} us")
        if write:
            write_presets(outcome)
    if write:
        write_plot(outcomes, PLOT)


def spot_checks() -> None:
    checks = sorted(all_checks(), key=lambda check: check.group)
    print("| Not fitted | Rows | Mean error | Mean signed error | Off by over 25% |\n|---|---|---|---|---|")
    for group, members in itertools.groupby(checks, key=lambda check: check.group):
        errors = [check.error for check in members]
        means = f"{statistics.mean(map(abs, errors)):.0%} | {statistics.mean(errors):+.0%}"
        print(f"| {group} | {len(errors)} | {means} | {sum(abs(error) > MISS for error in errors)} |")
    for check in checks:
        if abs(check.error) > MISS:
            figures = f"{check.predicted:.3g} against {check.measured:.3g}, {check.error:+.0%}"
            print(f"{check.group}, {check.case}: {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--write", action="store_true", help="put the fits in the presets, and draw the plot")
    parser.add_argument("--skip-fits", action="store_true", help="only check the presets as they are")
    arguments = parser.parse_args()
    if not arguments.skip_fits:
        fits(arguments.write)
    spot_checks()
    if (SILICON / "energy.csv").exists():
        energy.main(SILICON)


if __name__ == "__main__":
    main()
