"""The toolbar's editors for the workload's parameters."""

from pathlib import Path

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QFrame,
    QPushButton,
    QSizePolicy,
    QToolTip,
    QWidget,
)

from ...core.errors import SandboxError
from ...core.workload.parameters import Parameter
from ..state.session import Session
from ..widgets.basics import button, clear, frame, label, literal, row, set_role, tip
from ..widgets.inputs import Choice, Entry


class ParameterStrip(QWidget):
    """As many of the main parameters as fit, and a button that opens all of them."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.editors: dict[str, ParameterEditor] = {}
        self.all_editors: dict[str, ParameterEditor] = {}
        self._described: tuple[Parameter, ...] | None = None
        self.more = button("⋯", self._open_all, hint="All the workload's parameters")
        self.more.setAccessibleName("All parameters")
        self._main = row()
        self.setLayout(row(self._main, self.more, None))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.popup = frame("popup")
        self.popup.setParent(self, Qt.WindowType.Popup)
        self._form = QFormLayout(self.popup)
        session.design_changed.connect(self._refresh)
        session.theme_changed.connect(self._refresh)
        self._refresh()

    def sizeHint(self) -> QSize:
        return self.more.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self.more.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _refresh(self) -> None:
        parameters = self.session.design.workload.parameters
        if parameters != self._described:
            self._described = parameters
            clear(self._main)
            self.popup.hide()
            self.all_editors = {}
            self.editors = {
                p.name: ParameterEditor(self.session, p, named=True) for p in parameters if p.main
            }
            for editor in self.editors.values():
                self._main.addWidget(editor)
            self.more.setEnabled(bool(parameters))
        for editor in (*self.editors.values(), *self.all_editors.values()):
            editor.refresh()
        self._fit()

    def _fit(self) -> None:
        room = self.width() - self.more.sizeHint().width()
        for editor in self.editors.values():
            editor.ensurePolished()
            room -= editor.sizeHint().width() + self._main.spacing()
            editor.setVisible(room >= 0)

    def _open_all(self) -> None:
        while self._form.rowCount():
            self._form.removeRow(0)
        self.all_editors = {}
        for parameter in self.session.design.workload.parameters:
            editor = self.all_editors[parameter.name] = ParameterEditor(self.session, parameter, named=False)
            self._form.addRow(label(parameter.label, "muted"), editor)
            editor.refresh()
        self.popup.adjustSize()
        self.popup.move(self.mapToGlobal(QPoint(0, self.height() + 4)))
        self.popup.show()


class ParameterEditor(QFrame):
    def __init__(self, session: Session, parameter: Parameter, named: bool) -> None:
        super().__init__()
        self.session, self.parameter, self._named = session, parameter, named
        self.input: Choice | Entry | QPushButton
        hint = ""
        if parameter.kind in ("choice", "bool"):
            self.input = Choice({choice: choice for choice in parameter.choices or ("true", "false")})
            self.input.chosen.connect(self.commit)
            self.setLayout(row(self.input))
        elif parameter.kind == "path":
            self.input = button("", self._browse)
            self.setLayout(row(self.input))
        else:
            self.input = Entry()
            self.input.committed.connect(self.commit)
            self.input.stepped.connect(self._step)
            self.setProperty("role", "inset")
            name = [label(parameter.name[:20], "muted")] if named else []
            self.setLayout(row(*name, self.input, spacing=4, margins=(7, 0)))
            hint = "The up and down keys double and halve it."
        self.input.setAccessibleName(parameter.label)
        self.setToolTip(tip(parameter.help, hint, title=parameter.label))

    @property
    def _value(self) -> object:
        return self.session.design.workload.params[self.parameter.name]

    def refresh(self) -> None:
        text = str(self._value).lower() if self.parameter.kind == "bool" else str(self._value)
        if isinstance(self.input, QPushButton):
            self.input.setText(literal(f"{Path(text).name[:40]}  ✕") if text else "Choose a file…")
            return
        self.input.show_value(text)
        if isinstance(self.input, Entry) and self._named:
            metrics = self.session.theme.metrics()
            self.input.setFixedWidth(
                round(metrics.horizontalAdvance(text.rjust(2, "0"))) + self.session.theme.px(8)
            )

    def commit(self, value: object) -> None:
        name = self.parameter.name
        try:
            workload = self.session.design.workload.with_params(**{name: value})
        except SandboxError as error:
            set_role(self.input, "invalid")
            QToolTip.showText(self.mapToGlobal(QPoint(0, self.height() // 2)), tip(str(error)))
            return
        self.session.document.edit(f"change {name}", workload=workload)
        self.refresh()

    def _step(self, direction: int) -> None:
        parameter = self.parameter
        value = float(str(self._value)) * 2.0**direction or float(direction > 0)
        value = min(max(value, parameter.minimum), parameter.maximum)
        self.commit(int(value) if parameter.kind == "int" else value)

    def _browse(self) -> None:
        if self._value:
            self.commit("")
        elif path := QFileDialog.getOpenFileName(self, self.parameter.label)[0]:
            self.commit(path)
