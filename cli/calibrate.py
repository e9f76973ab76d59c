"""`chipsandbox calibrate`: fits a chip to the user's own measurements."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.formats.designs.chips import load_chip, save_chip
from ..core.formats.measurements import read_measurements
from . import options, output


def command(
    name: Annotated[str, typer.Argument(metavar="CHIP", help="A preset or a design file to start from.")],
    files: Annotated[list[Path], typer.Argument(metavar="CSV...", help="Measured GEMM or attention times.")],
    out: Annotated[str, typer.Option("--out", "-o", metavar="FILE", help="Where to save the fitted design.")],
    fitted: Annotated[
        list[str] | None, options.repeated("--fit", "NAME", "Fit only these calibration values.")
    ] = None,
    rotate: options.Rotate = None,
    rows_of: Annotated[
        str | None, typer.Option("--rows", metavar="NAME", help="Use the rows whose chip column says this.")
    ] = None,
) -> None:
    """Fit a chip's calibration to measured times, and report the cross-validated error."""
    from ..core.studies import calibration

    chip = load_chip(name)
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
    paths = [f"calibration.{each}" for each in names]
    output.table(
        ("Value", ">Before", ">Fitted"), [(p, str(chip.value(p)), str(fit.chip.value(p))) for p in paths]
    )
    output.say(f"Mean error on shapes left out of the fit: {error:.1%}")
    output.note(f"Wrote {out}")
