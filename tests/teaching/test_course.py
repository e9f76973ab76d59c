"""Plays every shipped lesson against the simulator."""

import pytest
from support.checkout import CHECKOUT

from chipsandbox.core.chip.parts import KINDS
from chipsandbox.core.teaching.checks import Attempt, play_shipped_lessons
from chipsandbox.core.teaching.figures import CAUSES, Figures
from chipsandbox.core.teaching.glossary import glossary
from chipsandbox.core.teaching.packs import shipped_lessons

STEPS = [
    pytest.param(step, id=f"{lesson.name}-{number}")
    for lesson in shipped_lessons()
    for number, step in enumerate(lesson.steps, 1)
]


@pytest.mark.parametrize("step", STEPS)
def test_a_check_fails_before_the_change_and_passes_after_it(step):
    start = Figures(step.start)
    assert not Attempt(step, start, start).verdict().passed
    verdict = Attempt(step, start, Figures(step.solved)).verdict()
    assert verdict.passed
    assert verdict.explanation and step.hint
    assert not any(sign in verdict.explanation for sign in ("{", "absent", "no finite"))


@pytest.mark.parametrize("step", [step for step in STEPS if step.values[0].question])
def test_the_right_prediction_agrees_with_the_simulation(step):
    solved = Attempt(step, Figures(step.start), Figures(step.solved))
    assert step.proof
    assert [condition for condition in step.proof if not solved.holds(condition)] == []


def test_the_whole_course_plays_in_one_call():
    assert play_shipped_lessons() == 19
    names = [lesson.name for lesson in shipped_lessons()]
    assert names[0] == "tour" and names[-2:] == ["design-challenge", "cheapest-token"]
    assert all(name.startswith("puzzle") for name in names[-5:-2])


@pytest.mark.parametrize(
    ("name", "cures"),
    [
        ("puzzle-new-chip", [{"hbm.bandwidth": "8 TB/s"}, {"vmem.capacity": "128 MiB"}, {"mxu.count": 8}]),
        ("puzzle-idle-chip", [{"hbm.bandwidth": "8 TB/s"}, {"vmem.capacity": "128 MiB"}, {"mxu.count": 8}]),
        (
            "puzzle-eight-gpus",
            [{"hbm.bandwidth": "20 TB/s"}, {"l2.capacity": "1 GiB"}, {"power_limit": "none"}],
        ),
    ],
)
def test_a_puzzle_is_not_solved_by_the_wrong_cure(name, cures):
    (step,) = next(lesson for lesson in shipped_lessons() if lesson.name == name).steps
    start = Figures(step.start)
    for cure in cures:
        tried = type(step.start)(step.start.chip.with_values(cure), step.start.workload)
        verdict = Attempt(step, start, Figures(tried)).verdict()
        assert not verdict.forbidden and not verdict.passed, cure


def test_the_workshop_plan_has_every_answer():
    plan = (CHECKOUT / "docs" / "workshop.md").read_text(encoding="utf-8").lower().splitlines()
    for lesson in shipped_lessons():
        for step in lesson.steps:
            answer = step.choices[step.answer] if step.choices else ""
            assert any(step.title.lower() in line and answer.lower() in line for line in plan), step.title


def test_puzzles_and_challenges_give_nothing_away():
    for lesson in shipped_lessons()[-5:]:
        assert not any(step.show_me or step.advice or step.diagnosis for step in lesson.steps)


def test_every_kind_of_part_and_loss_is_in_the_glossary():
    assert sorted(term.loss for term in glossary() if term.loss) == sorted(CAUSES)
    assert sorted(term.part for term in glossary() if term.part) == sorted(KINDS)
