"""The requests and the software for which the designs are priced: a button that opens a small form."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFormLayout, QPushButton, QToolTip

from ....core.chip.settings import changed, settings_of
from ....core.errors import SandboxError
from ....core.formats.software import software_presets
from ....core.studies.study.model import Target
from ...state.session import Session
from ...widgets.basics import frame, label, literal, set_role, tip
from ...widgets.inputs import Choice, Entry


class TargetEntry(Entry):
    """Edits one setting of the study's target."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        self._session = session
        self.setting = next(one for one in settings_of(Target) if one.name == name)
        self.setAccessibleName(self.setting.label)
        self.setToolTip(tip(self.setting.help))
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.committed.connect(self._change)
        session.study_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.show_value(self.setting.format(getattr(self._session.study.target, self.setting.name)))

    def _change(self, text: str) -> None:
        try:
            change_target(self._session, self.setting.name, text)
        except SandboxError as error:
            set_role(self, "invalid")
            QToolTip.showText(self.mapToGlobal(self.rect().bottomLeft()), tip(str(error)), self)
        else:
            self._refresh()


def change_target(session: Session, name: str, value: object, gesture: object = None) -> None:
    study = replace(session.study, target=changed(session.study.target, {name: value}))
    session.document.edit_study("change the serving target", study, gesture)


class Conditions(QPushButton):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setProperty("role", "flat")
        self.setToolTip(tip("The requests' lengths, the largest deployment, and the software."))
        self.popup = frame("popup")
        self.popup.setParent(self, Qt.WindowType.Popup)
        self.entries = {name: TargetEntry(session, name) for name in ("prompt", "output", "max_chips")}
        self.software = Choice({})
        self.software.chosen.connect(self._choose_software)
        form = QFormLayout(self.popup)
        for entry in self.entries.values():
            form.addRow(label(entry.setting.label, "muted"), entry)
        form.addRow(label("Software", "muted"), self.software)
        self.clicked.connect(self._open)

    def refresh(self) -> None:
        target, name = (
            self._session.study.target,
            str(self._session.design.workload.params.get("software", "")),
        )
        stack = "no software" if name == "none" else Path(name).stem[:12]
        words = f"{target.prompt:,} in · {target.output:,} out · {stack}"
        self.setText(literal(words.removesuffix(" · ") + " ▾"))

    def _open(self) -> None:
        name = str(self._session.design.workload.params.get("software", "none"))
        self.software.offer(
            {name: Path(name).name} | {key: one.title for key, one in software_presets().items()}, name
        )
        self.software.setEnabled("software" in self._session.design.workload.params)
        self.popup.adjustSize()
        self.popup.move(self.mapToGlobal(QPoint(self.width() - self.popup.width(), self.height())))
        self.popup.show()

    def _choose_software(self, name: str) -> None:
        work = self._session.design.workload.with_params(software=name)
        self._session.document.edit("change the software", workload=work)
