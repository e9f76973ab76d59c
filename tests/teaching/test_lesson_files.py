"""Lessons and packs as teachers write them."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from chipsandbox.core import SandboxError, load_chip, save_chip
from chipsandbox.core.teaching import formulas
from chipsandbox.core.teaching.changes import forbidden_changes
from chipsandbox.core.teaching.checks import lesson_faults
from chipsandbox.core.teaching.figures import Figures
from chipsandbox.core.teaching.formulas import Figure
from chipsandbox.core.teaching.lessons import read_lesson
from chipsandbox.core.teaching.packs import find_lesson, read_pack

SAMPLE = Path(__file__).with_name("format-1.toml")
FIGURES = {"time": Figure(0.002, "time"), "start.time": Figure(0.005, "time"), "params.dtype": Figure("int8")}


def edited(folder, old, new, name="lesson.toml"):
    text = SAMPLE.read_text(encoding="utf-8")
    assert old in text
    (folder / name).write_text(text.replace(old, new, 1), encoding="utf-8")
    return folder / name


def test_the_frozen_sample_opens_and_plays():
    lesson = read_lesson(SAMPLE)
    first, second = lesson.steps
    assert (
        first.text == "It takes {start.time}, on {start.cores} cores.\n\nA second paragraph, with {{braces}}."
    )
    assert first.choices[first.answer] == "Nearly halve the time"
    assert [part.name for part in first.start.chip.shared] == ["l2", "hbm"]
    assert first.start.chip.value("vmem.capacity") == 8 * 2**20
    assert first.start.steady and first.start.workload.params["m"] == 8192
    assert second.start == first.solved and second.solved.chip.cores == 6
    assert lesson_faults(lesson) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_opens_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "saved.toml"
    path.write_text(SAMPLE.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert replace(read_lesson(path), path=SAMPLE) == replace(read_lesson(SAMPLE), path=SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 3", "line 2.*update"),
        ("hint =", "hnit =", "line 19.*did you mean 'hint'"),
        ("answer = 2", "answer = 3", "line 16.*from 1 to 2"),
        ("answer = 2\n", "", "also needs `answer`"),
        ('"cores == 4"', '"cores = 4"', "line 22.*not a formula"),
        ('"cores == 4"', '"cores"', "compares nothing"),
        ("time:x}", "time:fast}", "not a style"),
        ('"starter"', '"startr"', "line 27.*did you mean 'starter'"),
        ('"gemm"', '"hf:openai-community/gpt2"', "not a workload"),
        ('vmem.capacity = "8', 'vmem.capcity = "8', "line 33.*did you mean 'capacity'"),
        ('chip = "starter"\n', "", "needs a chip and a workload"),
        ('focus = "cores"', 'focus = "coers"', "line 20.*did you mean 'cores'"),
        ('"params.k"', '"params.q"', "not a parameter"),
        ('"starter"', '"mine.toml"', "open its whole folder as a pack"),
        ("# Files", "#" + "x" * 70_000, "limit of 64 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(SandboxError, match=message):
        read_lesson(edited(tmp_path, old, new))


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('["cores == 4", "time < start.time"]', '"time <= start.time"', "passes before any change"),
        ('"cores == 4"', '"cores == 5"', "where cores is 4"),
        ("time < 0.7", "time > 0.7", "proof"),
        ("{start.time / time:x}", "{tiem}", "did you mean 'time'"),
        ('"cores == 4"', '"hbn.traffic > 0"', "did you mean 'hbm'"),
        ('may_change = ["cores", ', "may_change = [", "may_change does not list"),
    ],
)
def test_playing_finds_what_reading_cannot(tmp_path, old, new, fault):
    (found,) = lesson_faults(read_lesson(edited(tmp_path, old, new)))
    assert fault in found


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("time < 0.5 * start.time", True),
        ("1 ms < time ≤ 2ms", True),
        ("time > 3 ms or params.dtype == 'int8'", True),
        ("time / start.time > 50% and true", False),
        ("1.1 GHz == 1100 MHz", True),
        ("(1 GiB - 24 MiB) / 1 KiB", 1_024_000),
    ],
)
def test_formulas(formula, value):
    assert formulas.evaluate(formula, FIGURES.__getitem__).value == value


@pytest.mark.parametrize(
    "formula", ["print(1)", "9 ** 9 ** 9", "[time][0]", "'a'.upper", "(" * 150, "1e999", ""]
)
def test_a_formula_is_never_code(formula):
    with pytest.raises(SandboxError, match="not a formula"):
        formulas.parse(formula)


def test_figures_are_written_with_their_units():
    text = "{start.time - time}, {start.time / time:x}, {1 - time / start.time:%}, {{time}}, {time / 0}"
    assert formulas.fill(text, FIGURES.__getitem__) == "3\xa0ms, 2.5×, 60%, {time}, no finite value"
    with pytest.raises(SandboxError, match="mixes text"):
        formulas.fill("{params.dtype * 1000}", FIGURES.__getitem__)


def test_a_metric_never_hides_a_setting():
    step = read_lesson(SAMPLE).steps[0]
    figures = Figures(step.start)
    assert figures.named("clock").value == 1e9 and figures.named("time").value == figures.result.time_s


def test_only_listed_changes_are_allowed():
    first, challenge = read_lesson(SAMPLE).steps

    def forbidden(step, chip):
        return forbidden_changes(step, replace(step.start, chip=chip))

    chip = challenge.start.chip
    assert forbidden(first, first.start.chip.with_values({"cores": 9, "clock": "2 GHz"})) == ["clock"]
    assert (
        forbidden(challenge, chip.with_values({"name": "Mine"}).with_part("scratchpad", zone="shared")) == []
    )
    assert forbidden(challenge, chip.with_part("scratchpad", zone="shared", area=0)) == ["cmem.area"]
    assert forbidden(challenge, chip.with_values({"vmem.area": 0})) == ["vmem.area"]
    assert forbidden(challenge, chip.with_values({"calibration.area": 0.5})) == ["calibration.area"]
    assert forbidden(challenge, chip.without("l2").with_part("sparse_core")) == ["l2", "sparsecore"]


def test_a_pack_holds_lessons_chips_and_workloads_and_survives_a_broken_lesson(tmp_path):
    pack = tmp_path / "pack"
    (pack / "chips").mkdir(parents=True)
    save_chip(load_chip("starter").with_values({"name": "Ours"}), pack / "chips" / "ours.toml")
    shutil.copy(SAMPLE.parents[1] / "importers" / "samples" / "ops.toml", pack)
    shutil.copy(pack / "chips" / "ours.toml", tmp_path / "private.toml")
    edited(pack, '"starter"', '"chips/ours.toml"', "2 second.toml")
    edited(pack, "Feed the array", "Tenth", "10 tenth.toml")
    edited(pack, '"starter"', '"../private.toml"', "outside.toml")
    opened = read_pack(pack)
    assert [lesson.name for lesson in opened.lessons] == ["second", "tenth"]
    assert [path.name for path in opened.chips + opened.workloads] == ["ours.toml", "ops.toml"]
    assert len(opened.problems) == 1 and "not a file inside the pack" in opened.problems[0]
    assert find_lesson("second", pack).steps[0].start.chip.name == "Ours"
