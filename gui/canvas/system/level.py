"""The System level: the chips as they are split, their links, their stages over time and their memory."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent

from ....core.workload.splits import pinned
from ...state.session import Session
from ...state.worker import Worker
from ...theme import STALE_OPACITY
from ...widgets.basics import holder, row, tip
from ...widgets.brush import CENTRE, Brush
from ...widgets.host import Picture
from ...widgets.inputs import Choice
from ..level import Level
from ..meters import METERS_PX, Meter, paint_meter, stack
from .figures import link_meters, memory_meters
from .lanes import lanes_tip, paint_lanes
from .painting import SystemBrush
from .summary import Summary, summarize

_CHIP_COUNTS = [2**power for power in range(13)]
_SPLITS = {"given": "Split as given", "best": "Fastest split"}
_LEAST_HEIGHT_PX = 200


class SystemLevel(Level):
    title = "System"
    hint = "How the workload is split among chips, and what their links and memories carry"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.summary: Summary | None = None
        self.chips, self.split = Choice({}), Choice(_SPLITS)
        self.chips.setAccessibleName("Chips")
        self.chips.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.chips.chosen.connect(self._choose_chips)
        self.split.setAccessibleName("Split")
        self.split.setToolTip(
            tip("The fastest split that fits keeps any degree that you set under ⋯ in the toolbar.")
        )
        self.split.chosen.connect(lambda split: self._edit(split=split))
        self.controls = holder(row(self.chips, self.split, spacing=4))
        self._worker = Worker(self)
        self._tips: list[tuple[QRectF, str]] = []
        self._meters: list[tuple[Meter, QRectF]] = []

    def retheme(self) -> None:
        self.setMinimumHeight(self.session.theme.px(_LEAST_HEIGHT_PX))

    def refresh(self) -> None:
        session, params = self.session, self.session.design.workload.params
        self.chips.setVisible("chips" in params)
        self.split.setVisible("split" in params)
        counts = sorted({*_CHIP_COUNTS, int(params.get("chips", 1))})
        self.chips.offer({str(n): f"{n:,} chip{'s' * (n > 1)}" for n in counts}, str(params.get("chips", 1)))
        self.split.show_value(str(params.get("split")))
        if session.result is None or session.result_design is None:
            self._worker.cancel()
            self._show(None)
        else:
            work = partial(summarize, session.result, session.result_design.workload)
            self._worker.submit(work, self._show, _raise)

    def drawing(self) -> Picture:
        picture = super().drawing()
        if (result := self.session.result) is not None and self.session.result_design is not None:
            self._show(summarize(result, self.session.result_design.workload))
        return picture

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_plain(painter)

    def paint_plain(self, painter: QPainter) -> None:
        theme, summary, px = self.session.theme, self.summary, self.session.theme.px
        painter.fillRect(self.rect(), theme.colour("well"))
        area = QRectF(self.rect()).adjusted(px(12), px(4), -px(14), -px(8))
        if summary is None:
            self._tips, self._meters = [], []
            Brush(painter, theme).text(area, "The system is drawn once the design runs.", "muted", 13, CENTRE)
            return
        painter.setOpacity(STALE_OPACITY if self.session.stale else 1.0)
        brush = SystemBrush(painter, self.session, summary)
        width = min(px(METERS_PX + 15), 0.38 * area.width())
        meters = memory_meters(theme, summary) + link_meters(self.session, summary)
        self._meters = [*stack(meters, area.adjusted(area.width() - width, 0, 0, 0), px(34))]
        for meter, box in self._meters:
            paint_meter(brush, meter, box)
        area.setRight(area.right() - width - px(18))
        title = QRectF(area.left(), area.top(), area.width(), px(20))
        size = 13 if brush.width(summary.title, 13, bold=True) <= title.width() else 11
        brush.text(title, summary.title, "text", size, bold=True)
        area.setTop(title.bottom() + px(3))
        if summary.system.split.pipeline > 1 or summary.system.backward_s:
            height = px(17) + min(px(15) * len(summary.lanes), 0.2 * area.height())
            lanes = area.adjusted(0, area.height() - height, 0, 0)
            paint_lanes(brush, summary, lanes)
            brush.tips.append((lanes, lanes_tip(summary)))
            area.setBottom(area.bottom() - height - px(4))
        brush.copies(area)
        self._tips = [(title, tip(str(summary.system.split), title=summary.title)), *brush.tips]

    def tip_at(self, point: QPointF) -> str:
        tips = [*self._tips, *((box, meter.tip) for meter, box in self._meters)]
        return next((text for box, text in reversed(tips) if box.contains(point)), "")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            parts = (meter.part for meter, box in self._meters if box.contains(event.position()))
            self.session.select_part(next(parts, None))

    def _show(self, summary: Summary | None) -> None:
        self.summary = summary
        self.set_caption("" if summary is None else f"software: {summary.system.software}")
        self.update()

    def _choose_chips(self, chips: str) -> None:
        """Left to tensor parallelism alone, most counts would not divide the model."""
        params = self.session.design.workload.params
        self._edit(chips=chips, **({"split": "best"} if "split" in params and not pinned(params) else {}))

    def _edit(self, **values: str) -> None:
        workload = self.session.design.workload.with_params(**values)
        self.session.document.edit(f"change {next(iter(values))}", workload=workload)


def _raise(error: Exception) -> None:
    raise error
