"""`chipsandbox rank`: a class's designs for one challenge, best first."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.teaching.formulas import subject_of
from ..core.teaching.packs import find_lesson
from ..core.teaching.ranking import Entry, challenge_of, rank
from . import options, output


def command(
    challenge: Annotated[str, typer.Argument(help="A lesson's name, such as design-challenge, or its file.")],
    folder: Annotated[Path, typer.Argument(help="The folder of saved designs.")],
    pack: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The pack that holds the challenge and its files.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Simulate a folder of designs for a challenge, and rank them."""
    lesson = find_lesson(challenge, pack)
    step = challenge_of(lesson)
    with output.progress_bar("Simulating") as progress:
        entries = rank(step, folder, progress)
    if as_json:
        output.print_json([_as_data(entry) for entry in entries])
        return
    output.say(lesson.title, "bold")
    output.table(
        (
            ">Place",
            "Design",
            f">{step.score_name or 'Score'}",
            *(f">{subject_of(one)}" for one in step.budget),
        ),
        [
            (str(entry.place), entry.file, verdict.score_text, *(limit.figure for limit in verdict.budget))
            for entry in entries
            if entry.place and (verdict := entry.verdict)
        ],
    )
    if rejected := [entry for entry in entries if entry.rejection]:
        output.heading("Rejected")
        output.table(("", ""), [(entry.file, entry.rejection) for entry in rejected])


def _as_data(entry: Entry) -> dict[str, object]:
    score = entry.verdict.score if entry.verdict and entry.place else None
    return {"place": entry.place, "file": entry.file, "score": score, "rejection": entry.rejection or None}
