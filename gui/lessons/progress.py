"""How far the learner has come, kept between runs. What is damaged in the file gives way to the default."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from ...core.errors import SandboxError
from ...core.formats.folders import user_folder
from ...core.formats.text import read_text
from ...core.formats.writing import is_shipped, write_atomically
from ...core.teaching.lessons import Lesson
from ...core.teaching.marking.hand_ins import HandIn, Reply, Work

_MOST_PACKS = 20


class Progress(BaseModel, defer_build=True):
    step: Annotated[int, Field(ge=0)] = 0
    passed: set[int] = set()
    predictions: dict[int, int] = {}  # the index of a choice
    estimates: dict[int, FiniteFloat] = {}
    drafts: dict[int, Work] = {}


def _path() -> Path:
    return user_folder() / "lessons.json"


def _stored() -> dict[str, Any]:
    try:
        stored = json.loads(read_text(_path()))
    except (SandboxError, ValueError, RecursionError):
        return {}
    return stored if isinstance(stored, dict) else {}


def _store(key: str, value: object) -> None:
    """Reads the file afresh, so that two windows keep each other's progress. Without a home, it forgets."""
    with contextlib.suppress(OSError, SandboxError):
        user_folder().mkdir(parents=True, exist_ok=True)
        write_atomically(_path(), json.dumps({**_stored(), "format": 1, key: value}))


def _key(lesson: Lesson) -> str:
    """A shipped lesson's path changes when the app is moved."""
    return f"lesson:{lesson.name if is_shipped(lesson.path) else lesson.path}"


def load(lesson: Lesson) -> Progress:
    try:
        return Progress.model_validate(_stored().get(_key(lesson), {}))
    except ValidationError:
        return Progress()


def save(lesson: Lesson, progress: Progress) -> None:
    _store(_key(lesson), progress.model_dump(mode="json"))


def hand_in(lesson: Lesson, done: Progress, student: str) -> HandIn:
    """The name is kept, to offer it next time."""
    _store("student", student)
    replies = []
    for index, step in enumerate(lesson.steps):
        choice = dict(enumerate(step.choices)).get(done.predictions.get(index, -1))
        prediction = done.estimates.get(index) if step.estimate else choice
        replies.append(Reply(step=index + 1, prediction=prediction, work=done.drafts.get(index)))
    return HandIn(student=student, lesson=lesson.title, reply=replies)


def student() -> str:
    return name if isinstance(name := _stored().get("student"), str) else ""


def has_met_lessons() -> bool:
    return bool(_stored())


def meet_lessons() -> None:
    _store("met", True)


def opened_sources() -> list[str]:
    """The packs and single lessons that the user has opened, the latest first."""
    sources = _stored().get("opened")
    return [one for one in sources if isinstance(one, str)][:_MOST_PACKS] if isinstance(sources, list) else []


def remember_source(source: str, keep: bool = True) -> None:
    _store("opened", [source] * keep + [other for other in opened_sources() if other != source])
