"""`chipsandbox report`: rebuilds a study's report from its file."""

from pathlib import Path
from typing import Annotated

import typer

from . import options, output


def command(
    file: Annotated[Path, typer.Argument(metavar="STUDY", help="A study that the window saved.")],
    out: Annotated[
        str | None, typer.Option("--out", "-o", metavar="FILE", help="By default, STUDY's name with .html.")
    ] = None,
    read_files: Annotated[
        bool, typer.Option("--read-files", help="Also read the ONNX models, traces and stacks that it names.")
    ] = False,
) -> None:
    """Simulate a study again, and write its report as one HTML file."""
    from ..core.reports.study import export_study
    from ..core.studies.study.reader import load_study, with_all_read

    study = load_study(file)
    if read_files:
        study, problems = with_all_read(study)
    else:
        problems = [f"{', '.join(one.needs)} is left out; --read-files reads it." for one in study.unread]
    for problem in dict.fromkeys(problems):
        output.note(problem)
    out = out or file.with_suffix(".html").name
    options.check_outputs([out])
    with output.progress_bar("Simulating") as progress:
        export_study(study, out, progress)
    output.note(f"Wrote {out}")
