"""The one file that a student hands in: their name, and their prediction and design for each step."""

import contextlib
import os
import re
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from ...errors import SandboxError
from ...formats.designs import reader as design_file
from ...formats.text import read_text, read_toml
from ...formats.workloads.loading import workload_presets
from ...formats.writing import write_atomically
from ...limits import MAX_DESIGN_BYTES, MAX_NAME_LENGTH, MAX_NOTE_LENGTH, MAX_STEPS, MAX_TOML_BYTES
from ..lessons import Lesson, Step
from ..setups import Setup

FORMAT = 1
_OWN_KEYS = re.compile(r"^[ \t]*(student|lesson)[ \t]*=", re.MULTILINE)
_Number = Annotated[float, Field(allow_inf_nan=False)]


class Work(BaseModel, defer_build=True, extra="forbid"):
    """A learner's changes to one step."""

    workload: str = ""  # its source, if the learner chose another
    params: dict[str, bool | int | float | str] = {}
    steady: bool = False
    chip: Annotated[str, Field(max_length=MAX_DESIGN_BYTES)]  # the text of a design file

    @classmethod
    def of(cls, setup: Setup, step: Step) -> "Work":
        from ...formats.designs.writer import dumps  # tomlkit is slow to import

        source = setup.workload.source
        other = source != step.start.workload.source
        params = setup.workload.params.items()
        return cls(
            workload=source if other else "",
            params={
                name: value for name, value in params if other or step.start.workload.params[name] != value
            },
            steady=setup.steady,
            chip=dumps(setup.chip),
        )

    def setup(self, step: Step) -> Setup:
        """It never reads a file that the learner names."""
        known = {**workload_presets(), "": step.start.workload}
        if self.workload not in known:
            raise SandboxError("it changes the workload to one that is not a preset")
        workload = known[self.workload]
        files = {one.name for one in workload.parameters if one.kind == "path"}
        workload = workload.with_params(**{n: value for n, value in self.params.items() if n not in files})
        return Setup(design_file.loads(self.chip, "its design"), workload, self.steady)


class Reply(BaseModel, defer_build=True, extra="forbid"):
    step: Annotated[int, Field(ge=1, le=MAX_STEPS)]
    prediction: _Number | Annotated[str, Field(max_length=MAX_NOTE_LENGTH)] | None = None  # a choice's words
    work: Work | None = None


class HandIn(BaseModel, defer_build=True, extra="forbid"):
    student: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
    lesson: Annotated[str, Field(max_length=255)]  # its title
    reply: Annotated[list[Reply], Field(max_length=MAX_STEPS)] = []


def file_name(student: str, lesson: Lesson) -> str:
    """One that every system accepts, and that no system hides."""
    safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]+', " ", student).strip(" .~_")[:50]
    return f"{' '.join(safe.split()) or 'Student'} - {lesson.name}.toml"


def is_hand_in(path: str | os.PathLike[str]) -> bool:
    with contextlib.suppress(SandboxError):
        return ".toml" in os.fspath(path).lower() and _has_own_keys(read_text(path, MAX_TOML_BYTES))
    return False


def _has_own_keys(text: str) -> bool:
    return set(_OWN_KEYS.findall(text)) == {"student", "lesson"}


def save_hand_in(hand_in: HandIn, path: str | os.PathLike[str]) -> None:
    import tomlkit  # slow to import

    data = hand_in.model_dump(exclude_defaults=True)
    for work in (reply["work"] for reply in data.get("reply", ()) if "work" in reply):
        work["chip"] = tomlkit.string("\n" + work["chip"], multiline=True)
    write_atomically(path, tomlkit.dumps({"format": FORMAT, **data}))


def read_hand_in(path: str | os.PathLike[str]) -> HandIn:
    file = read_toml(path)
    file.check_format(FORMAT)
    try:
        return HandIn.model_validate({key: value for key, value in file.data.items() if key != "format"})
    except ValidationError as error:
        problem = error.errors()[0]
        key = next((str(key) for key in reversed(problem["loc"][:3]) if isinstance(key, str)), "")
        raise file.error(f"{key[:40]}: {problem['msg'].lower()}; hand it in again", *problem["loc"]) from None
