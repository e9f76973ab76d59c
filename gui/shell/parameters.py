"""The toolbar's editors for the workload's parameters."""

from pathlib import Path

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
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
from ...core.workload.splits import SPLIT_PARAMETERS
from ..state.session import Session
from ..widgets import dialogs
from ..widgets.basics import button, clear, frame, label, literal, row, set_role, tip
from ..widgets.inputs import Choice, Entry

_SPLIT_NAMES = {parameter.name for parameter in SPLIT_PARAMETERS}
_MOST_ROWS = 12
_OTHER = "\n"  # the last entry of a list that takes other values too


class ParameterStrip(QWidget):
    """As many of the main and the changed parameters as fit, and a button that opens all of them."""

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
        self._forms = row(spacing=22, margins=(12, 10))
        self.popup.setLayout(self._forms)
        self._workload: object = None
        session.design_changed.connect(self._follow_edit)
        session.theme_changed.connect(self._refresh)
        self._refresh()

    def sizeHint(self) -> QSize:
        return self.more.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self.more.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _follow_edit(self) -> None:
        if self.session.design.workload is not self._workload:
            self._refresh()

    def _refresh(self) -> None:
        self._workload = workload = self.session.design.workload
        if workload.parameters != self._described:
            self._described = workload.parameters
            self.popup.hide()
            self.all_editors = {}
            clear(self._main)
            self.editors = {}
            self.more.setEnabled(bool(workload.parameters))
        params = workload.params
        wanted = [p for p in workload.parameters if p.main]
        wanted += [p for p in workload.parameters if not p.main and params[p.name] != p.default]
        for parameter in wanted:
            if parameter.name not in self.editors:
                self.editors[parameter.name] = ParameterEditor(self.session, parameter, named=True)
                self._main.addWidget(self.editors[parameter.name])
        for editor in (*self.editors.values(), *self.all_editors.values()):
            editor.refresh()
        self._fit()

    def _fit(self) -> None:
        """The button counts the changed parameters that there is no room to show."""
        room, unseen = self.width() - self.session.theme.px(52), 0
        for editor in self.editors.values():
            editor.ensurePolished()
            wanted = editor.parameter.main or editor.changed or editor.input.hasFocus()
            room -= (editor.sizeHint().width() + self._main.spacing()) * wanted
            editor.setVisible(wanted and room >= 0)
            unseen += editor.changed and room < 0
        self.more.setText(f"⋯ {unseen}" if unseen else "⋯")

    def _open_all(self) -> None:
        clear(self._forms)
        parameters = self.session.design.workload.parameters
        self.all_editors = {p.name: ParameterEditor(self.session, p, named=False) for p in parameters}
        split = [p for p in parameters if p.name in _SPLIT_NAMES]
        own = [p for p in parameters if p not in split]
        forms = [("Workload", own[at : at + _MOST_ROWS]) for at in range(0, len(own), _MOST_ROWS)]
        for title, group in [*forms, *[("Chips and software", split)] * bool(split)]:
            form = QFormLayout(verticalSpacing=4)
            form.addRow(label(title, "title"))
            for parameter in group:
                form.addRow(label(parameter.label, "muted"), self.all_editors[parameter.name])
                self.all_editors[parameter.name].refresh()
            self._forms.addLayout(form)
        self.popup.adjustSize()
        window = self.window()
        spare = window.width() - self.mapTo(window, QPoint()).x() - self.popup.width()
        self.popup.move(self.mapToGlobal(QPoint(min(spare, 0), self.height() + 4)))
        self.popup.show()


class ParameterEditor(QFrame):
    def __init__(self, session: Session, parameter: Parameter, named: bool) -> None:
        super().__init__()
        self.session, self.parameter, self._named = session, parameter, named
        self.input: Choice | Entry | QPushButton
        hint = ""
        name = [label(parameter.name[:20], "muted")] if named else []
        if parameter.kind in ("choice", "bool"):
            self.input = Choice({})
            self.input.chosen.connect(self._choose)
            self.setLayout(row(*name * (not parameter.main), self.input, spacing=4))
        elif parameter.kind == "path":
            self.input = button("", self._browse)
            self.setLayout(row(self.input))
        else:
            self.input = Entry()
            self.input.committed.connect(self.commit)
            self.input.stepped.connect(self._step)
            self.setProperty("role", "inset")
            self.setLayout(row(*name, self.input, spacing=4, margins=(7, 0)))
            hint = "The up and down keys double and halve it."
        self.input.setAccessibleName(parameter.label)
        self.setToolTip(tip(parameter.help, hint, title=parameter.label))

    @property
    def _value(self) -> object:
        return self.session.design.workload.params[self.parameter.name]

    @property
    def changed(self) -> bool:
        return self._value != self.parameter.default

    def refresh(self) -> None:
        text = str(self._value).lower() if self.parameter.kind == "bool" else str(self._value)
        if isinstance(self.input, QPushButton):
            self.input.setText(literal(f"{Path(text).name[:40]}  ✕") if text else "Choose a file…")
            return
        if isinstance(self.input, Choice):
            self.input.offer(self._choices(text), text)
            return
        self.input.show_value(text)
        if self._named:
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

    def _choices(self, value: str) -> dict[str, str]:
        parameter = self.parameter
        titles = {choice: choice for choice in parameter.choices} or {"true": "yes", "false": "no"}
        titles.setdefault(value, Path(value).name[:24])
        if parameter.or_number or self._takes_file:
            titles[_OTHER] = "A number…" if parameter.or_number else "A file…"
        return titles

    @property
    def _takes_file(self) -> bool:
        return self.parameter.kind == "choice" and self.parameter.name == "software"

    def _choose(self, choice: str) -> None:
        title, window = self.parameter.label, QApplication.activeWindow() or self
        if choice == _OTHER and self._takes_file:
            choice = dialogs.ask_open_path(window, title, "Software stacks (*.toml)")
        elif choice == _OTHER:
            choice = dialogs.ask_text(window, title, self.parameter.help)
        if choice:
            self.commit(choice)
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
