"""Two views that a lesson can bring in: the same small product on a systolic array and on a GPU."""

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QWidget

from ..state.session import Session
from ..theme import faded
from ..widgets.basics import button, row
from ..widgets.view import View
from .small_product import INPUTS, SMS, WEIGHTS, K, M, N, Place, array_clocks, gpu_turns

_WIDTH, _HEIGHT = 1240.0, 170.0  # of the drawing, which is scaled to fit
_CELL = 23.0
_TOP = 26.0
_CENTRED = Qt.AlignmentFlag.AlignCenter
_WRAPPED = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap


class _Animation(View):
    def __init__(self, session: Session, frames: int, frame_ms: int) -> None:
        super().__init__(session)
        self.frame, self._frames = 0, frames
        self._timer = QTimer(self, interval=frame_ms)
        self._timer.timeout.connect(self._advance)
        self._paused = False
        self.pause, self.step = button("Pause", self._toggle, "flat"), button("Step", self._step, "flat")
        self.controls = QWidget()
        self.controls.setLayout(row(self.pause, self.step))

    def draw(self, painter: QPainter) -> None:
        """Paints the current frame."""

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._set_paused(self._paused)

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def paintEvent(self, event: QPaintEvent) -> None:
        scale = min(self.width() / _WIDTH, self.height() / _HEIGHT)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate((self.width() - scale * _WIDTH) / 2, (self.height() - scale * _HEIGHT) / 2)
            painter.scale(scale, scale)
            self.draw(painter)

    def _advance(self) -> None:
        self.frame = (self.frame + 1) % self._frames
        self.update()

    def _toggle(self) -> None:
        self._set_paused(not self._paused)

    def _step(self) -> None:
        self._set_paused(True)
        self._advance()

    def _set_paused(self, paused: bool) -> None:
        self._paused = paused
        self.pause.setText("Play" if paused else "Pause")
        self._timer.stop() if paused else self._timer.start()

    def _hue(self, kind: str) -> QColor:
        return QColor(self.session.theme.parts[kind][0])

    def _write(
        self, painter: QPainter, area: QRectF, text: str, role: str = "text", flags: int = _CENTRED
    ) -> None:
        theme = self.session.theme
        painter.setFont(theme.font(13 / theme.scale))
        painter.setPen(theme.colour(role))
        painter.drawText(area, flags, text)

    def _box(self, painter: QPainter, area: QRectF, text: str, hue: QColor | None) -> None:
        theme = self.session.theme
        painter.setPen(QPen(hue or theme.colour("border"), 1))
        painter.setBrush(faded(hue, 0.28) if hue else theme.colour("field"))
        painter.drawRoundedRect(area.adjusted(1, 1, -1, -1), 3, 3)
        self._write(painter, area, text, "text" if hue else "muted")

    def _caption(self, painter: QPainter, centre: float, text: str) -> None:
        self._write(painter, QRectF(centre - 200, 0, 400, _TOP - 4), text, "muted")

    def _matrix(
        self,
        painter: QPainter,
        left: float,
        title: str,
        rows: int,
        values: dict[Place, int],
        lit: set[Place],
        kind: str,
    ) -> None:
        width = _CELL + 5
        self._caption(painter, left + N * width / 2, title)
        for place in ((i, j) for i in range(rows) for j in range(N)):
            area = QRectF(left + place[1] * width, _TOP + place[0] * _CELL, width, _CELL)
            self._box(painter, area, str(values.get(place, "")), self._hue(kind) if place in lit else None)

    def _story(self, painter: QPainter, left: float, headline: str, text: str) -> None:
        self._write(painter, QRectF(left, _TOP - 6, _WIDTH - left, 26), headline, "text", _WRAPPED)
        self._write(
            painter, QRectF(left, _TOP + 22, _WIDTH - left, 116), text, "muted", Qt.TextFlag.TextWordWrap
        )


def _by_place(matrix: tuple[tuple[int, ...], ...]) -> dict[Place, int]:
    return {(i, j): value for i, line in enumerate(matrix) for j, value in enumerate(line)}


class SystolicArray(_Animation):
    title = "Systolic array"

    def __init__(self, session: Session) -> None:
        self._clocks = array_clocks()
        super().__init__(session, len(self._clocks) + 2, 900)  # it rests on the last clock

    def draw(self, painter: QPainter) -> None:
        number = min(self.frame, len(self._clocks) - 1)
        clock, width, height, left = self._clocks[number], 98.0, 34.0, 330.0
        self._caption(painter, left - 130, "Inputs enter a clock apart  →")
        for (m, k), value in _by_place(INPUTS).items():
            if (m, k) not in clock.fed:
                area = QRectF(left - 10 - (m + k - number + 1) * 28, _TOP + k * height + 4, 28, height - 8)
                self._box(painter, area, str(value), self._hue("scratchpad"))
        self._caption(painter, left + N * width / 2, "input × weight, plus the sum from above  ↓")
        for (k, n), weight in _by_place(WEIGHTS).items():
            area = QRectF(left + n * width, _TOP + k * height, width - 3, height - 2)
            if busy := clock.cells.get((k, n)):
                value, total = busy[1:]
                self._box(
                    painter,
                    area,
                    f"{value}×{weight}+{total - value * weight} = {total}",
                    self._hue("matrix_unit"),
                )
            else:
                self._box(painter, area, f"weight {weight}", None)
        self._matrix(painter, 750, "Result", M, clock.outputs, set(clock.outputs), "dram")
        products = sum(len(earlier.cells) for earlier in self._clocks[: number + 1])
        self._story(
            painter, 895, f"Clock {number}: {len(clock.cells)} of {K * N} cells are busy",
            "Each cell keeps one weight. It hands its input to the right and its sum downward, so an input "
            f"is read from memory once and used {N} times.\n\n"
            f"So far: {len(clock.fed)} inputs read, {products} products.",
        )  # fmt: skip


class SmsAndWarps(_Animation):
    title = "SMs and warps"

    def __init__(self, session: Session) -> None:
        self._turns = gpu_turns()
        super().__init__(session, len(self._turns) + 1, 1400)

    def draw(self, painter: QPainter) -> None:
        turn = self._turns[min(self.frame, len(self._turns) - 1)]
        working = [work for work in turn.sms if work]
        inputs = {(work.row, k) for work in working for k in work.ks}
        weights = {(k, n) for work in working for k in work.ks for n in range(N)}
        self._matrix(painter, 0, "Inputs", M, _by_place(INPUTS), inputs, "scratchpad")
        self._matrix(painter, 126, "Weights", K, _by_place(WEIGHTS), weights, "scratchpad")
        for index, work in enumerate(turn.sms):
            left, width = 256.0 + index * 134, 128.0
            self._caption(
                painter, left + width / 2, f"SM {index + 1}" + (f": tile {work.row + 1}" if work else "")
            )
            self._box(painter, QRectF(left, _TOP, width, M * _CELL), "" if work else "idle", None)
            if work is None:
                continue
            held = f"SMEM\nslice {work.ks.start // len(work.ks) + 1} of {K // len(work.ks)}"
            self._box(
                painter,
                QRectF(left + 6, _TOP + 6, width - 12, 44),
                held,
                self._hue("scratchpad") if work.loading else None,
            )
            painter.drawLine(QPointF(left + width / 2, _TOP + 50), QPointF(left + width / 2, _TOP + 62))
            for warp in range(2):
                sums = "  ".join(map(str, work.sums[2 * warp : 2 * warp + 2]))
                area = QRectF(left + 6 + warp * 58, _TOP + 62, 58, 68)
                self._box(
                    painter,
                    area,
                    f"warp {warp + 1}\n\n{sums}",
                    None if work.loading else self._hue("matrix_unit"),
                )
        self._matrix(painter, 804, "Result", M, turn.outputs, set(turn.outputs), "dram")
        if working:
            doing = "load a slice into SMEM" if working[0].loading else "multiply and add"
            headline = f"Wave {turn.wave}: {len(working)} SMs {doing}"
        else:
            headline = "The sums are written out" if turn.outputs else f"{M} tiles wait for {SMS} SMs"
        self._story(
            painter, 940, headline,
            "Each SM takes one tile of the result. Its warps keep the sums in registers while inputs and "
            f"weights pass through.\n\n{M} tiles on {SMS} SMs take two waves, and the second is half empty.",
        )  # fmt: skip


ANIMATIONS = {view.title: view for view in (SystolicArray, SmsAndWarps)}
