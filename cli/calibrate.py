"""`chipsandbox calibrate`: fits a chip, or a software stack, to the user's own measurements."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.chip.chip import Chip
from ..core.formats.designs.chips import load_chip, save_chip
from ..core.formats.measurements import read_measurements
from ..core.formats.software import load_software, software_text, with_settings
from ..core.formats.step_times import StepTime, read_step_times
from ..core.formats.writing import write_atomically
from ..core.workload.splits import SOFTWARE
from . import options, output

_FOLDS = 5


def command(
    name: Annotated[str, typer.Argument(metavar="CHIP", help="A preset or a design file to start from.")],
    files: Annotated[list[Path], typer.Argument(metavar="CSV...", help="Measured kernel or step times.")],
    out: Annotated[str, typer.Option("--out", "-o", metavar="FILE", help="Where to save the fit.")],
    fitted: Annotated[
        list[str] | None, options.repeated("--fit", "NAME", "Fit only these calibration values.")
    ] = None,
    rotate: options.Rotate = None,
    rows_of: Annotated[
        str | None, typer.Option("--rows", metavar="NAME", help="Use the rows whose chip column says this.")
    ] = None,
    software: Annotated[
        str | None,
        typer.Option(
            "--software", metavar="STACK", help="Fit this stack to step times, instead of the chip."
        ),
    ] = None,
) -> None:
    """Fit a chip's calibration or a stack to measured times, and report the cross-validated error."""
    chip = load_chip(name)
    if software is not None:
        steps = [s for file in files for s in read_step_times(file, rows_of, fitted=name, warn=output.note)]
        _fit_software(chip, software, steps, fitted, out)
        return
    from ..core.studies import calibration

    rows = []
    for file in files:
        rows += read_measurements(file, rotate, rows_of, fitted=name, warn=output.note)
    options.check_outputs([out])
    attention = calibration.FOR_ATTENTION if any(row.harness for row in rows) else ()
    names = tuple(dict.fromkeys(fitted or (*calibration.FOR_PRODUCTS, *attention)))
    fit, predicted_s = calibration.cross_validate(chip, rows, names)
    error = float(calibration.errors(predicted_s, rows).mean())
    data = f"{len(rows):,} measurements in {', '.join(file.name for file in files)[:500]}"
    save_chip(calibration.with_provenance(fit, names, error, data), out)
    paths = list(map(calibration.path_of, names))
    output.table(
        ("Value", ">Before", ">Fitted"), [(p, str(chip.value(p)), str(fit.chip.value(p))) for p in paths]
    )
    output.say(f"Mean error on shapes left out of the fit: {error:.1%}")
    output.note(f"Wrote {out}")


def _fit_software(chip: Chip, name: str, steps: list[StepTime], fitted: list[str] | None, out: str) -> None:
    from ..core.studies import software_fit as fitting

    source = str(SOFTWARE.parse(name))
    before = load_software(source)
    options.check_outputs([out])
    usual = (fitting.FOR_TRAINING if step.work.trains else fitting.FOR_DECODE for step in steps)
    names = tuple(dict.fromkeys(fitted or [each for group in usual for each in group]))
    fit = fitting.fit_software(before, [fitting.Step(chip, *step) for step in steps], names)
    models = [step.work.source for step in steps]
    by_model = len(set(models)) > 1
    errors = fit.left_out_errors(models if by_model else [row % _FOLDS for row in range(len(steps))])
    values = {each: fitting.value_of(fit.software, each) for each in names}
    text = with_settings(software_text(source), values, f"fitted to {len(steps):,} measured steps")
    write_atomically(out, text)
    output.table(
        ("Value", ">Before", ">Fitted"),
        [(each, str(fitting.value_of(before, each)), str(value)) for each, value in values.items()],
    )
    output.say(
        f"Mean error on {'models' if by_model else 'steps'} left out of the fit: {abs(errors).mean():.1%}"
    )
    output.note(f"Wrote {out}")
