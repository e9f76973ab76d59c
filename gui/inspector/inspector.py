"""The inspector: a field for each setting of the selected part, or of the chip, compiler or calibration."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QPushButton, QWidget

from ...core import units
from ...core.chip.chip import GROUPS, Chip
from ...core.chip.edits import rename_part, zone_of
from ...core.chip.settings import Described, settings_of
from ...core.errors import SandboxError
from ..state.session import Session
from ..state.worker import Worker
from ..widgets.basics import (
    ElidedLabel,
    button,
    clear,
    column,
    frame,
    label,
    row,
    scrolled,
    set_role,
    tab_bar,
    tip,
)
from ..widgets.inputs import Entry
from ..widgets.values import source_of, trust
from ..widgets.view import View
from ..widgets.wording import counted, part_title
from .effects import PRICE_GROUPS, Idle, idle_settings
from .field import Field

_GROUPS: dict[str, type[Described]] = {"": Chip, **GROUPS}
_TABS = {"Chip": "", "Compiler": "compiler", "Calibration": "calibration", "Price": PRICE_GROUPS[0]}
_PRICE_NOTE = "The dollars that follow from these are estimates. Keep them alike across designs."
_REST_MS = 600  # trying other values waits until the user has paused


class Inspector(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.fields: dict[str, Field] = {}
        self._built: tuple[object, ...] = ()
        self._touched = ""
        self._glossary: Callable[[str], object] | None = None
        self.tabs = tab_bar(*_TABS)
        self.tabs.currentChanged.connect(self.invalidate)
        self.heading, self._kind = ElidedLabel(role="title"), label(role="note")
        self._back = button(
            "‹", partial(session.select_part, None), "flat", "The chip's own settings (Escape)"
        )
        self._help = button("?", self._open_glossary, "flat", "What is this part?")
        self._help.hide()
        self._part_header = QWidget()
        header = row(self._back, self.heading, self._kind, self._help, spacing=3, margins=(6, 3))
        header.setStretch(1, 1)
        self._part_header.setLayout(header)

        self._form = column(spacing=4)
        self._form_holder = QWidget()
        self._form_holder.setLayout(self._form)
        self.summary, self.sources = label(role="note", wrap=True), label(role="note", wrap=True)
        self.effect_note = label(role="warning", wrap=True)
        self.effect_note.hide()
        self.advanced, self.show_sources = self._disclosure("Advanced"), self._disclosure("Sources")
        self.show_sources.setToolTip(tip("Where these numbers come from"))
        self.price_all = button("Use these for every design", self._price_all, "link")
        contents = QWidget()
        contents.setLayout(
            column(self._form_holder, self.price_all, self.summary, self.sources, None, margins=(12, 2))
        )
        self.scroll_area = scrolled(contents)
        card = frame()
        footer = column(
            self.effect_note, row(self.advanced, None, self.show_sources), spacing=2, margins=(8, 2)
        )
        card.setLayout(
            column(self.tabs, self._part_header, self.scroll_area, footer, spacing=3, margins=(2, 2))
        )
        self.setLayout(column(card))

        self._prober = Worker(self)
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self.find_idle_settings)
        self.follow(session.design_changed, session.part_selected)

    @property
    def owner(self) -> str:
        """What the paths shown begin with."""
        return self.session.selected_part or list(_TABS.values())[self.tabs.currentIndex()]

    def set_glossary(self, open_entry: Callable[[str], object]) -> None:
        """Adds a "?" to each part, which calls `open_entry` with the part's kind."""
        self._glossary = open_entry
        self._help.show()

    def reveal(self, path: str) -> Field:
        """Shows the field of a setting such as "vmem.capacity" or "compiler.buffers"."""
        owner = path.rpartition(".")[0]
        self.session.select_part(None if owner in _GROUPS else owner)
        if owner in _GROUPS:
            self.tabs.setCurrentIndex(
                list(_TABS.values()).index(_TABS["Price"] if owner in PRICE_GROUPS else owner)
            )
        self.catch_up()
        if path not in self.fields:
            self.advanced.setChecked(True)
            self.catch_up()
        field = self.fields[path]
        QTimer.singleShot(0, field, partial(self.scroll_area.ensureWidgetVisible, field))
        return field

    def take_keys(self) -> None:
        if self.fields:
            next(iter(self.fields.values())).input.setFocus(Qt.FocusReason.TabFocusReason)

    def retheme(self) -> None:
        self._built = ()

    def refresh(self) -> None:
        session, owner = self.session, self.owner
        colour = session.theme.colour("accent") if owner in _GROUPS else session.colour(owner)
        wanted = (owner, self._model(owner), self.advanced.isChecked(), colour)
        if wanted != self._built:
            self._built = wanted
            self._form_holder.setStyleSheet(
                f"QSlider::sub-page {{ background: {colour.name()}; border-radius: 2px; }}"
            )
            self._build(owner)
        for field in self.fields.values():
            field.refresh()
        self._write_notes(owner)
        self.price_all.setVisible(owner in PRICE_GROUPS and len(session.study.designs) > 1)
        self._prober.cancel()
        self._rest.start()

    def find_idle_settings(self) -> None:
        session = self.session
        if session.diagnosis_hidden:
            self._mark_idle_settings({})
        elif session.settled and session.result is not None and not session.stale and self.isVisible():
            work = partial(
                idle_settings, session.design, session.result, list(self.fields), self._prober.report
            )
            self._prober.submit(work, self._mark_idle_settings, lambda error: self._mark_idle_settings({}))

    def _mark_idle_settings(self, found: dict[str, Idle]) -> None:
        for path, field in self.fields.items():
            field.show_effect(found.get(path))
        idle = found.get(self._touched)
        reasons = {one.sentence.partition(" here. ")[2] for one in found.values()}
        shared = reasons.pop() if len(found) > 1 and len(reasons) == 1 else ""
        self.effect_note.setText(idle.sentence if idle else shared)
        set_role(self.effect_note, idle.role if idle else "warning")
        self.effect_note.setVisible(bool(idle or shared))

    def _build(self, owner: str) -> None:
        self.fields, self._touched = {}, ""
        clear(self._form)
        self.effect_note.hide()
        self.tabs.setVisible(owner in _GROUPS)
        self._part_header.setVisible(owner not in _GROUPS)
        owners = PRICE_GROUPS if owner in PRICE_GROUPS else (owner,)
        settings = {one: settings_of(self._model(one)) for one in owners}
        self.advanced.setEnabled(any(setting.advanced for group in settings.values() for setting in group))
        for one, group in settings.items():
            if len(owners) > 1:
                self._form.addWidget(label(one.capitalize(), "title"))
            for setting in group:
                if not setting.advanced or self.advanced.isChecked():
                    path = f"{one}.{setting.name}".removeprefix(".")
                    field = self.fields[path] = Field(self.session, path)
                    field.touched.connect(self._note_touch)
                    self._form.addWidget(field)
        if owner not in _GROUPS and self.advanced.isChecked():
            name = Entry()
            name.setAccessibleName("Name")
            name.show_value(owner)
            name.committed.connect(partial(self._rename, owner))
            self._form.addLayout(row(label("Name", "muted"), None, name))

    def _model(self, owner: str) -> type[Described]:
        return _GROUPS.get(owner) or type(self.session.chip.part(owner))

    def _write_notes(self, owner: str) -> None:
        chip, physical = self.session.chip, self.session.physical
        if owner in _GROUPS:
            forced = ", ".join(chip.compiler.op_tiles)
            notes = dict.fromkeys(PRICE_GROUPS, _PRICE_NOTE)
            notes["compiler"] = forced and f"Tiles are forced for {forced}."
            self.summary.setText(notes.get(owner, trust(chip)))
            self.summary.setToolTip("")
        else:
            part = chip.part(owner)
            self.heading.setText(part_title(owner))
            self.heading.setToolTip(tip(part.__doc__ or "", title=owner))
            self._kind.setText(f"{part.label}, {'per core' if zone_of(chip, owner) == 'core' else 'shared'}")
            costs = []
            if physical is not None and (figures := physical.parts.get(owner)) is not None:
                costs = [f"{units.show_area(figures.area_mm2 / max(figures.copies, 1))} each"]
                devices = (one for one in physical.package.assembly.memories if one.part == owner)
                costs += [counted(one.number, one.noun) for one in devices]
                costs += [f"{units.show_energy(figures.read_j_per_byte)}/B"] * bool(figures.read_j_per_byte)
                costs += [f"{units.show_share(figures.tag_share)} of that for tags"] * bool(figures.tag_share)
                costs += [
                    f"{units.show_energy(joules)} per {dtype} MAC" for dtype, joules in figures.mac_j.items()
                ]
            self.summary.setText(" · ".join(costs[:3]))
            self.summary.setToolTip(tip("Area and energy follow from the part's settings and the process."))
        self.sources.setVisible(self.show_sources.isChecked())
        if self.show_sources.isChecked():
            shown = [field for field in self.fields.values() if field.setting.kind != "text"]
            self.sources.setText("\n".join(f"{f.setting.label}: {source_of(chip, f.path)}" for f in shown))

    def _disclosure(self, title: str) -> QPushButton:
        toggle = button(f"▸ {title}", role="flat")
        toggle.setCheckable(True)
        toggle.toggled.connect(partial(self._disclose, toggle, title))
        return toggle

    def _disclose(self, toggle: QPushButton, title: str, opened: bool) -> None:
        toggle.setText(f"{'▾' if opened else '▸'} {title}")
        self.invalidate()
        if opened:
            QTimer.singleShot(30, self, partial(self._scroll_to_opened, toggle))

    def _scroll_to_opened(self, toggle: QPushButton) -> None:
        first = next((field for field in self.fields.values() if field.setting.advanced), self.summary)
        opened = first if toggle is self.advanced else self.sources
        self.scroll_area.verticalScrollBar().setValue(opened.y() - self.session.theme.px(40))

    def _price_all(self) -> None:
        study = self.session.study
        terms = {group: getattr(study.chip, group) for group in PRICE_GROUPS}
        designs = tuple(chip.model_copy(update=terms) for chip in study.designs)
        self.session.document.edit_study("price every design alike", replace(study, designs=designs))

    def _note_touch(self, path: str) -> None:
        """What was said of the value before does not hold for this one."""
        self._touched = path
        self.fields[path].show_effect(None)
        self.effect_note.hide()

    def _rename(self, old: str, new: str) -> None:
        try:
            chip = rename_part(self.session.chip, old, new)
        except SandboxError as error:
            self.effect_note.setText(str(error))
            self.effect_note.show()
            return
        self.session.document.edit(f"rename {part_title(old)}", chip)
        self.session.select_part(" ".join(new.split()))

    def _open_glossary(self) -> None:
        if self._glossary is not None and self.session.selected_part is not None:
            self._glossary(self.session.chip.part(self.session.selected_part).kind)
