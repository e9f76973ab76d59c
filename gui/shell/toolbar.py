"""The bar that picks the chip, the workload and its parameters, and pins the baseline."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QLayout,
    QMenu,
    QPushButton,
)

from ..files.presets import is_altered_preset, is_preset
from ..state.session import Session
from ..widgets.basics import button, label, literal, row, tip
from ..widgets.inputs import Choice
from .parameters import ParameterStrip


class Toolbar(QFrame):
    """Its owner fills `chip_menu` and answers `workload_picker`."""

    def __init__(self, session: Session, buttons: QLayout) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self.session = session
        self.chip_menu = QMenu(self)
        self.chip_picker, self.workload_picker = button("", role="picker"), button("")
        self.chip_picker.setMenu(self.chip_menu)

        self.parameters = ParameterStrip(session)
        self.mode = Choice({"cold": "cold", "steady": "steady"})
        self.mode.setAccessibleName("Run mode")
        self.mode.setToolTip(
            tip(
                "Cold: one pass, with every memory empty at the start.",
                "Steady: one pass of a loop, with what caches and scratchpads kept from the pass before.",
            )
        )
        self.mode.chosen.connect(self._choose_mode)
        self.pin = button(
            "", self.toggle_baseline, hint="Compare every later edit with the chip as it is now"
        )
        self.pin.setCheckable(True)
        self._captions = label("Chip", "muted"), label("Workload", "muted")
        self._row = row(self._captions[0], self.chip_picker, margins=(10, 5))
        self._row.addSpacing(8)
        for widget in (self._captions[1], self.workload_picker, self.parameters, self.mode, self.pin):
            self._row.addWidget(widget, stretch=widget is self.parameters)
        self._row.addLayout(buttons)
        self.setLayout(self._row)
        for signal in (
            session.design_changed,
            session.document_changed,
            session.baseline_changed,
            session.theme_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def toggle_baseline(self) -> None:
        self.session.pin_baseline(self.session.chip if self.session.baseline_chip is None else None)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refresh()

    def _choose_mode(self, mode: str) -> None:
        self.session.document.edit(f"run {mode}", steady=mode == "steady")

    def _refresh(self) -> None:
        session, design = self.session, self.session.design
        roomy = self.width() >= session.theme.px(1200)
        for caption in self._captions:
            caption.setVisible(roomy)
        document = session.document
        plain = not document.modified or document.is_study or (document.scratch and is_preset(design.chip))
        edited = "" if plain and not is_altered_preset(design.chip) else " (edited)"
        self._caption(self.chip_picker, "{}" + edited, design.chip.name, 130 if roomy else 80)
        self._caption(self.workload_picker, "{}  ▾", design.workload.title, 150 if roomy else 90)
        self.chip_picker.setToolTip(tip("Open a preset or a file.", title=design.chip.name))
        self.workload_picker.setToolTip(tip(design.workload.description, title=design.workload.title))
        self.mode.show_value("steady" if design.steady else "cold")
        pinned = session.baseline_chip
        self.pin.setChecked(pinned is not None)
        if pinned is None:
            self.pin.setText("Pin baseline" if roomy else "Pin")
        else:
            self._caption(self.pin, "Baseline: {}  ✕" if roomy else "{}  ✕", pinned.name, 80)

    def _caption(self, widget: QPushButton, pattern: str, name: str, width: int) -> None:
        theme = self.session.theme
        metrics = theme.metrics()
        widget.setText(
            literal(pattern.format(metrics.elidedText(name, Qt.TextElideMode.ElideRight, theme.px(width))))
        )
