"""`chipsandbox rank`: a class's hand-ins for one lesson, best first."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.teaching.marking import marks
from ..core.teaching.marking.ranking import rank
from ..core.teaching.packs import find_lesson
from . import options, output


def command(
    challenge: Annotated[str, typer.Argument(help="A lesson's name, such as design-challenge, or its file.")],
    folder: Annotated[Path, typer.Argument(help="The folder of hand-ins or saved designs.")],
    pack: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The pack that holds the challenge and its files.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the marks, as .csv, .json or .html.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Simulate a folder of hand-ins or designs for a lesson, and mark and rank them."""
    lesson = find_lesson(challenge, pack)
    if out is not None:
        marks.check_marks_path(out)
    with output.progress_bar("Simulating") as progress:
        entries = rank(lesson, folder, progress)
    if out is not None:
        entries = [one for one in entries if (folder / one.file).resolve() != out.resolve()]  # the last run's
        marks.save_marks(lesson, entries, out)
    if as_json:
        output.print_json([marks.as_data(entry) for entry in entries])
        return
    output.say(lesson.title, "bold")
    if accepted := [entry for entry in entries if not entry.rejection]:
        output.table(*marks.leaderboard(lesson, accepted))
    if rejected := [entry for entry in entries if entry.rejection]:
        output.heading("Rejected")
        output.table(("", ""), [(entry.file, entry.rejection) for entry in rejected])
