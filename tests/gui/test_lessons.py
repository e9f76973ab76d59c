"""Lessons in the real window."""

from pathlib import Path

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox
from support.views import finish
from support.window import LEFT, drop_files, settle, type_into, wait_until

from chipsandbox.core import load_chip
from chipsandbox.core.teaching.lessons import read_lesson
from chipsandbox.core.teaching.packs import find_lesson, shipped_lessons
from chipsandbox.gui.lessons.classroom import Classroom
from chipsandbox.gui.lessons.leaderboard import Leaderboard
from chipsandbox.gui.views.sweep.best import BestSetup
from chipsandbox.gui.views.sweep.view import SweepView

SAMPLE = Path(__file__).parents[1] / "teaching" / "format-1.toml"
HOMEWORK = SAMPLE.with_name("format-2") / "homework.toml"


def judged(window):
    room = window.findChild(Classroom)
    for _ in range(2):  # opening a file starts a simulation, and its result starts the judging
        wait_until(lambda: not room.busy)
        settle(window)
    wait_until(lambda: not room.busy)
    return room


def play(window, name):
    window.findChild(Classroom).play(find_lesson(name))
    return judged(window)


def click(window, widget):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, LEFT)
    judged(window)


def test_advice_waits_for_the_prediction_and_keeps_to_the_steps_rules(open_window):
    window = open_window(size=(1600, 1100))
    room, advice = play(window, "tour"), window.panels[0].advice
    finish(window)
    assert not advice.found
    click(window, room.panel.question.choices[0])
    window.panels[0].tabs.setCurrentIndex(1)
    finish(window)
    assert [dict(one.edit.values) for one in advice.found] == [{"cores": 4}]
    room.player.close()
    window.panels[0].tabs.setCurrentIndex(1)
    finish(window)
    assert len(advice.found) > 1


def test_the_tour_is_played_by_hand_and_leaves_the_learners_design_alone(window):
    session = window.session
    session.document.edit("mine", session.chip.with_values({"cores": 3}))
    session.pin_baseline(load_chip("h100"))
    own, design = session.document, session.design
    room = judged(window)
    click(window, room.button)
    QTest.mouseClick(room.browser.start, LEFT)
    panel = judged(window).panel
    assert "…" not in panel.text.text() and not panel.task.isVisible()

    click(window, panel.question.choices[2])
    assert panel.task.isVisible() and not panel.explanation.isVisible()
    type_into(window.inspector.reveal("cores").input, "4")
    judged(window)
    assert panel.question.outcome.text() == "Surprise: Nearly halve it" and panel.explanation.isVisible()
    click(window, panel.next)
    click(window, panel.question.choices[0])
    window.toolbar.parameters.editors["phase"].commit("decode")
    judged(window)
    assert panel.question.outcome.text().startswith("✓")
    click(window, panel.next)
    click(window, panel.question.choices[1])
    click(window, window.parts.buttons["CMEM"])
    assert panel.next.text() == "Finish"
    click(window, panel.next)

    assert session.document is own and session.design == design and own.modified
    assert own.undo_stack.count() == 1 and session.baseline_chip.name == "H100"
    assert not panel.isVisible() and room.browser.tree.topLevelItem(0).child(0).text(2) == "✓ done"


def test_every_step_has_hint_show_me_and_reset(window):
    for lesson in shipped_lessons():
        play_with_help(window, lesson.name)


def play_with_help(window, name):
    room = play(window, name)
    panel, player = room.panel, room.player
    for step in player.lesson.steps:
        shown = {window.docks.home.current.title, window.stage.current.title}
        assert set(step.views) - shown == ({"Slow motion"} if window.session.slow_motion.active else set())
        if step.choices:
            click(window, panel.question.choices[step.answer])
        elif step.estimate:
            type_into(panel.question.number, "1")
        click(window, panel.hint_button)
        assert panel.hint.isVisible() and not player.passed
        assert step.focus in ("", window.session.selected_part, *window.inspector.fields)
        assert panel.show_me.isVisible() == step.show_me
        player.show_me()
        judged(window)
        assert player.passed and (window.width(), window.height()) == (1366, 768)
        click(window, panel.reset)
        assert window.session.chip == step.start.chip and not player.verdict.passed
        click(window, panel.next)
    assert player.lesson is None


def test_another_change_is_named_and_holds_the_step_back(window):
    room = play(window, "tour")
    click(window, room.panel.question.choices[0])
    window.session.document.edit("both", window.session.chip.with_values({"cores": 4, "clock": "2 GHz"}))
    judged(window)
    assert not room.player.passed and "clock" in room.panel.status.text()


def test_progress_and_work_survive_a_restart(open_window):
    first = open_window()
    room = play(first, "tour")
    click(first, room.panel.next)
    click(first, room.panel.question.choices[1])
    click(first, room.panel.show_me)
    first.close()
    player = play(open_window(), "tour").player
    assert (player.progress.step, player.prediction, player.passed) == (1, "About half", True)


@pytest.mark.parametrize(
    "damage",
    ["{", "[]", '{"lesson:tour": {"step": -1}}', '{"lesson:tour": {"drafts": {"0": {"chip": "?"}}}}'],
)
def test_damaged_progress_starts_afresh(window, home, damage):
    (home / "lessons.json").write_text(damage)
    assert play(window, "tour").player.predicting and window.session.chip == load_chip("starter")


def test_the_challenge_scores_live_and_saves_an_entry(window, answers, tmp_path):
    panel = play(window, "design-challenge").panel
    assert (
        panel.score.text() == f"{window.session.result.items_per_s:,.0f}" and "✕" not in panel.budget.text()
    )
    window.findChild(SweepView).find_best()
    assert not window.findChildren(BestSetup) and not panel.show_me.isVisible()
    window.findChild(QMessageBox).close()
    type_into(window.inspector.reveal("cores").input, "8")
    judged(window)
    assert "✕ area" in panel.budget.text() and "Over budget" in panel.status.text()
    answers += ["Group 7", str(tmp_path / "entry.toml")]
    click(window, panel.hand_in)
    window.findChild(Classroom).player.close()
    drop_files(window, tmp_path / "entry.toml")
    judged(window)
    assert window.session.chip.cores == 8 and window.session.own_document.path is None


def test_a_teachers_file_and_folder_open_and_their_faults_are_shown(window, tmp_path):
    text = SAMPLE.read_text(encoding="utf-8")
    (tmp_path / "mine.toml").write_text(text.replace("time < 0.7", "time > 0.7"), encoding="utf-8")
    drop_files(window, tmp_path / "mine.toml")
    room = judged(window)
    assert room.player.lesson.title == "Feed the array" and "proof" in room.player.faults[0]
    drop_files(window, tmp_path)
    judged(window)
    assert room.browser.tree.currentItem().parent().text(0) == tmp_path.name


def test_a_part_opens_its_glossary_entry(window):
    window.session.select_part("vmem")
    window.inspector._open_glossary()
    glossary = window.findChild(Classroom).glossary
    assert glossary.isVisible() and glossary.name.text().startswith("Scratchpad")
    glossary.search.setText("warp")
    assert glossary.name.text() == "Warp"


def test_a_hand_out_is_played_handed_in_and_marked(window, answers, tmp_path):
    lesson, session = read_lesson(HOMEWORK), window.session
    room = judged(window)
    answers.append(str(tmp_path / "out"))
    room.desk.export([lesson])
    judged(window)
    drop_files(window, tmp_path / "out" / HOMEWORK.name)
    panel = judged(window).panel
    assert "<li>" in panel.text.text() and "<img" in panel.text.text() and not panel.show_me.isVisible()
    panel.text.linkActivated.emit("glossary:HBM")
    assert "HBM" in room.glossary.name.text()
    type_into(panel.question.number, "three")
    assert panel.question.complaint.isVisible()
    type_into(panel.question.number, "3x")
    assert panel.question.predicted.text() == "You predicted: 3×" and session.advice_rule is None
    click(window, panel.next)
    assert session.diagnosis_hidden and "yours to make" in window.panels[0].sentence.text()
    click(window, panel.next)
    session.document.edit("more", session.chip.with_values({"cores": 4}))
    judged(window)
    (tmp_path / "in").mkdir()
    answers += ["Zoë", str(tmp_path / "in" / "Zoë.toml")]
    click(window, panel.hand_in)

    answers += [str(tmp_path / "in"), str(tmp_path / "marks.csv")]
    room.desk.mark(lesson)
    board = window.findChild(Leaderboard)
    wait_until(lambda: board.entries)
    (entry,) = board.entries
    assert (entry.student, entry.place, entry.passed, entry.predictions[1].right) == ("Zoë", 1, True, True)
    board.export.click()
    assert "Zoë" in (tmp_path / "marks.csv").read_text(encoding="utf-8")
    board.table.chosen.emit(0, 0)
    board.open_design.click()
    assert session.chip.cores == 4 and room.player.lesson is None and not session.diagnosis_hidden
    window.notices.shown["visit"].choose("Back to mine")
    assert session.document is session.own_document
