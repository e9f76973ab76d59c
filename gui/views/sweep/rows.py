"""The lines of the sweep's set-up: a setting with its values, a link, and a workload with its weight."""

import re

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLayout, QLineEdit, QWidget

from ....core import units
from ....core.errors import SandboxError
from ....core.formats.workloads.loading import workload_presets
from ....core.studies.sweeps.axes import WORKLOAD_PREFIX
from ....core.studies.sweeps.plan import Plan
from ....core.workload.workload import Workload
from ...widgets.basics import button, column, frame, label, row, tip
from ...widgets.inputs import Choice

VALUES_HELP = (
    "A list, as 1, 2, 4; or a range, as 1..8, 8..64:+8, 4MiB..64MiB:x2 or 1GHz..2GHz:5 (five values)."
)
CURRENT = ""  # in place of a preset's name: the workload that is open in the window
_PARAMETER = re.compile(r"(\w+)\s*[=:]\s*(.*?)[\s,;]*(?=\b\w+\s*=|$)")


def entry(name: str, placeholder: str = "", width: int = 0) -> QLineEdit:
    widget = QLineEdit()
    widget.setAccessibleName(name)
    widget.setPlaceholderText(placeholder)
    if width:
        widget.setFixedWidth(width)
    return widget


def listed_path(plan: Plan, path: str) -> str:
    """As the pickers list it: a study's file may leave out a workload's prefix."""
    knob = plan.knobs[path]
    return WORKLOAD_PREFIX + knob.name if knob.of_workload else path


def card(title: str, *lines: QWidget | QLayout) -> QWidget:
    box = frame()
    box.setLayout(column(label(title, "title"), *lines, spacing=4, margins=(10, 7)))
    return box


class Picker(Choice):
    """A long list of settings, in which typing a few letters finds one."""

    def __init__(self, name: str) -> None:
        super().__init__({})
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(17)

    @property
    def path(self) -> str:
        return str(self.currentData() or "")


class Line(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.remove = button("✕", role="flat", hint="Remove this line")
        self.remove.setAccessibleName("Remove this line")


class VaryLine(Line):
    def __init__(self) -> None:
        super().__init__()
        self.setting, self.values = Picker("Setting to vary"), entry("Values", "1, 2, 4")
        self.suggested_for = ""  # the path that the values were first filled in for
        self.values.setToolTip(tip(VALUES_HELP))
        self.setting.chosen.connect(self.changed)
        self.values.textEdited.connect(self.changed)
        self.setLayout(row(self.setting, label("over", "muted"), self.values, self.remove))


class LinkLine(Line):
    def __init__(self) -> None:
        super().__init__()
        self.setting, self.leader = Picker("Linked setting"), Picker("The setting that it equals")
        self.setting.chosen.connect(self.changed)
        self.leader.chosen.connect(self.changed)
        self.setLayout(row(self.setting, label("always equals", "muted"), self.leader, None, self.remove))


class WorkLine(Line):
    def __init__(self, weight_px: int) -> None:
        super().__init__()
        titles = {name: one.title for name, one in workload_presets().items()}
        self.source = Choice({CURRENT: "The open workload"} | dict(sorted(titles.items())))
        self.source.setAccessibleName("Workload")
        self.params, self.weight = entry("Parameters to change"), entry("Weight", "1", weight_px)
        self.weight.setToolTip(
            tip("How many times this workload runs in the mix. Times and energies add up.")
        )
        self.source.chosen.connect(self.params.clear)
        for signal in (self.source.chosen, self.params.textEdited, self.weight.textEdited):
            signal.connect(self.changed)
        self.setLayout(row(self.source, self.params, label("weight", "muted"), self.weight, self.remove))

    def load(self, work: Workload, weight: float, current: Workload) -> None:
        """As changes to the open workload or to a preset. Another file's is not on offer."""
        name = work.name if work.name != current.name and work.name in workload_presets() else CURRENT
        source = current if name == CURRENT else workload_presets()[name]
        changes = work.params.items() - source.params.items() if work.name == source.name else ()
        self.source.show_value(name)
        self.params.setText(" ".join(sorted(f"{key}={value}" for key, value in changes)))
        self.weight.setText(units.format_number(weight))

    def read(self, current: Workload) -> tuple[Workload, str]:
        """The workload with the typed changes, and its weight as text. Also describes it on the line."""
        name, typed = self.source.currentData(), self.params.text().strip()
        work = current if name == CURRENT else workload_presets()[name]
        self.source.setItemText(0, f"{current.title[:24]} (open)")
        self.params.setPlaceholderText(
            " ".join(f"{one.name}={work.params[one.name]}" for one in work.parameters if one.main)
        )
        self.params.setToolTip(tip(f"Changes, as name=value. The names are {', '.join(work.params)}."))
        if _PARAMETER.sub("", typed).strip():
            raise SandboxError("write a workload's parameters as name=value, such as batch=8")
        return work.with_params(**dict(_PARAMETER.findall(typed))), self.weight.text().strip() or "1"
