"""Lessons of format 2: Markdown, and questions that take a number."""

import shutil
from pathlib import Path

import pytest

from chipsandbox.core import SandboxError
from chipsandbox.core.teaching import prose
from chipsandbox.core.teaching.checks import expected_answer, lesson_faults
from chipsandbox.core.teaching.estimates import Estimate
from chipsandbox.core.teaching.figures import Figures
from chipsandbox.core.teaching.formulas import Figure
from chipsandbox.core.teaching.lessons import read_lesson

SAMPLE = Path(__file__).with_name("format-2") / "homework.toml"


def test_the_frozen_sample_opens_and_plays():
    lesson = read_lesson(SAMPLE)
    first, second, third = lesson.steps
    assert lesson_faults(lesson) == []
    assert expected_answer(first, Figures(first.start)) == pytest.approx(3)
    assert [(step.show_me, step.advice, step.diagnosis) for step in (first, second)] == [
        (True, False, True),
        (False, False, False),
    ]
    assert [step.start.chip.name for step in lesson.steps] == ["Starter", "Starter, altered", "Starter"]
    assert third.lowest_wins


def test_lists_pictures_and_links_are_shown_and_html_stays_text():
    lesson = read_lesson(SAMPLE)
    html = prose.to_html(lesson.steps[0].text, {"chip.svg": (lesson.pictures["chip.svg"], 200)})
    assert html.count("<li>") == 2 and "<strong>" in html and "&lt;b&gt;" in html
    assert 'href="glossary:HBM"' in html and 'chip.svg" width="200"' in html
    assert "<img" not in prose.to_html("![x](/etc/other.png)", {})


def test_a_released_lessons_text_is_never_markup():
    plain = "1. 2 * 3 * 4 <b> [a](b) &amp; `c`"
    assert (
        prose.to_html(prose.from_plain(plain), {}) == "<p>1. 2 * 3 * 4 &lt;b&gt; [a](b) &amp;amp; `c`</p>\n"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("glossary:scratchpad", "glossary:scrachpad", "line 8.*did you mean 'scratchpad'"),
        ("glossary:scratchpad", "other.md", "is no link"),
        ("(chip.svg)", "(gone.png)", "no such file"),
        ("(chip.svg)", "(../chip.svg)", "not a file inside"),
        ("(chip.svg)", "(https://example.org/a.png)", "in the lesson's folder"),
        ('"5%"', '"close"', "tolerance"),
        ('answer = "peak / start.peak"', "answer = true", "answer"),
        ("show_me = false", 'show_me = "no"', "true or false"),
        ('"lowest"', '"least"', "neither"),
        ("format = 2", "format = 1", "format = 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    shutil.copy(SAMPLE.with_name("chip.svg"), tmp_path)
    (tmp_path / "a.toml").write_text(SAMPLE.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(SandboxError, match=message):
        read_lesson(tmp_path / "a.toml")


def test_numbers_are_typed_in_the_questions_unit():
    estimate = Estimate("time", "ms", 0.1)
    assert estimate.expected(lambda name: Figure(0.002)) == pytest.approx(2)
    assert [estimate.parse(typed) for typed in ("2.2", " 2,2 ms", "2.2ms")] == [2.2] * 3
    assert estimate.accepts(2.2, 2) and not estimate.accepts(2.21, 2)
    assert Estimate("a", "%").expected(lambda name: Figure(0.4)) == pytest.approx(40)
    assert Estimate(3, "×").parse("3x") == 3
    for typed in ("2 s", "50%", "", "nan"):
        with pytest.raises(SandboxError, match="in ms"):
            estimate.parse(typed)
