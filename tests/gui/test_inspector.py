import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from support.window import COMPILE_TIMEOUT_S, pull, settle, type_into, wait_until

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.chip import setting_at
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.units import show_time
from chipsandbox.gui.inspector.effects import idle_settings
from chipsandbox.gui.state.document import Design
from chipsandbox.gui.widgets.values import source_of, trust, with_unit, with_units


def test_a_typed_quantity_is_applied_and_a_bad_one_is_explained(window):
    field = window.inspector.reveal("vmem.capacity")
    type_into(field.input, "32mb")
    assert window.session.chip.value("vmem.capacity") == 32 * 2**20
    assert field.input.text() == "32 MiB"
    for bad in ("", "-4", "nan", "1e400", "<b>big</b>"):
        type_into(field.input, bad)
        assert field.error.isVisibleTo(field), bad
        assert window.session.chip.value("vmem.capacity") == 32 * 2**20


def test_an_automatic_value_is_shown_and_comes_back_when_cleared(window):
    field = window.inspector.reveal("vmem.latency")
    automatic = f"auto · {show_time(resolve(window.session.chip).parts['vmem'].latency_s)}"
    assert field.input.placeholderText() == automatic
    type_into(field.input, "5 ns")
    assert window.session.chip.value("vmem.latency").value == 5e-9
    type_into(field.input, "")
    assert window.session.chip.value("vmem.latency") is None


def test_a_slider_drag_is_one_undo_step(window):
    session, slider = window.session, window.inspector.reveal("hbm.bandwidth").slider
    settle(window)
    before = session.design
    for count, end in enumerate((20, 120), 1):
        pull(slider, QPointF(slider.width() - 30, 8), QPointF(end, 8))
        assert session.document.undo_stack.count() == count
    assert settle(window) == simulate(session.chip, before.workload) != before.simulate()
    window.menus.undo.trigger()
    window.menus.undo.trigger()
    assert session.design == before


def test_undo_reaches_the_design_from_inside_a_field(window):
    field = window.inspector.reveal("cores")
    field.input.setFocus()
    type_into(field.input, "3")
    QTest.keyClick(field.input, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert (window.session.chip.cores, field.input.text()) == (1, "1")


def test_both_ends_of_every_slider_are_values_that_the_setting_takes(open_window):
    window = open_window(load_chip("b200").with_part("sparse_core"))
    session, inspector = window.session, window.inspector
    session.stop()
    inspector.advanced.setChecked(True)
    owners = [f"{part.name}.area" for part in session.chip.core + session.chip.shared]
    for path in [*owners, "cores", "compiler.buffers", "calibration.launch"]:
        inspector.reveal(path)
        for field in inspector.fields.values():
            if field.slider is not None:
                values = []
                for end in (field.slider.maximum, field.slider.minimum):
                    field.slider.setValue(end())
                    assert field.error.isHidden(), field.path
                    values.append(session.chip.value(field.path))
                assert values[0] != values[1], field.path


@pytest.mark.parametrize(("path", "reason"), [("ici.bandwidth", "one chip"), ("mxu.rate_int8", "int8")])
def test_a_setting_with_no_effect_says_why(window, path, reason):
    field = window.inspector.reveal(path)
    window.inspector.find_idle_settings()
    wait_until(lambda: field.no_effect, COMPILE_TIMEOUT_S)
    assert reason in field.explanation()
    assert not any(other.no_effect for name, other in window.inspector.fields.items() if name == "mxu.rows")


def test_a_setting_that_only_has_slack_is_not_said_to_have_no_effect():
    design = Design(
        load_chip("tpu-v5e").with_values({"hbm.capacity": "64 GiB", "power_limit": None}),
        load_workload("llama3-8b"),
    )
    found = idle_settings(design, design.simulate(), ["hbm.capacity", "ici.bandwidth"], lambda share: None)
    assert {path: idle.tag for path, idle in found.items()} == {
        "hbm.capacity": "has slack",
        "ici.bandwidth": "no effect",
    }
    assert "no longer fits" in found["hbm.capacity"].sentence


@pytest.mark.parametrize(
    ("path", "typed", "shown"),
    [
        ("vmem.capacity", "8", "8 MiB"),
        ("vmem.capacity", "512 KiB", "512 KiB"),
        ("hbm.bandwidth", "1,200", "1.2 TB/s"),
        ("clock", "1,2", "1.2 GHz"),
        ("vmem.latency", "5", "5 ns"),
        ("ownership.lifetime", "3", "3"),
    ],
)
def test_a_bare_number_keeps_the_unit_shown(path, typed, shown):
    chip = load_chip("tpu-v5e").with_values({"hbm.bandwidth": "800 GB/s", "vmem.capacity": "20 MiB"})
    setting = setting_at(chip, path)
    assert setting.format(setting.parse(with_unit(typed, chip, resolve(chip), path))) == shown


def test_so_do_bare_numbers_in_a_sweep_and_in_a_field(window):
    chip = window.session.chip
    assert with_units("4, 8..64:x2, 1..3:+1", chip, None, "vmem.capacity") == (
        "4 MiB, 8 MiB..64 MiB:x2, 1 MiB..3 MiB:+1 MiB"
    )
    type_into(window.inspector.reveal("vmem.capacity").input, "8")
    assert window.session.chip.value("vmem.capacity") == 8 * 2**20


def test_renaming_a_part_keeps_it_selected(window):
    window.inspector.reveal("vmem.area")
    entries = window.inspector.findChildren(type(window.inspector.fields["vmem.area"].input))
    type_into(next(e for e in entries if e.text() == "vmem"), "<b>pad</b>")
    assert window.session.selected_part == window.inspector.heading.text() == "<b>pad</b>"


def test_sources_and_trust():
    chip = load_chip("h100")
    assert "NVIDIA" in source_of(chip, "cores")
    assert source_of(chip.with_values({"cores": 7}), "cores") == "estimate"
    assert "6.5%" in trust(chip.with_values({"calibration.error": 0.065}))
    assert "not been measured" in trust(chip.with_values({"calibration.error": "unknown"}))
