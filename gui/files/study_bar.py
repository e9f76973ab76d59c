"""The bar that lists a study's designs. A lone design has none."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QMenu, QPushButton

from ...core.errors import SandboxError
from ...core.studies.study.model import Study, workload_name
from ..widgets import dialogs
from ..widgets.basics import button, label, literal, row, swatch, tab_bar, tip
from ..widgets.host import Host, add_action
from .notes import NotesDialog
from .opening import Opener
from .presets import is_altered_preset, list_presets
from .saving import Saver

_NAME_PX = 190


class StudyBar(QFrame):
    def __init__(self, host: Host, opener: Opener, saver: Saver) -> None:
        super().__init__()
        self._host, self._opener, self._saver, self.session = host, opener, saver, host.session
        self.setProperty("role", "bar")
        self._shown: list[tuple[str, QColor]] = []
        self.tabs = tab_bar()
        self.tabs.setProperty("role", "designs")
        self.tabs.setAccessibleName("The study's designs")
        self.tabs.setIconSize(QSize(10, 8))
        self.tabs.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tabs.currentChanged.connect(lambda at: self.session.document.open_design(at))
        self.tabs.tabBarDoubleClicked.connect(lambda at: self.rename())
        self.tabs.customContextMenuRequested.connect(self._offer_design)
        self.add_menu, self.design_menu, self.workload_menu = QMenu(self), QMenu(self), QMenu(self)
        self.add_menu.aboutToShow.connect(partial(self.list_additions, self.add_menu))
        self.design_menu.aboutToShow.connect(self._list_design_actions)
        self.workload_menu.aboutToShow.connect(self._list_workloads)
        self._workloads = _picker("", self.workload_menu, "The study's workloads, each with its parameters")
        self.notes = NotesDialog(self.session, host)
        add = _picker("Add", self.add_menu, "Add a design: a copy of this one, a preset or a file")
        design = _picker("This design", self.design_menu, "Rename it, make it the baseline, or remove it")
        notes = button("Notes…", self.notes.present, "flat", "The study's title and notes, for its report")
        self.setLayout(
            row(
                label("Study", "muted"), self.tabs, add, None, design, self._workloads, notes, margins=(10, 2)
            )
        )
        host.add_bar(self)
        self.session.study_changed.connect(self._refresh)
        self.session.theme_changed.connect(self._refresh)
        self._refresh()

    def list_additions(self, menu: QMenu) -> None:
        list_presets(menu, lambda preset: self._opener.add_design(str(preset.path)))
        first = menu.actions()[0]
        menu.insertAction(first, add_action(menu, "A copy of this design", self.duplicate))
        menu.insertAction(first, add_action(menu, "From a file…", self._opener.browse_to_add))
        menu.insertSeparator(first)

    def duplicate(self) -> None:
        try:
            self.session.add_designs(self.session.chip)
        except SandboxError as error:
            self._host.notices.mention(str(error), "warning")

    def rename(self) -> None:
        chip = self.session.chip
        if name := dialogs.ask_text(self._host, "Rename the design", "Its name:", chip.name):
            try:
                self.session.document.edit(f"rename {chip.name}", chip.with_values({"name": name}))
            except SandboxError as error:
                self._host.notices.mention(str(error), "warning")

    def _refresh(self) -> None:
        session, study = self.session, self.session.study
        self.setVisible(session.document.is_study)
        if not session.document.is_study:
            return
        metrics, width = session.theme.metrics(), session.theme.px(_NAME_PX)
        names = [metrics.elidedText(chip.name, Qt.TextElideMode.ElideMiddle, width) for chip in study.designs]
        wanted = [
            (
                name + ", edited" * is_altered_preset(chip) + "  (baseline)" * (at == study.baseline),
                session.design_colour(at),
            )
            for at, (name, chip) in enumerate(zip(names, study.designs, strict=True))
        ]
        self.tabs.blockSignals(True)
        if wanted != self._shown:
            self._shown = wanted
            while self.tabs.count():
                self.tabs.removeTab(0)
            for at, (text, colour) in enumerate(wanted):
                self.tabs.addTab(swatch(colour), literal(text))
                self.tabs.setTabToolTip(at, tip("Double-click to rename.", title=study.designs[at].name))
        self.tabs.setCurrentIndex(study.open_design)
        self.tabs.blockSignals(False)
        self._workloads.setText(f"Workloads: {len(study.workloads)}")

    def _offer_design(self, where: QPoint) -> None:
        if (at := self.tabs.tabAt(where)) >= 0:
            self.session.document.open_design(at)
            self.design_menu.popup(self.tabs.mapToGlobal(where))

    def _list_design_actions(self) -> None:
        menu, study = self.design_menu, self.session.study
        at = study.open_design
        menu.clear()
        if at == study.baseline:
            self._offer(menu, "Have no baseline", replace(study, baseline=None))
        else:
            self._offer(menu, "Make it the baseline", replace(study, baseline=at))
        add_action(menu, "Rename…", self.rename)
        add_action(menu, "Duplicate", self.duplicate)
        add_action(menu, "Save it as a design file…", self._saver.save_design_copy)
        if len(study.designs) > 1:
            self._offer(menu, "Remove the design", study.without_design(at))

    def _list_workloads(self) -> None:
        menu, study = self.workload_menu, self.session.study
        menu.clear()
        for at, work in enumerate(study.workloads):
            switch = partial(self._edit, f"switch to {work.title}", replace(study, open_workload=at))
            action = add_action(menu, literal(workload_name(work)[:100]), switch)
            action.setCheckable(True)
            action.setChecked(at == study.open_workload)
        menu.addSeparator()
        self._offer(
            menu, "Copy this workload, to change its parameters", study.with_workload(study.workload, True)
        )
        if len(study.workloads) > 1:
            self._offer(menu, "Remove this workload", study.without_workload(study.open_workload))

    def _offer(self, menu: QMenu, text: str, outcome: Study) -> None:
        add_action(menu, text, partial(self._edit, text.partition(",")[0].lower(), outcome))

    def _edit(self, text: str, outcome: Study) -> None:
        """A sweep may have finished while the menu was open."""
        self.session.document.edit_study(text, replace(outcome, sweeps=self.session.study.sweeps))


def _picker(text: str, menu: QMenu, hint: str) -> QPushButton:
    picker = button(text, role="flat-picker", hint=hint)
    picker.setMenu(menu)
    return picker
