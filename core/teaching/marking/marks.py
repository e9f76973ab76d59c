"""A class's marks, as a table to read and as CSV, JSON or HTML to keep."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...errors import SandboxError
from ...formats.csv_writer import csv_text
from ...formats.writing import write_atomically
from ...reports.html import table_page
from ...reports.sections import Section
from ..lessons import Lesson
from .ranking import Entry

_MOST_TWINS = 3  # named in one cell


def leaderboard(lesson: Lesson, entries: Sequence[Entry]) -> Section:
    """A row for each entry, without the columns in which nobody has anything."""
    budgets = next((one.verdict.budget for one in entries if one.verdict), ())
    score_name = lesson.challenge.score_name if lesson.challenge else ""
    several_tasks = sum(bool(step.check) for step in lesson.steps) > 1
    questions = sum(
        step.answer is not None or bool(step.estimate and not lesson.hand_out) for step in lesson.steps
    )
    names = {one.file: one.student or one.file for one in entries}
    columns = {
        ">Place": [str(one.place or "") for one in entries],
        "Student": [one.student for one in entries],
        "Design" if lesson.challenge else "File": [one.file for one in entries],
        f">{score_name or 'Score'}": [one.verdict.score_text if one.verdict else "" for one in entries],
        **{
            f">{limit.subject}": [one.verdict.budget[index].figure if one.verdict else "" for one in entries]
            for index, limit in enumerate(budgets)
            if limit.figure not in ("true", "false")
        },
        "Result": ["pass" if one.passed else "fail" for one in entries],
        ">Tasks": [_tally(one.tasks.values(), len(one.tasks) * several_tasks) for one in entries],
        ">Predictions": [
            _tally(
                (said.right for said in one.predictions.values()),
                questions * bool(one.tasks or one.predictions),
            )
            for one in entries
        ],
        "Same as": [_twins(one, names) for one in entries],
        "Rejected because": [one.rejection for one in entries],
    }
    kept = {title: cells for title, cells in columns.items() if any(cells)}
    return Section(tuple(kept), list(zip(*kept.values(), strict=True)))


def _tally(marks: Iterable[bool | None], out_of: int) -> str:
    return f"{sum(map(bool, marks))} of {out_of}" if out_of else ""


def _twins(entry: Entry, names: dict[str, str]) -> str:
    twins = ["the solution"] * entry.is_solution + [names.get(file, file) for file in entry.same_as]
    more = len(twins) - _MOST_TWINS
    return ", ".join(twins[:_MOST_TWINS]) + f" and {more} more" * (more > 0)


def as_data(entry: Entry) -> dict[str, object]:
    return {
        "place": entry.place,
        "file": entry.file,
        "student": entry.student or None,
        "score": entry.verdict.score if entry.verdict and entry.place else None,
        "passed": entry.passed,
        "same_as": list(entry.same_as),
        "rejection": entry.rejection or None,
    }


def marks_csv(lesson: Lesson, entries: Sequence[Entry]) -> str:
    """With columns for each step's task and prediction."""
    rows = []
    for entry in entries:
        row = as_data(entry) | {"same_as": "; ".join(entry.same_as)}
        for number, step in enumerate(lesson.steps, 1):
            if step.check and len(lesson.steps) > 1:
                row[f"step_{number}_done"] = entry.tasks.get(number)
            if step.question:
                prediction = entry.predictions.get(number)
                row[f"step_{number}_prediction"] = prediction and prediction.said
                row[f"step_{number}_right"] = prediction and prediction.right
        rows.append(row)
    return csv_text([*rows[:1], *(row.values() for row in rows)])


def check_marks_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json", ".html"):
        raise SandboxError(f"{path} must end in .csv, .json or .html, to say which to write")


def save_marks(lesson: Lesson, entries: Sequence[Entry], path: Path) -> None:
    check_marks_path(path)
    if path.suffix.lower() == ".csv":
        text = "\ufeff" + marks_csv(lesson, entries)  # without the mark, Excel garbles accents in names
    elif path.suffix.lower() == ".json":
        text = json.dumps([as_data(entry) for entry in entries], indent=1)
    else:
        text = table_page(lesson.title, leaderboard(lesson, entries))
    write_atomically(path, text)
