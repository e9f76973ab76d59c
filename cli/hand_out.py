"""`chipsandbox hand-out`: a copy of a lesson or a pack for students."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import SandboxError
from ..core.teaching.marking.hand_outs import export_hand_outs
from ..core.teaching.packs import find_lesson, read_pack
from . import output


def command(
    lesson: Annotated[str, typer.Argument(help="A lesson's name or file, or a pack's folder.")],
    folder: Annotated[Path, typer.Argument(help="The folder to write into.")],
) -> None:
    """Copy lessons for students, without their answers and solutions."""
    pack = read_pack(lesson) if os.path.isdir(lesson) else None
    if pack is not None and (pack.problems or not pack.lessons):
        raise SandboxError(next(iter(pack.problems), f"{lesson} holds no lessons"))
    lessons = pack.lessons if pack else [find_lesson(lesson)]
    for note in export_hand_outs(lessons, folder):
        output.note(note)
    output.say(f"Wrote {', '.join(one.path.name for one in lessons)} into {folder}.")
