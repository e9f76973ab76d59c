"""A hand-out goes to the class, and hand-ins come back."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from chipsandbox.cli.main import main
from chipsandbox.core import SandboxError
from chipsandbox.core.teaching.changes import forbidden_changes
from chipsandbox.core.teaching.lessons import read_lesson
from chipsandbox.core.teaching.marking.hand_ins import (
    HandIn,
    Reply,
    Work,
    file_name,
    read_hand_in,
    save_hand_in,
)
from chipsandbox.core.teaching.marking.hand_outs import export_hand_outs
from chipsandbox.core.teaching.marking.ranking import rank
from chipsandbox.core.teaching.packs import read_pack, shipped_lessons

PATH = Path(__file__).with_name("format-2") / "homework.toml"
LESSON = read_lesson(PATH)


def run(capsys, *args):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, args)))
    printed = capsys.readouterr()
    return ended.value.code, printed.out + printed.err


def hand_in(folder, student, guess, choice, **values):
    last = LESSON.steps[2]
    design = replace(last.start, chip=last.start.chip.with_values(values))
    replies = [
        Reply(step=1, prediction=guess, work=Work.of(LESSON.steps[0].solved, LESSON.steps[0])),
        Reply(step=2, prediction=choice),
        Reply(step=3, work=Work.of(design, last)),
    ]
    made = HandIn(student=student, lesson=LESSON.title, reply=replies)
    save_hand_in(made, folder / file_name(student, LESSON))


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "class"
    folder.mkdir()
    hand_in(folder, "Zoë", 3.1, "The memory", cores=4)
    hand_in(folder, "=1+1 <i>", 3.2, "The arrays", cores=4, name="Another name")
    hand_in(folder, "Slow", None, None, cores=1)
    hand_in(folder, "Clocked", None, None, clock="3 GHz")
    return folder


def test_a_hand_out_holds_no_answer_and_brings_its_picture(capsys, tmp_path):
    for _ in range(2):  # it replaces an earlier one
        assert run(capsys, "hand-out", PATH, tmp_path)[0] == 0
    text = (tmp_path / PATH.name).read_text(encoding="utf-8")
    assert not any(word in text.lower() for word in ("secret", "answer", "proof", "solution", "777", "= 6"))
    steps = read_lesson(tmp_path / PATH.name).steps
    assert not any(step.show_me or step.answer is not None or step.solved != step.start for step in steps)
    assert steps[0].estimate.answer is None and (tmp_path / "chip.svg").exists()


def test_the_courses_hand_outs_start_alike_and_allow_the_solutions(tmp_path):
    notes = export_hand_outs(shipped_lessons(), tmp_path)
    assert "A first tour: step 2 starts from step 1's solution, so shows it." in notes
    for lesson, copy in zip(shipped_lessons(), read_pack(tmp_path).lessons, strict=True):
        for step, given in zip(lesson.steps, copy.steps, strict=True):
            assert given.start == step.start and forbidden_changes(given, step.solved) == []


def test_a_hand_out_never_replaces_a_lesson(tmp_path):
    shutil.copytree(PATH.parent, tmp_path, dirs_exist_ok=True)
    with pytest.raises(SandboxError, match="would be lost"):
        export_hand_outs([read_lesson(tmp_path / PATH.name)], tmp_path)
    assert (tmp_path / PATH.name).read_bytes() == PATH.read_bytes()


def test_hand_ins_are_marked(capsys, folder):
    (folder / "broken.toml").write_text('format = 1\nstudent = "B"\nlesson = "Homework"\n[[reply]]\nstep = 0')
    (folder / "other.toml").write_text('format = 1\nstudent = "O"\nlesson = "A first tour"')
    entries = json.loads(run(capsys, "rank", PATH, folder, "--json")[1])
    assert [(one["student"], one["place"], one["passed"], one["same_as"]) for one in entries[:3]] == [
        ("=1+1 <i>", 1, True, ["Zoë - homework.toml"]),
        ("Zoë", 1, True, ["=1+1 i - homework.toml"]),
        ("Slow", 3, False, []),
    ]
    for entry, reason in zip(entries[3:], ("line 5: step", "changes clock", "another lesson"), strict=True):
        assert reason in entry["rejection"] and not entry["passed"]


def test_marks_are_written_with_names_as_text(capsys, folder):
    for name in ("marks.html", "class/marks.csv", "class/marks.csv"):
        assert run(capsys, "rank", PATH, folder, "--out", folder.parent / name)[0] == 0
    odd, zoe, *others = csv.DictReader((folder / "marks.csv").read_text(encoding="utf-8-sig").splitlines())
    assert odd["student"] == "'=1+1 <i>" and len(others) == 2
    marks = ("step_1_done", "step_1_right", "step_2_done", "step_2_right")
    assert [zoe[key] for key in marks] == ["true", "true", "false", "true"]
    assert [odd[key] for key in marks] == ["true", "false", "false", "false"]
    html = (folder.parent / "marks.html").read_text(encoding="utf-8")
    assert "=1+1 &lt;i&gt;" in html and "<i>" not in html
    assert run(capsys, "rank", PATH, folder, "--out", folder / "Slow - homework.toml")[0] == 2


def test_the_frozen_hand_in_is_marked(tmp_path):
    shutil.copy(PATH.parents[1] / "hand-in-format-1.toml", tmp_path)
    (entry,) = rank(LESSON, tmp_path)
    assert (entry.student, entry.passed, entry.setup.chip.cores) == ("Group 7", True, 3)
    assert entry.setup.workload.params["k"] == 2048 and entry.predictions[1].right
    assert read_hand_in(tmp_path / entry.file).reply[1].prediction == "The memory"
