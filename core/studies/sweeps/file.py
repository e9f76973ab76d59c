"""A sweep's output: a CSV file that grows as points finish, and from which the sweep resumes."""

import contextlib
import csv
import dataclasses
import hashlib
import io
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

from ...errors import SandboxError
from ...formats.csv_writer import csv_text, unguarded
from ...formats.inputs import FilePath, check_output, files_of, guarding_inputs, open_input
from ...formats.software import software_of
from ...formats.tables import delimiter_of
from ...formats.text import read_text
from ...formats.writing import write_atomically
from ...limits import MAX_SWEEP_FILE_BYTES
from ...units import quote
from ..comparison.differences import memory_order, settings_as_text
from .identity import model_identity
from .pareto import pareto_front
from .plan import Plan
from .point import FIGURES, Point, Status, task_of

FORMAT = 1
_MARK = re.compile(rb"[,;\t]\"?v\d+-(?:([0-9a-f]{8})-)?[0-9a-f]{12}\b")  # early files name no model
_HEAD_BYTES = 2**16


def fingerprint(plan: Plan) -> str:
    """Names all that decides a point's figures. It ends each row, so it also shows that the row is whole."""
    # The graph and the stack tell their files from edited ones of the same names.
    works = [
        (work.name, dict(work.params), work.graph(plan.seed), repr(software_of(work))) for work in plan.works
    ]
    decisive = (
        settings_as_text(plan.chip), memory_order(plan.chip), works,
        plan.weights, [(axis.path, axis.texts) for axis in plan.axes], plan.links, plan.solve,
        plan.area_mm2, plan.max_area_mm2, plan.max_power_w, plan.seed, plan.rotate, plan.exact,
        plan.goal, plan.serving, plan.max_cost_usd,
    )  # fmt: skip
    text = json.dumps(decisive, sort_keys=True, default=_plain)
    return f"v{FORMAT}-{model_identity()}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):  # a recorded trace
        return hashlib.sha256(value).hexdigest()
    return [getattr(value, field.name) for field in dataclasses.fields(value)]


def records(plan: Plan, points: Iterable[Point]) -> list[dict[str, Any]]:
    """The points in order as plain data, each saying whether it is on the Pareto front."""
    ordered = sorted(points, key=lambda point: point.index)
    front = {point.index for point in pareto_front(ordered)}
    return [_record(plan, point, point.index in front) for point in ordered]


def save_points(plan: Plan, points: Iterable[Point], path: FilePath) -> None:
    """Writes CSV, or JSON if the name ends in .json."""
    check_output(path, files_of(*plan.works))
    check_not_older_sweep(path)
    rows = records(plan, points)
    if Path(path).suffix.lower() == ".json":
        write_atomically(path, json.dumps(rows, indent=1) + "\n")
    else:
        mark = fingerprint(plan)
        write_atomically(path, csv_text([_header(plan), *([*row.values(), mark] for row in rows)]))


def check_not_older_sweep(path: FilePath) -> None:
    """Refuses a file that holds another model's points, since they cannot be simulated again."""
    if not os.path.isfile(path):
        return
    with guarding_inputs(), open_input(path) as file:
        mark = _MARK.search(file.read(_HEAD_BYTES).replace(b"\0", b""))  # zeros, if it is UTF-16
    if mark and mark[1] != model_identity().encode():
        raise _foreign(path, "it holds a sweep from another version of the model, whose points differ")


@contextlib.contextmanager
def journal(plan: Plan, known: dict[int, Point], path: FilePath) -> Iterator[Callable[[Point], None]]:
    """Fills `known` from the file, gives a function that appends a point, and at the end sorts the file."""
    if Path(path).suffix.lower() == ".json":
        raise SandboxError(f"{path}: a sweep's output is CSV, so that it can resume; end the name in .csv")
    mark = fingerprint(plan)
    check_output(path, files_of(*plan.works))
    check_not_older_sweep(path)
    with guarding_inputs():  # the file is read only to be written again
        known.update({point.index: point for point in read_points(plan, path, mark)})
    save_points(plan, known.values(), path)

    def append(point: Point) -> None:
        try:
            with open(path, "a", encoding="utf-8", newline="") as file:
                file.write(csv_text([[*_record(plan, point, None).values(), mark]]))
        except OSError as error:
            raise SandboxError(f"{path} cannot be written: {error.strerror}; run again to resume") from None

    try:
        yield append
    finally:
        save_points(plan, known.values(), path)


def read_points(plan: Plan, path: FilePath, mark: str) -> list[Point]:
    """The finished points in a file of this sweep. A last line that was cut off is dropped."""
    text = read_text(path, MAX_SWEEP_FILE_BYTES).rstrip("\0") if os.path.exists(path) else ""
    header = _header(plan)
    if csv_text([header]).startswith(text.strip()):
        return []
    # A spreadsheet may have saved the file again with its own separator.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter_of(text.strip().partition("\n")[0], ",;\t"))
    try:
        rows = [(reader.line_num, row) for row in map(_cells, reader) if row]
    except csv.Error as error:
        raise _foreign(path, f"line {reader.line_num} is not CSV ({error})") from None
    if rows and "cost_usd" not in rows[0][1]:  # as in the first files
        header.remove("cost_usd")
    if not rows or rows[0][1] != header:
        raise _foreign(path, "its columns are not this sweep's")
    last = rows[-1][1]
    if len(rows) > 1 and (len(last) < len(header) or (last[-1] != mark and mark.startswith(last[-1]))):
        rows.pop()
    points = []
    for line, row in rows[1:]:
        if len(row) == len(header) and row[-1] != mark:
            raise _foreign(path, "it is from a sweep with another chip, workload, values or options")
        try:
            points.append(point_of(plan, dict(zip(header, row, strict=True))))
        except ValueError:
            problem = f"{quote(','.join(row))} is not a point of this sweep"
            raise SandboxError(f"{path}, line {line}: {problem}; delete that line to resume") from None
    return points


def _cells(row: list[str]) -> list[str]:
    cells = [unguarded(cell.strip()) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _foreign(path: FilePath, why: str) -> SandboxError:
    return SandboxError(f"{path} was left as it is, because {why}; choose another name, or delete it")


def _header(plan: Plan) -> list[str]:
    return [*_record(plan, Point(0, {}, "", "impossible"), None), "sweep"]


def _record(plan: Plan, point: Point, on_front: bool | None) -> dict[str, Any]:
    figures = {name: None if point.status == "impossible" else getattr(point, name) for name in FIGURES}
    verdict = {"bottleneck": point.bottleneck, "pareto": on_front, "status": point.status}
    values = {path: point.values.get(path, "") for path in plan.knobs}
    record = values | figures | verdict | {"reason": point.reason, "point": point.index}
    ran = point.status != "impossible"
    record["cost_usd"] = point.cost_usd if ran and math.isfinite(point.cost_usd) else None
    if plan.goal:
        record[plan.goal] = point.goal_value if ran else None
    return record | ({"deployment": point.deployment} if plan.serves else {})


def point_of(plan: Plan, row: dict[str, Any]) -> Point:
    """The point in a row of text, by column. Raises ValueError if it is not one of this plan."""
    index, status = int(row["point"]), row["status"]
    ran = status != "impossible"
    columns = {name: name for name in FIGURES} | ({"goal_value": plan.goal} if plan.goal else {})
    columns |= {"cost_usd": "cost_usd"} if row.get("cost_usd") else {}  # earlier files have none
    figures = {name: float(row[column].replace(",", ".")) for name, column in columns.items() if ran}
    sound = all(0 <= figure < math.inf for figure in figures.values())
    if not (sound and 0 <= index < plan.grid_size and status in get_args(Status)):
        raise ValueError
    values = plan.values(index, row[plan.solve] if plan.solve else "")
    return Point(
        index, values, task_of(plan, values), status, row["reason"], **figures,
        bottleneck=row["bottleneck"], held_area_mm2=plan.area_mm2 if ran else None,
        goal=plan.goal if ran else "", deployment=row.get("deployment", ""),
    )  # fmt: skip
